// The middleware lab in the browser. All HTML comes from Python's escaping templates.

import { Composing } from "./composing.js";
import { layOut } from "./layout.js";
import { showing } from "./showing.js";
import { Sorter } from "./sorter.js";

const SKELETON = `
  <div class="gs-lab-bar" data-part="bar"></div>
  <aside class="gs-lab-side" aria-label="Composer">
    <section class="gs-lab-rail" data-part="rail"></section>
    <section class="gs-lab-checks" aria-label="Checks" data-part="checks"></section>
  </aside>
  <section class="gs-lab-main gs-panel" data-part="main"></section>
  <div class="gs-lab-floating" data-part="menus"></div>
  <div class="gs-lab-floating" data-part="message"></div>`;
const DWELL_MS = 40;

class Lab extends Composing {
  constructor(parent) {
    super(parent, SKELETON);
    const { root } = this;
    this.sorter = new Sorter(root, (keys) => (keys ? this.send("arrange", keys) : this.patch()));
    root.addEventListener("pointerover", ({ target }) => this.foresee(target));
    root.addEventListener("focusin", ({ target }) => this.foresee(target));
  }

  show(data, setStateValue) {
    super.show(data, setStateValue);
    if (data.foreseen && data.foreseen !== this.foreseen) {
      // If it cannot be drawn, the diagram will say so when its time comes.
      layOut(data.foreseen).catch(() => {});
    }
    this.foreseen = data.foreseen;
  }

  /** Mermaid takes longer than all the rest of a toggle, so it begins as a switch is reached. */
  foresee(control) {
    clearTimeout(this.dwell);
    if (this.root.dataset.view !== "run" || !control.dataset.change?.startsWith("switch")) return;
    const { change, path } = control.dataset;
    const ask = () => this.link.pending.length || this.send("foresee", [change, path, !control.checked]);
    this.dwell = setTimeout(ask, DWELL_MS);
  }

  isHeld() {
    return Boolean(this.sorter.row);
  }
}

export const show = showing(Lab);
