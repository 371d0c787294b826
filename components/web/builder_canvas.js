// The diagram as an editor. Nodes and edges are selected, and two nodes in turn make an edge.

import { Diagram } from "./diagram.js";
import { draw, mark } from "./svg.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const shown = (name) => ({ __start__: "START", __end__: "END" })[name] ?? name;
const ends = (element) => JSON.parse(element.dataset.pick);
let drawn = 0;

export class Canvas extends Diagram {
  /** `edit` moves the focus to the form of what is selected. */
  constructor(root, send, edit) {
    super(root, send);
    Object.assign(this, { edit, selected: "[]", marks: [], picks: new Map(), joining: null });
    this.hint = root.querySelector(".gs-board-hint");
    root.addEventListener("click", ({ target }) => {
      if (target.closest("[data-connect]")) this.connectFrom(this.joining ? null : this.selectedNode());
    });
    this.deselectOnBackground();
    this.canvas.addEventListener("dblclick", () => this.selected !== "[]" && edit());
  }

  /** A click beside the picture selects nothing, unless it ends a drag. */
  deselectOnBackground() {
    const { viewport } = this.camera;
    let before;
    viewport.addEventListener("pointerdown", () => (before = this.canvas.style.transform));
    viewport.addEventListener("click", (event) => {
      if (event.target === viewport && before === this.canvas.style.transform) this.activate(event);
    });
  }

  /** The selected node as a list of one, or else an empty list. */
  selectedNode() {
    const selected = JSON.parse(this.selected);
    return selected.length === 1 && selected[0] !== "__end__" ? selected : [];
  }

  /** Python has laid it out already: see layout.py. */
  layOut(drawing, { graph }) {
    const template = Object.assign(document.createElement("template"), { innerHTML: drawing.svg });
    const svg = Object.assign(template.content.firstElementChild, { id: `gs-draft-${++drawn}` });
    if (graph !== this.graph) Object.assign(this.camera, { moved: false, target: null });
    Object.assign(this, { graph, drawing, svg });
    this.mount();
  }

  mount() {
    // Nothing can be measured while another view is open.
    this.unmounted = !this.canvas.isConnected;
    if (this.unmounted) return;
    const focused = document.activeElement?.dataset.pick;
    super.mount();
    this.picks = new Map();
    for (const box of this.shown) this.offerNode(box);
    for (const [pair, id] of this.drawing.edges) this.offerEdge(pair, id);
    this.revealed = null;
    this.show(JSON.parse(this.selected), this.marks);
    if (focused) (this.picks.get(focused) ?? this.picks.get('["__start__"]')).focus({ preventScroll: true });
  }

  offer(element, pick, label) {
    const attributes = { "data-pick": JSON.stringify(pick), role: "button", tabindex: "0", "aria-label": label };
    for (const each of Object.entries(attributes)) mark(element, ...each);
    this.picks.set(element.dataset.pick, element);
  }

  offerNode({ node, element, outline }) {
    this.offer(element, [node.name], shown(node.name));
    if (node.kind === "end") return;
    const at = `translate(${outline.x + outline.width} ${outline.y + outline.height})`;
    const port = draw(element, "g", { class: "gs-port", transform: at });
    draw(port, "title", {}, "Connect this to another node");
    draw(port, "circle", { r: 10 });
    draw(port, "path", { d: "M-4 -4L4 4M4 -2V4H-2" });
  }

  /** A line is too thin to click, so a wide one that does not show lies over it. */
  offerEdge(pair, id) {
    const line = this.svg.querySelector(`path[data-id="${id}"]`);
    if (!line) return;
    const band = draw(line.parentNode, "path", { class: "gs-band", d: line.getAttribute("d") });
    this.offer(band, pair, `Edge from ${shown(pair[0])} to ${shown(pair[1])}`);
    const caption = this.svg.querySelector(`.edgeLabel [data-id="${id}"]`);
    if (caption) caption.dataset.pick = band.dataset.pick;
  }

  show(selected, marks) {
    this.marks = marks;
    this.select(JSON.stringify(selected));
    if (this.unmounted && this.canvas.isConnected) return this.mount();
    if (this.unmounted || !this.shown) return;
    this.paintMarks(marks);
    const area = selected.length === 1 && this.boxes.get(selected[0])?.area;
    if (area && this.revealed !== this.selected) this.camera.follow(area);
    this.revealed = this.selected;
  }

  select(pick) {
    mark(this.picks.get(this.selected) ?? this.canvas, "aria-pressed", null);
    this.selected = pick;
    this.picks.get(pick)?.setAttribute("aria-pressed", "true");
  }

  /** `joining` is null, or the ends that have been clicked so far. */
  connectFrom(joining) {
    this.joining = joining;
    this.element.toggleAttribute("data-connecting", joining !== null);
    const next = joining?.length
      ? `Click the node that ${shown(joining[0])} leads to.`
      : "Click the node that the edge leaves.";
    this.hint.textContent = joining ? `${next} Esc cancels.` : "";
    if (joining?.length) this.picks.get(JSON.stringify(joining))?.focus({ preventScroll: true });
  }

  activate(event) {
    event.preventDefault();
    const element = event.target.closest("[data-pick]");
    const pick = element ? ends(element) : [];
    const joining = this.joining ?? (event.shiftKey ? this.selectedNode() : null);
    if (pick.length === 1 && joining?.length) {
      this.connectFrom(null);
      return this.send("connect", [...joining, ...pick]);
    }
    if (event.key === "Enter" && !joining && element?.dataset.pick === this.selected) return this.edit();
    const begins = pick.length === 1 && (joining || event.target.closest(".gs-port"));
    this.connectFrom(begins ? pick : null);
    this.select(JSON.stringify(pick));
    this.send("select", this.selected);
  }

  showSource() {}

  escape() {
    if (this.joining) return this.connectFrom(null);
    (this.picks.get(this.selected) ?? this.picks.get('["__start__"]'))?.focus({ preventScroll: true });
  }

  /** An arrow key takes the focus to the nearest node or edge that way. */
  move(event) {
    const direction = DIRECTIONS[event.key];
    const from = event.target.closest("[data-pick]");
    if (!direction || !(from || event.target.matches("body, [tabindex='-1']"))) return;
    event.preventDefault();
    if (!from) return this.escape();
    const origin = centre(from);
    const distance = (element) => {
      const [dx, dy] = centre(element).map((value, axis) => value - origin[axis]);
      const along = dx * direction[0] + dy * direction[1];
      return along > 4 ? along + 2 * Math.abs(dx * direction[1] + dy * direction[0]) : Infinity;
    };
    const reachable = [...this.picks.values()].filter((each) => !this.joining || ends(each).length === 1);
    const [[least, nearest]] = reachable.map((each) => [distance(each), each]).sort((a, b) => a[0] - b[0]);
    if (least < Infinity) nearest.focus({ preventScroll: true });
  }
}

function centre(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}
