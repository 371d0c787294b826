// The Compare page in the browser: two runs' paths on one diagram, and what differs beside it.

import { Diagram } from "./diagram.js";
import { Page, showing } from "./page.js";
import { Trail } from "./trail.js";

const SKELETON = `
  <div class="gs-compare-head" data-part="head"></div>
  <section class="gs-diagram" aria-label="Diagram">
    <div class="gs-tools" data-part="zoom"></div>
    <p class="gs-legend"><span data-side="both">both</span><span data-side="a">only A</span><span data-side="b">only B</span></p>
  </section>
  <section class="gs-inspector" aria-label="Differences" data-part="differences"></section>`;

class Comparison extends Page {
  constructor(parent) {
    super(parent, "gs-compare", SKELETON);
    this.diagram = new Diagram(this.root, null);
  }

  show(data, setStateValue) {
    // Before the parts: a diagram cannot be measured while it is hidden.
    for (const each of this.root.querySelectorAll(":scope > section")) each.hidden = !data.parts.drawing;
    super.show(data, setStateValue);
    this.diagram.paint(new Trail("").frame(null, null), { ...data, breakpoints: [] });
  }

  showPart(name, body) {
    if (name === "drawing") this.diagram.layOut(JSON.parse(body), this.data);
    else super.showPart(name, body);
  }
}

export const show = showing(Comparison);
