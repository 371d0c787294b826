// The middleware lab in the browser.

import { Composing } from "./composing.js";
import { layOut } from "./layout.js";
import { showing } from "./page.js";
import { Sorter } from "./sorter.js";

const DWELL_MS = 40;

class Lab extends Composing {
  constructor(parent) {
    super(parent, "Composer");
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
