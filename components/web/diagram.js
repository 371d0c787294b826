// The live diagram. It is laid out once for each shape; a step only changes attributes.

import { decorate, measure, paintBox, paintMark, STATES } from "./boxes.js";
import { Camera } from "./camera.js";
import { download } from "./files.js";
import { layOut } from "./layout.js";
import { draw, mark, standalone } from "./svg.js";
import { add, completed, edgeKey } from "./trail.js";

const SKELETON = `
  <div class="gs-viewport"><div class="gs-canvas"></div></div>
  <p class="gs-drawing">Drawing the graph…</p>`;

export class Diagram {
  /** It draws in the root's `.gs-diagram`. With null for `send` it only shows: its boxes take no clicks. */
  constructor(root, send) {
    this.send = send;
    this.element = root.querySelector(".gs-diagram");
    this.element.insertAdjacentHTML("afterbegin", SKELETON);
    this.canvas = root.querySelector(".gs-canvas");
    this.notice = root.querySelector(".gs-drawing");
    this.camera = new Camera(this.canvas.parentElement, this.canvas);
    this.boxes = new Map();
    this.canvas.addEventListener("click", (event) => this.activate(event));
    this.canvas.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") this.activate(event);
    });
    this.canvas.addEventListener("contextmenu", (event) => this.showSource(event));
    this.canvas.addEventListener("focusin", ({ target }) => {
      const box = this.boxes.get(target.dataset.node ?? target.dataset.fold);
      if (box && target.matches(":focus-visible")) this.camera.reveal(box.area);
    });
    root.addEventListener("click", ({ target }) => {
      this.useTool(target.closest("[data-tool]")?.dataset.tool);
    });
  }

  async layOut(drawing, { graph }) {
    this.wanted = drawing;
    this.element.ariaBusy = true;
    try {
      const svg = await layOut(drawing.text);
      if (drawing !== this.wanted) return;
      if (graph !== this.graph) Object.assign(this.camera, { moved: false, target: null });
      Object.assign(this, { graph, drawing, svg });
      this.mount();
    } catch (error) {
      this.notice.hidden = false;
      this.notice.textContent = `This graph could not be drawn, but it still runs: ${error.message}`;
    }
    if (drawing === this.wanted) this.element.ariaBusy = false;
  }

  mount() {
    const { svg, drawing } = this;
    const { width, height } = svg.viewBox.baseVal;
    for (const each of Object.entries({ width, height, role: "group" })) mark(svg, ...each);
    const focused = document.activeElement?.dataset.fold;
    this.canvas.replaceChildren(svg);
    this.notice.hidden = true;
    mark(this.element, "data-graph", this.graph);
    addArrowheads(svg);

    const shapes = byMermaidId(svg);
    const shown = drawing.nodes.filter((node) => !node.hidden);
    // Measuring all before drawing on any keeps the browser from laying the page out each time.
    const boxes = shown.map((node) => measure(node, shapes.get(node.box)));
    this.camera.show({ width, height });
    // Tab goes through them from the top down, not in the order in which they were added.
    for (const { element } of boxes.toSorted(inReadingOrder)) putLast(element);
    for (const box of boxes) decorate(box, this.send !== null);
    const byId = new Map(boxes.map((box) => [box.node.box, box]));
    this.shown = boxes;
    this.boxes = new Map(drawing.nodes.map((node) => [node.name, byId.get(node.box)]));
    this.arrows = drawing.edges.map(([ends, id]) => ({
      key: edgeKey(ends),
      target: ends[1],
      paths: [...svg.querySelectorAll(`path[data-id="${id}"]`)],
    }));
    [...svg.querySelectorAll("[data-fold]")].find((each) => each.dataset.fold === focused)?.focus();
    if (this.painted) this.paint(...this.painted);
  }

  paint(frame, stage) {
    this.painted = [frame, stage];
    if (!this.svg) return;
    this.paintMarks(stage.marks);
    const reached = this.paintArrows(frame);
    const { states, tasks, inside } = this.place(frame);
    const visits = new Map(frame.visits);
    for (const [name, outcome, times] of frame.steps) {
      if (completed(outcome)) add(visits, name, times);
    }
    const stops = new Set(stage.breakpoints);
    for (const box of this.shown) {
      const { name, kind, parent } = box.node;
      const entered = parent === null ? frame.begun : inside.has(this.boxes.get(parent));
      paintBox(box, {
        state: states.get(box),
        tasks: tasks.get(box) ?? 0,
        visits: visits.get(name) ?? 0,
        failures: frame.failures.get(name) ?? 0,
        passed: kind === "start" ? entered || visits.has(parent) : reached.has(name),
        inside: inside.has(box),
        breakpoint: stops.has(name),
      });
    }
    const innermost = [...states.keys()].findLast((box) => !inside.has(box));
    const ended = frame.begun && reached.has("__end__") ? this.boxes.get("__end__") : null;
    this.camera.follow((innermost ?? ended)?.area);
  }

  paintMarks(marks) {
    const summary = JSON.stringify([this.svg.id, marks]);
    if (summary === this.marked) return;
    this.marked = summary;
    for (const each of this.svg.querySelectorAll(".gs-label")) each.remove();
    for (const each of this.svg.querySelectorAll("[data-mark]")) mark(each, "data-mark", null);
    const paths = new Map(this.arrows.map(({ key, paths }) => [key, paths[0]]));
    for (const each of marks) {
      const marked = this.boxes.get(each.on) ?? { element: paths.get(edgeKey(each.on)) };
      if (marked.element) paintMark(marked, each);
    }
  }

  /** Returns the nodes that a taken edge has led to. */
  paintArrows({ edges, latest }) {
    const [taken, fresh, reached] = [new Set(), new Set(), new Set()];
    const newest = new Set(latest);
    for (const { key, target, paths } of this.arrows.filter(({ key }) => edges.has(key))) {
      reached.add(target);
      for (const path of paths) {
        taken.add(path);
        if (newest.has(key)) fresh.add(path);
      }
    }
    for (const path of this.arrows.flatMap(({ paths }) => paths)) {
      mark(path, "data-taken", fresh.has(path) ? "last" : taken.has(path) && "earlier");
    }
    return reached;
  }

  /** The state of each box, how many tasks wait in it, and the subgraphs that hold those. */
  place(frame) {
    const [states, tasks, inside] = [new Map(), new Map(), new Set()];
    for (const state of Object.keys(STATES)) {
      for (const entry of frame[state]) {
        const [name, number] = state === "waiting" ? entry : [entry, 0];
        const box = this.boxes.get(name);
        if (!box) continue;
        // A folded subgraph is running while a node in it waits, and the waiting matters more.
        if (!(state === "running" && box.node.folded && tasks.has(box))) states.set(box, state);
        add(tasks, box, number);
        const around = ({ node }) => this.boxes.get(node.parent);
        for (let outer = around(box); outer; outer = around(outer)) inside.add(outer);
      }
    }
    for (const box of inside) if (!tasks.has(box)) states.delete(box);
    return { states, tasks, inside };
  }

  activate(event) {
    const fold = event.target.closest("[data-fold]");
    const node = event.target.closest("[role=switch]");
    if (fold) this.send("fold", fold.dataset.fold);
    else if (node) this.send(event.shiftKey ? "run_to" : "toggle_breakpoint", node.dataset.node);
    event.preventDefault();
  }

  showSource(event) {
    const node = event.target.closest("[role=switch]");
    if (!node) return;
    event.preventDefault();
    this.send("source", node.dataset.node);
  }

  useTool(tool) {
    if (!this.svg) return;
    if (tool === "enlarge") this.camera.zoom(1.25);
    if (tool === "shrink") this.camera.zoom(0.8);
    if (tool === "fit") this.camera.fit();
    if (tool === "mermaid") download(`${this.graph}.mmd`, this.drawing.text, "text/plain");
    if (tool === "svg") {
      const { backgroundColor } = getComputedStyle(this.element);
      download(`${this.graph}.svg`, standalone(this.svg, backgroundColor), "image/svg+xml");
    }
  }
}

/** A node, and each subgraph round it. Outlines stay as they are, or an outer would cover an inner. */
function putLast(element) {
  const nodes = element.parentNode;
  if (!nodes.matches(".nodes")) return;
  nodes.append(element);
  putLast(nodes.closest(".root"));
}

function inReadingOrder({ area: one }, { area: other }) {
  const middle = ({ y, height }) => Math.round(y + height / 2);
  return middle(one) - middle(other) || one.x - other.x;
}

function byMermaidId(svg) {
  const shapes = [...svg.querySelectorAll("g.node, g.cluster")];
  return new Map(shapes.map((shape) => [shape.id.match(/(n\d+)(-\d+)?$/)?.[1], shape]));
}

function addArrowheads(svg) {
  const definitions = draw(svg, "defs");
  for (const id of ["gs-arrow", "gs-arrow-taken"]) {
    const size = { markerWidth: 12, markerHeight: 12, markerUnits: "userSpaceOnUse" };
    const marker = draw(definitions, "marker", { id, refX: 7, refY: 6, orient: "auto", ...size });
    draw(marker, "path", { d: "M1 1L11 6L1 11z" });
  }
}
