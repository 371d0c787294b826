// How the diagram and the inspector share the window. The browser remembers it for each graph.

import { forThisBrowser } from "./storage.js";

const LEAST = 0.15;
const MOST = 0.75;
const KEY_STEP = 0.03;
const SMALL_DIAGRAM_PIXELS = 340;
const DIAGRAM_MARGIN_PIXELS = 110;

export class Split {
  constructor(root) {
    Object.assign(this, { root, handle: root.querySelector(".gs-split"), needed: Infinity });
    const { handle } = this;
    handle.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      handle.setPointerCapture(event.pointerId);
    });
    handle.addEventListener("pointermove", ({ pointerId, clientX }) => {
      const { left, width } = root.getBoundingClientRect();
      if (handle.hasPointerCapture(pointerId)) this.choose((clientX - left) / width);
    });
    handle.addEventListener("dblclick", () => this.forget());
    handle.addEventListener("keydown", (event) => this.press(event));
    for (const button of root.querySelectorAll("button[data-fills]")) {
      button.addEventListener("click", () => this.fill(button.dataset.fills));
    }
    this.restore();
    new ResizeObserver(() => requestAnimationFrame(() => this.restore())).observe(root);
  }

  /** Until the user chooses, a diagram gets the width that it needs, and at most half. */
  suit(graph, svg) {
    if (!svg || graph === this.graph) return;
    this.graph = graph;
    this.needed = Math.max(SMALL_DIAGRAM_PIXELS, svg.viewBox.baseVal.width + DIAGRAM_MARGIN_PIXELS);
    this.restore();
  }

  restore() {
    const suited = Math.min(0.5, Math.max(0.25, this.needed / this.root.clientWidth));
    this.show(Number(forThisBrowser.getItem(this.storedAs)) || suited);
  }

  get storedAs() {
    return `graphstep-split:${this.graph}`;
  }

  choose(share) {
    this.show(share);
    forThisBrowser.setItem(this.storedAs, this.share);
  }

  forget() {
    forThisBrowser.removeItem(this.storedAs);
    this.restore();
  }

  press(event) {
    const { share } = this;
    const to = { ArrowLeft: share - KEY_STEP, ArrowRight: share + KEY_STEP, Home: LEAST, End: MOST }[event.key];
    if (to) this.choose(to);
    else if (event.key === "Enter") this.forget();
    else return;
    event.preventDefault();
  }

  show(share) {
    this.share = Math.min(MOST, Math.max(LEAST, share));
    this.root.style.setProperty("--split", `${100 * this.share}%`);
    this.handle.setAttribute("aria-valuenow", Math.round(100 * this.share));
  }

  /** One side takes the other's room, or gives it back. */
  fill(side) {
    const { root } = this;
    if (root.dataset.filled === side) delete root.dataset.filled;
    else root.dataset.filled = side;
    for (const button of root.querySelectorAll("button[data-fills]")) {
      button.setAttribute("aria-pressed", button.dataset.fills === root.dataset.filled);
    }
  }
}
