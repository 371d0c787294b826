// The Compare page in the browser. Python sends its HTML, and the marks for one diagram.

import { listen } from "./controls.js";
import { Diagram } from "./diagram.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { loadStyles } from "./styles.js";
import { Trail } from "./trail.js";

let page;

export async function show({ data, parentElement, setStateValue }) {
  await Promise.all(data.styles.map(loadStyles));
  if (page?.root.parentElement !== parentElement) {
    page?.closed.abort();
    page = new Comparison(parentElement);
  }
  const { root, closed } = page;
  page.link.acknowledge(data, setStateValue);
  page.show(data);
  return () => root.isConnected || closed.abort();
}

class Comparison {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-compare" });
    parent.append(this.root);
    this.closed = new AbortController();
    this.link = new Link(() => ({}));
    listen(this.root, (...event) => this.link.send(...event), this.closed.signal);
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  show(data) {
    morph(this.root, data.html);
    this.diagram ??= new Diagram(this.root, null);
    if (!data.drawing) return;
    if (data.drawing !== this.drawing) this.diagram.layOut(JSON.parse(data.drawing), data);
    this.drawing = data.drawing;
    this.diagram.paint(new Trail("").frame(null, null), { ...data, breakpoints: [] });
  }
}
