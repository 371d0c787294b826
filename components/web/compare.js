// The Compare page in the browser. Python sends its HTML, and the marks for one diagram.

import { listen } from "./controls.js";
import { Diagram } from "./diagram.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { showing } from "./showing.js";
import { Trail } from "./trail.js";

class Comparison {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-compare" });
    parent.append(this.root);
    this.closed = new AbortController();
    this.link = new Link(() => ({}));
    listen(this.root, (...event) => this.link.send(...event), this.closed.signal);
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  show(data, setStateValue) {
    this.link.acknowledge(data, setStateValue);
    morph(this.root, data.html);
    this.diagram ??= new Diagram(this.root, null);
    if (!data.drawing) return;
    if (data.drawing !== this.drawing) this.diagram.layOut(JSON.parse(data.drawing), data);
    this.drawing = data.drawing;
    this.diagram.paint(new Trail("").frame(null, null), { ...data, breakpoints: [] });
  }
}

export const show = showing(Comparison);
