// The Threads page in the browser.

import { Page, reveal, showing } from "./page.js";

const SKELETON = `
  <div class="gs-threads-start" data-part="start"></div>
  <div class="gs-threads-bar" data-part="bar"></div>
  <section class="gs-threads-list" aria-label="Threads" data-part="list"></section>
  <div class="gs-threads-main" data-part="thread"></div>`;

class Threads extends Page {
  constructor(parent) {
    super(parent, "gs-threads", SKELETON);
  }

  showPart(name, body) {
    const part = this.parts.get(name);
    const newest = () => part.querySelector("[data-newest]")?.dataset.newest;
    const before = newest();
    super.showPart(name, body);
    if (newest() !== before) reveal(part.querySelector("[data-newest] > :last-child"));
    reveal(part.querySelector("[aria-current]"));
  }
}

export const show = showing(Threads);
