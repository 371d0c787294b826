// One box of the diagram: its attributes, and the small marks around its outline.

import { draw, mark } from "./svg.js";

// In rising order of what the eye should go to.
export const STATES = {
  waiting: { sign: "►", words: "waiting" },
  running: { sign: "…", words: "running" },
  asking: { sign: "?", words: "needs an answer" },
  failed: { sign: "!", words: "failed" },
};

/** A node's outline, in its own coordinates and as an `area` of the whole picture. */
export function measure(node, element) {
  const outline = element.getBBox();
  const { e, f } = element.getCTM();
  const { width, height } = outline;
  return { node, element, outline, area: { x: outline.x + e, y: outline.y + f, width, height } };
}

export function decorate(box, takesClicks) {
  const { node, element, outline } = box;
  const [left, top] = [outline.x, outline.y];
  const [right, bottom] = [left + outline.width, top + outline.height];
  Object.assign(element.dataset, { node: node.name, kind: node.kind });
  if (!takesClicks || node.kind === "start" || node.kind === "end") return;
  for (const each of Object.entries({ role: "switch", tabindex: "0" })) mark(element, ...each);
  const middle = element.matches(".cluster") ? top + 20 : (top + bottom) / 2;
  box.sign = badge(element, "gs-sign", left - 6, middle);
  box.count = badge(element, "gs-count", right, top + 2);
  draw(element, "circle", { class: "gs-stop", cx: left + 9, cy: top, r: 7 });
  if (!node.folds) return;
  const fold = badge(element, "gs-fold", right, node.folded ? bottom - 2 : top + 30);
  // Beside the box and not in it: a screen reader finds no button inside a switch.
  mark(fold, "transform", `${element.getAttribute("transform") ?? ""} ${fold.getAttribute("transform")}`);
  element.after(fold);
  setBadge(fold, node.folded ? "+" : "−");
  const label = `${node.folded ? "Unfold" : "Fold"} ${node.name}`;
  const attributes = { "data-fold": node.name, role: "button", tabindex: "0", "aria-label": label };
  for (const each of Object.entries(attributes)) mark(fold, ...each);
}

function badge(parent, name, x, y) {
  return draw(parent, "g", { class: `gs-badge-mark ${name}`, transform: `translate(${x} ${y})` });
}

function badgeWidth(text) {
  return Math.max(22, 9 * text.length + 10);
}

function setBadge(element, text) {
  if (element.textContent === text) return;
  element.replaceChildren();
  if (!text) return;
  const width = badgeWidth(text);
  draw(element, "rect", { x: -width / 2, y: -11, width, height: 22, rx: 11 });
  draw(element, "text", {}, text);
}

export function paintBox(box, look) {
  const summary = JSON.stringify(look);
  if (summary === box.summary) return;
  box.summary = summary;
  const { node, element } = box;
  const { state, tasks, visits, failures, passed, inside, breakpoint } = look;
  mark(element, "aria-current", (tasks || state === "asking") && "step");
  mark(element, "data-state", state);
  mark(element, "data-inside", inside);
  mark(element, "data-visits", visits || (!box.sign && passed && 1));
  mark(element, "data-failures", failures);
  if (!box.sign) return;
  const words = [
    node.name,
    STATES[state]?.words,
    tasks > 1 && `${tasks} tasks`,
    visits && `visits: ${visits}`,
    failures && `failures: ${failures}`,
  ];
  mark(element, "aria-label", words.filter(Boolean).join(", "));
  mark(element, "aria-checked", String(breakpoint));
  const neverMended = failures && !visits ? "!" : "";
  setBadge(box.sign, state ? STATES[state].sign + (tasks > 1 ? tasks : "") : neverMended);
  setBadge(box.count, visits ? String(visits) : "");
}

/** A page's or a tab's mark, on a box or on an arrow, which has no outline. */
export function paintMark({ element, outline }, { style, badge: text }) {
  mark(element, "data-mark", style);
  const onArrow = !outline;
  const { x, y } = onArrow ? besideHead(element) : footOf(outline, badgeWidth(text ?? ""));
  const label = badge(onArrow ? element.closest(".root") : element, "gs-label", x, y);
  mark(label, "data-mark", style);
  setBadge(label, text);
}

// The middle is where an edge's own label is.
function besideHead(path) {
  const { x, y } = path.getPointAtLength(path.getTotalLength() - 4);
  return { x: x + 24, y };
}

// A long label grows to the right, since the diagram may end just left of the box.
function footOf({ x, y, height }, width) {
  return { x: x + Math.max(24, width / 2 - 12), y: y + height + 3 };
}
