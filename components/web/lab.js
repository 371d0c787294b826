// The middleware lab in the browser.

import { Composing } from "./composing.js";
import { layOut } from "./layout.js";
import { painted } from "./link.js";
import { showing } from "./page.js";
import { Sorter } from "./sorter.js";
import { benches } from "./workbench.js";

const DWELL_MS = 40;
const HIDDEN_TAB_MS = 100; // such a tab paints no frames

const paintedOrHidden = () => Promise.race([painted(), new Promise((resolve) => setTimeout(resolve, HIDDEN_TAB_MS))]);

class Lab extends Composing {
  constructor(parent) {
    super(parent, "Composer");
    const { root } = this;
    this.sorter = new Sorter(root, (keys) => (keys ? this.send("arrange", keys) : this.patch()));
    root.addEventListener("pointerover", ({ target }) => this.layOutAhead(target));
    root.addEventListener("focusin", ({ target }) => this.layOutAhead(target));
  }

  get bench() {
    return benches.get(this.data.bench);
  }

  /** Mermaid takes longer than all the rest of a toggle, so it begins as a switch is reached. */
  layOutAhead(control) {
    clearTimeout(this.dwell);
    this.dwell = setTimeout(async () => {
      const parts = await this.foresee(control, !control.checked);
      // If it cannot be drawn, the diagram will say so when its time comes.
      if (parts?.drawing) layOut(JSON.parse(parts.drawing.body)[0].text).catch(() => {});
    }, DWELL_MS);
  }

  /** A switch's diagram comes first, by the short way. Streamlit's rerun then brings the rest. */
  changed(control) {
    clearTimeout(this.dwell);
    const shown = this.foresee(control, control.checked)?.then((parts) => this.bench.showParts(parts));
    if (shown) this.link.holdFor(shown.then(paintedOrHidden));
    super.changed(control);
  }

  /** The workbench's parts with a switch in that position. Null if Python cannot know them yet. */
  foresee({ dataset: { change, path } }, isOn) {
    const { bench } = this;
    const isKnown = change?.startsWith("switch") && bench?.root.isConnected && !this.isAhead();
    return isKnown ? bench.link.foresee([change, [path, isOn]]) : null;
  }

  isHeld() {
    return Boolean(this.sorter.row);
  }
}

export const show = showing(Lab);
