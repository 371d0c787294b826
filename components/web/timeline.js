// The line of snapshots. An invisible slider lies over it, and does the dragging and the keys.

import { draw } from "./svg.js";
import { failed } from "./trail.js";

const WIDEST_GAP = 150;
const LEAST_GAP_FOR_DOTS = 9;
const LEAST_GAP_FOR_NAMES = 56;
const PIXELS_A_LETTER = 7.2;
const LINE_Y = 16;
const TEXT_Y = 39;

export class Timeline {
  constructor(element, onScrub) {
    this.element = element;
    this.svg = element.querySelector("svg");
    this.slider = element.querySelector("input");
    this.moments = [];
    this.width = 0;
    this.slider.addEventListener("input", () => {
      const place = this.slider.valueAsNumber;
      onScrub(this.only?.[place] ?? place);
    });
    new ResizeObserver(([{ contentRect }]) => {
      this.width = contentRect.width;
      this.redraw();
    }).observe(this.svg.parentElement);
  }

  /** `only` are the snapshots to draw, if not all. */
  show(all, index, only) {
    this.only = only?.length ? only.filter((each) => each < all.length) : null;
    const moments = this.only?.map((each) => all[each]) ?? all;
    const before = this.only?.findLastIndex((each) => each <= (index ?? all.length));
    const at = this.only ? Math.max(before, 0) : index;
    const changed = moments !== this.moments || moments.length !== this.drawn;
    Object.assign(this, { moments, at });
    if (changed) this.redraw();
    else this.point();
  }

  redraw() {
    const { moments, svg, slider } = this;
    const last = moments.length - 1;
    this.drawn = moments.length;
    this.element.toggleAttribute("data-empty", last < 0);
    svg.replaceChildren();
    if (last < 0) return;
    this.gap = Math.min(WIDEST_GAP, this.width / Math.max(last, 1));
    slider.max = last;
    slider.style.setProperty("--length", `${last * this.gap}px`);
    draw(svg, "line", { x2: last * this.gap, y1: LINE_Y, y2: LINE_Y });
    this.done = draw(svg, "line", { class: "gs-done", y1: LINE_Y, y2: LINE_Y });
    for (const [index, moment] of moments.entries()) this.drawMoment(moment, index);
    this.knob = draw(svg, "circle", { class: "gs-knob", cy: LINE_Y, r: 9 });
    this.caption = draw(svg, "text", { class: "gs-caption", y: TEXT_Y });
    this.point();
  }

  drawMoment({ name, steps, note, depth }, index) {
    const { svg, gap } = this;
    const x = index * gap;
    if (steps.some(([, outcome]) => failed(outcome))) {
      draw(svg, "path", { class: "gs-failure", d: `M${x - 6} ${LINE_Y - 6}l12 12m0 -12l-12 12` });
    } else if (note) {
      draw(svg, "path", { class: "gs-acted", d: `M${x} ${LINE_Y - 8}l8 8l-8 8l-8 -8z` });
    } else if (gap >= LEAST_GAP_FOR_DOTS) {
      const r = Math.min(5.5, gap / 2.6);
      draw(svg, "circle", { class: depth ? "gs-inner" : "", cx: x, cy: LINE_Y, r });
    }
    if (gap < LEAST_GAP_FOR_NAMES) return;
    const room = Math.floor((gap - 4) / PIXELS_A_LETTER);
    name.forEach((line, row) => {
      const short = line.length > room ? `${line.slice(0, room - 1)}…` : line;
      draw(svg, "text", { x, y: TEXT_Y + 14 * row }, short);
    });
  }

  point() {
    const { moments, gap } = this;
    if (!moments.length) return;
    const index = this.at ?? moments.length - 1;
    const x = index * gap;
    const text = `${moments[index].name.join(" ")} · ${moments[index].place}`;
    this.slider.value = index;
    this.slider.setAttribute("aria-valuetext", text);
    this.done.setAttribute("x2", x);
    this.knob.setAttribute("cx", x);
    this.caption.setAttribute("x", x);
    const third = Math.min(2, Math.floor((3 * x) / (this.width || 1)));
    this.caption.style.textAnchor = ["start", "middle", "end"][third];
    this.caption.textContent = gap < LEAST_GAP_FOR_NAMES ? text : "";
  }
}
