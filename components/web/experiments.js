// The Experiments page in the browser. All HTML comes from Python's escaping templates.

import { listen } from "./controls.js";
import { Diagram } from "./diagram.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { showing } from "./showing.js";
import { download } from "./svg.js";
import { edgeKey } from "./trail.js";

const SKELETON = `
  <aside class="gs-exp-setup" aria-label="Setup" data-part="setup"></aside>
  <section class="gs-exp-results" aria-label="Results">
    <header data-part="head"></header>
    <div class="gs-exp-diagrams"></div>
    <div class="gs-panel" data-part="main"></div>
  </section>`;
const DIAGRAM = `
  <section class="gs-diagram" aria-label="Diagram">
    <div class="gs-viewport"><div class="gs-canvas"></div></div>
    <p class="gs-drawing">Drawing the graph…</p>
    <div class="gs-tools"><button data-tool="fit" aria-label="Fit" title="Fit the whole graph"><i class="gs-icon" data-icon="fit"></i></button></div>
  </section>`;

const downloaded = new Set();

class Page {
  constructor(parent) {
    const root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-experiments" });
    root.innerHTML = SKELETON;
    parent.append(root);
    Object.assign(this, { root, closed: new AbortController(), digests: {}, diagrams: [] });
    this.link = new Link(() => ({ parts: this.digests }));
    this.send = (...event) => {
      this.link.send(...event);
      this.showWaiting();
    };
    listen(root, this.send, this.closed.signal);
    root.addEventListener("change", ({ target }) => this.upload(target));
    root.addEventListener("input", ({ target }) => {
      if (target.matches("[data-typed]")) this.send("typed", null, { [target.name]: target.value });
    });
    root.addEventListener("beforetoggle", ({ target }) => placeBeside(root, target), true);
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  show(data, setStateValue) {
    this.link.acknowledge(data, setStateValue);
    this.link.follow(data);
    this.data = data;
    this.showWaiting();
    if (this.root.dataset.view !== data.view) this.root.querySelector(".gs-panel").scrollTop = 0;
    this.root.dataset.view = data.view;
    for (const [name, { digest, body }] of Object.entries(data.parts)) {
      if (digest === this.digests[name]) continue;
      if (body === undefined) {
        this.link.refresh();
        continue;
      }
      this.digests[name] = digest;
      if (name === "diagrams") this.draw(JSON.parse(body));
      else this.patch(this.root.querySelector(`[data-part=${name}]`), body);
    }
    if (data.download) save(data.download);
  }

  patch(part, html) {
    const menu = part.querySelector(":popover-open");
    const place = menu?.getAttribute("style");
    morph(part, html);
    menu?.setAttribute("style", place);
    part.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
  }

  showWaiting() {
    this.root.toggleAttribute("data-waiting", this.link.pending.some(({ action }) => action !== "refresh"));
  }

  draw(wanted) {
    while (this.diagrams.length > wanted.length) this.diagrams.pop().holder.remove();
    while (this.diagrams.length < wanted.length) this.diagrams.push(this.addDiagram());
    wanted.forEach((each, place) => paintCounts(this.diagrams[place], each));
  }

  addDiagram() {
    const holder = Object.assign(document.createElement("div"), { innerHTML: DIAGRAM });
    const variant = this.diagrams.length;
    holder.dataset.variant = variant;
    this.root.querySelector(".gs-exp-diagrams").append(holder);
    const pick = (action, node) => {
      if (action === "toggle_breakpoint") this.send("list_node", node);
      if (action === "fold") this.send("fold", [variant, node]);
    };
    return { holder, diagram: new Diagram(holder, pick) };
  }

  async upload(control) {
    if (!control.files?.length) return;
    const [file] = control.files;
    const typed = Object.fromEntries(new FormData(control.form));
    // One byte more than Python accepts is enough for it to refuse a file.
    const content = await base64Of(file.slice(0, this.data.most_bytes + 1));
    control.value = "";
    this.send("upload", [file.name, content], typed);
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

function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = reject;
    reader.readAsDataURL(blob);
  });
}

async function save({ id, name, base64 }) {
  if (downloaded.has(id)) return;
  downloaded.add(id);
  const type = "application/octet-stream";
  download(name, type, await (await fetch(`data:${type};base64,${base64}`)).blob());
}

export const show = showing(Page);
