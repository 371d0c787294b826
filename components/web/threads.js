// The Threads page in the browser. All HTML comes from Python's escaping templates.

import { listen } from "./controls.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { showing } from "./showing.js";

const SKELETON = `
  <div class="gs-threads-start" data-part="start"></div>
  <div class="gs-threads-bar" data-part="bar"></div>
  <section class="gs-threads-list" aria-label="Threads" data-part="list"></section>
  <div class="gs-threads-main" data-part="thread"></div>`;

class Page {
  constructor(parent) {
    this.root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-threads" });
    this.root.innerHTML = SKELETON;
    parent.append(this.root);
    Object.assign(this, { closed: new AbortController(), digests: {} });
    this.link = new Link(() => ({ parts: this.digests }));
    listen(this.root, (...event) => this.send(...event), this.closed.signal);
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  send(action, value, typed) {
    if (action === "copy" && this.link.awaits(action)) return;
    this.link.send(action, value, typed);
    this.root.ariaBusy = true;
  }

  show(data, setStateValue) {
    this.link.acknowledge(data, setStateValue);
    this.root.ariaBusy = this.link.pending.length > 0;
    for (const [name, { digest, body }] of Object.entries(data.parts)) {
      if (digest === this.digests[name]) continue;
      if (body === undefined) this.link.refresh();
      else this.patch(name, digest, body);
    }
  }

  patch(name, digest, body) {
    const part = this.root.querySelector(`[data-part=${name}]`);
    this.digests[name] = digest;
    const newest = () => part.querySelector("[data-newest]")?.dataset.newest;
    const before = newest();
    morph(part, body);
    if (newest() !== before) part.querySelector("[data-newest] > :last-child")?.scrollIntoView({ block: "nearest" });
    part.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    part.querySelector("[autofocus]")?.focus();
  }
}

export const show = showing(Page);
