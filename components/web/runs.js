// The Runs page in the browser: it searches as the user types, and asks again as runs arrive.

import { Page, showing } from "./page.js";
import { post } from "./polling.js";

const SKELETON = `
  <div class="gs-runs-head" data-part="head"></div>
  <div data-part="filters"></div>
  <div class="gs-runs-rows" data-part="list"></div>`;
const POLL_MS = 150;
const TYPING_MS = 200;
// A busy server changes the list all the time.
const LEAST_GAP_MS = 800;
// Without news, times such as "2 minutes ago" still grow old.
const LONGEST_GAP_MS = { moving: 1000, shared: 5000, still: 20_000 };
// A row must not move from under a pointer that is on its way to a button.
const AIMING_MS = 1200;

class Runs extends Page {
  constructor(parent) {
    super(parent, "gs-runs", SKELETON);
    this.asked = Date.now();
    this.aimed = 0;
    this.parts.get("list").addEventListener("pointermove", () => (this.aimed = Date.now()));
    this.parts.get("filters").addEventListener("input", ({ target }) => {
      clearTimeout(this.typing);
      if (target.matches("input")) this.typing = setTimeout(() => target.form?.requestSubmit(), TYPING_MS);
    });
    setTimeout(() => this.poll(), POLL_MS);
  }

  async poll() {
    if (!this.root.isConnected) return;
    if (this.mayAsk() && (await this.hasNews())) {
      this.asked = Date.now();
      this.link.refresh();
    }
    setTimeout(() => this.poll(), POLL_MS);
  }

  mayAsk() {
    const isInUse = Date.now() - this.aimed < AIMING_MS || document.querySelector("[role=dialog]");
    return !document.hidden && !isInUse && Date.now() - this.asked >= LEAST_GAP_MS;
  }

  async hasNews() {
    const { url, mark, moving } = this.data;
    if (Date.now() - this.asked > LONGEST_GAP_MS[moving ? "moving" : mark ? "still" : "shared"]) return true;
    return Boolean(mark) && ![mark, null].includes(await post(url));
  }
}

export const show = showing(Runs);
