// The Experiments page in the browser: the form, the results, and a diagram for each variant.

import { Diagram } from "./diagram.js";
import { takeFile } from "./files.js";
import { Page, showing } from "./page.js";
import { edgeKey } from "./trail.js";

const SKELETON = `
  <aside class="gs-exp-setup" aria-label="Setup" data-part="setup"></aside>
  <section class="gs-exp-results" aria-label="Results">
    <header data-part="head"></header>
    <div class="gs-exp-diagrams"></div>
    <div class="gs-panel" tabindex="0" data-part="main"></div>
  </section>`;
const DIAGRAM = `
  <section class="gs-diagram" aria-label="Diagram">
    <div class="gs-tools"><button data-tool="fit" aria-label="Fit" title="Fit the whole graph"><i class="gs-icon" data-icon="fit"></i></button></div>
  </section>`;

class Experiments extends Page {
  constructor(parent) {
    super(parent, "gs-experiments", SKELETON);
    const { root } = this;
    this.diagrams = [];
    root.addEventListener("change", ({ target }) => this.upload(target));
    root.addEventListener("input", ({ target }) => {
      if (target.matches("[data-typed]")) this.send("typed", null, { [target.name]: target.value });
    });
    root.addEventListener("beforetoggle", ({ target }) => placeBeside(root, target), true);
  }

  show(data, setStateValue) {
    if (this.root.dataset.view !== data.view) this.parts.get("main").scrollTop = 0;
    this.root.dataset.view = data.view;
    super.show(data, setStateValue);
  }

  showPart(name, body) {
    if (name === "diagrams") this.draw(JSON.parse(body));
    else super.showPart(name, body);
  }

  draw(wanted) {
    while (this.diagrams.length > wanted.length) this.diagrams.pop().holder.remove();
    while (this.diagrams.length < wanted.length) this.diagrams.push(this.addDiagram());
    for (const [place, each] of wanted.entries()) paintCounts(this.diagrams[place], each);
  }

  addDiagram() {
    const holder = Object.assign(document.createElement("div"), { innerHTML: DIAGRAM });
    const variant = this.diagrams.length;
    holder.dataset.side = "abc"[variant];
    this.root.querySelector(".gs-exp-diagrams").append(holder);
    const pick = (action, node) => {
      if (action === "toggle_breakpoint") this.send("list_node", node);
      if (action === "fold") this.send("fold", [variant, node]);
    };
    return { holder, diagram: new Diagram(holder, pick) };
  }

  async upload(control) {
    if (!control.files?.length) return;
    const typed = Object.fromEntries(new FormData(control.form));
    this.send("upload", await takeFile(control), typed);
  }
}

function paintCounts(shown, { graph, drawing, visits, edges, marks }) {
  if (drawing !== shown.drawing) shown.diagram.layOut(JSON.parse(drawing), { graph });
  shown.drawing = drawing;
  const idle = { waiting: [], running: [], asking: [], failed: [], steps: [], latest: [], failures: new Map() };
  const frame = { ...idle, visits: new Map(visits), edges: new Set(edges.map(edgeKey)), begun: false };
  shown.diagram.paint(frame, { marks, breakpoints: [] });
}

/** The form's menus open beside it. The others hang from their button, as everywhere. */
function placeBeside(root, menu) {
  const form = menu.closest(".gs-exp-setup");
  if (!form) return;
  const opener = root.querySelector(`[popovertarget="${menu.id}"]`).getBoundingClientRect();
  const isLow = opener.top > innerHeight / 2;
  Object.assign(menu.style, {
    left: `${Math.min(opener.left, innerWidth - 440)}px`,
    right: "auto",
    top: isLow ? "auto" : `${opener.bottom + 6}px`,
    bottom: isLow ? `${innerHeight - opener.top + 6}px` : "auto",
  });
}

export const show = showing(Experiments);
