// What every page of ours has in the browser: a root, a link to Python, and parts of HTML that
// Python's escaping templates fill.

import { listen } from "./controls.js";
import { save } from "./files.js";
import { Focus } from "./focus.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";

// The user does not wait for a refresh.
const isAsked = ({ action }) => action !== "refresh";
const LOST = `
  <p role="alert">The page changed just as you acted, or the app was restarted. Look whether that was done, or do it again.</p>
  <button>Dismiss</button>`;

export class Page {
  /** `skeleton` is HTML with an empty `data-part` element for each part. */
  constructor(parent, className, skeleton) {
    const root = Object.assign(document.createElement("div"), { className: `gs-workbench ${className}` });
    Object.assign(root, { innerHTML: skeleton, ariaBusy: true });
    parent.append(root);
    Object.assign(this, { root, closed: new AbortController(), digests: {}, focus: new Focus(root) });
    this.parts = new Map([...root.querySelectorAll("[data-part]")].map((e) => [e.dataset.part, e]));
    this.lacking = new Set();
    this.link = new Link(() => this.holdings());
    this.send = (...event) => {
      if (isAsked({ action: event[0] })) this.lost?.remove();
      this.link.send(...event);
      this.showWaiting();
    };
    listen(root, this.send, this.closed.signal);
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  /** What the browser has already, so that Python does not send it again. */
  holdings() {
    return { parts: this.digests };
  }

  show(data, setStateValue) {
    this.acknowledge(data, setStateValue);
    this.focus.keep(() => this.showParts(data.parts));
    this.showWaiting();
    if (data.download) save(data.download);
  }

  acknowledge(data, setStateValue) {
    const before = this.data;
    this.data = data;
    const lost = this.link.acknowledge(data, setStateValue).filter(isAsked);
    if (lost.length) this.lose(lost, before);
    this.link.follow(data);
  }

  /** Tells the user of events that Python will never answer. It also gets the reply before this one. */
  lose() {
    this.lost?.remove();
    this.lost = Object.assign(document.createElement("div"), { className: "gs-lost", innerHTML: LOST });
    this.lost.querySelector("button").onclick = () => this.lost.remove();
    this.root.append(this.lost);
  }

  /** Each part comes with its digest, and with its body unless Python thinks that we have it. */
  showParts(parts) {
    for (const [name, { digest, body }] of Object.entries(parts)) {
      this.lacking.delete(name);
      if (digest === this.digests[name]) continue;
      if (body === undefined) {
        this.lacking.add(name);
        this.link.refresh();
        continue;
      }
      this.digests[name] = digest;
      this.receivePart(name, body);
    }
  }

  receivePart(name, body) {
    this.showPart(name, body);
  }

  showPart(name, body) {
    const part = this.parts.get(name);
    morph(part, body);
    if (body.includes("data-focus")) this.focus.giveToNew(part);
    if (body.includes('role="alert"')) reveal(part.querySelector("[role=alert]"));
    if (body.includes("data-scroll-to")) this.scrollTo(part.querySelector("[data-scroll-to]"));
  }

  /** Only once for each value of its `data-scroll-to`, so that the user can scroll away. */
  scrollTo(element) {
    if (!element || element.scrolledFor === element.dataset.scrollTo) return;
    element.scrolledFor = element.dataset.scrollTo;
    reveal(element);
  }

  /** Whether the user has done something that Python has yet to answer. */
  isAhead() {
    return this.link.pending.some((event) => isAsked(event) && !this.link.isDirect(event.action));
  }

  /** Whether some part of the page is about to be replaced. */
  isBehind() {
    return this.link.pending.some(isAsked) || this.lacking.size > 0;
  }

  showWaiting() {
    this.root.toggleAttribute("data-waiting", this.isAhead());
    this.root.ariaBusy = this.isBehind();
  }
}

export function reveal(element) {
  element?.scrollIntoView({ block: "nearest" });
}

/** A component's `show`, which keeps one `Kind` of page for as long as Streamlit keeps its element. */
export function showing(Kind) {
  let page;
  return ({ data, parentElement, setStateValue }) => {
    page = pageIn(parentElement, page, () => new Kind(parentElement));
    page.show(data, setStateValue);
    return cleanUp(page);
  };
}

export function pageIn(parent, earlier, make) {
  if (earlier?.root.parentElement === parent) return earlier;
  earlier?.closed.abort();
  return make();
}

/** Streamlit also cleans up after a call that a rerun has overtaken, while the page stays. */
export function cleanUp({ root, closed }) {
  return () => root.isConnected || closed.abort();
}
