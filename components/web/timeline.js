// The line of snapshots. An invisible slider lies over it, and does the dragging and the keys.

import { draw } from "./svg.js";
import { failed } from "./trail.js";

const WIDEST_GAP = 150;
const LEAST_GAP_FOR_DOTS = 9;
const LEAST_GAP_FOR_NAMES = 56;
const PIXELS_A_LETTER = 7.2;
const MOST_SQUEEZE = 2.5;
const LINE_Y = 16;
const TEXT_Y = 39;

export class Timeline {
  constructor(element, onScrub) {
    this.element = element;
    this.svg = element.querySelector("svg");
    this.slider = element.querySelector("input");
    this.forks = element.querySelector(".gs-forks");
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

  /** `longest` is how many snapshots the longest run of its family has. `only` are those to draw, if not all. */
  show(all, index, most, only) {
    this.only = only?.length ? only.filter((each) => each < all.length) : null;
    const moments = this.only?.map((each) => all[each]) ?? all;
    const longest = this.only ? 0 : most;
    const before = this.only?.findLastIndex((each) => each <= (index ?? all.length));
    const at = this.only ? Math.max(before, 0) : index;
    const same = moments === this.moments && longest === this.longest;
    const changed = !same || moments.length !== this.drawn;
    Object.assign(this, { moments, at, longest });
    if (changed) this.redraw();
    else this.point();
  }

  /** Scrolls the tree to the current run, when that has become another. */
  showBranch() {
    const lane = this.forks.querySelector("[aria-current]");
    if (lane && lane !== this.lane) {
      const lanes = lane.parentElement;
      const above = lane.offsetTop - lanes.scrollTop;
      if (above < 0 || above + lane.offsetHeight > lanes.clientHeight) {
        lanes.scrollTop = lane.offsetTop - lane.offsetHeight;
      }
    }
    this.lane = lane;
  }

  redraw() {
    const { moments, svg, slider } = this;
    const last = moments.length - 1;
    this.drawn = moments.length;
    this.element.toggleAttribute("data-empty", last < 0);
    svg.replaceChildren();
    if (last < 0) return;
    const gapFor = (gaps) => Math.min(WIDEST_GAP, this.width / Math.max(gaps, 1));
    const treeGap = gapFor(Math.max(last, this.longest - 1));
    // In line with the tree of forks, unless a far longer run would leave this one no room.
    this.gap = treeGap * MOST_SQUEEZE >= gapFor(last) ? treeGap : gapFor(last);
    this.forks.style.setProperty("--gap", `${treeGap}px`);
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
