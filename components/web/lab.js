// The middleware lab in the browser. All HTML comes from Python's escaping templates.

import { listen } from "./controls.js";
import { layOut } from "./layout.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { Sorter } from "./sorter.js";
import { loadStyles } from "./styles.js";
import { download } from "./svg.js";

const SKELETON = `
  <div class="gs-lab-bar" data-part="bar"></div>
  <aside class="gs-lab-side" aria-label="Composer">
    <section class="gs-lab-rail" data-part="rail"></section>
    <section class="gs-lab-checks" aria-label="Checks" data-part="checks"></section>
  </aside>
  <section class="gs-lab-main gs-panel" data-part="main"></section>
  <div class="gs-lab-floating" data-part="menus"></div>
  <div class="gs-lab-floating" data-part="message"></div>`;
// One byte more than Python accepts is enough for it to refuse a file.
const MOST_BYTES = 200_001;
const COPIED_MS = 1500;
const DWELL_MS = 40;
// The user does not wait for these.
const UNASKED = ["refresh", "foresee"];

let lab;
const downloaded = new Set();

export async function show({ data, parentElement, setStateValue }) {
  await Promise.all(data.styles.map(loadStyles));
  if (lab?.root.parentElement !== parentElement) {
    lab?.closed.abort();
    lab = new Lab(parentElement);
  }
  const { closed } = lab;
  lab.show(data, setStateValue);
  return () => closed.abort();
}

class Lab {
  constructor(parent) {
    const root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-lab" });
    root.innerHTML = SKELETON;
    parent.append(root);
    Object.assign(this, { root, closed: new AbortController(), digests: {}, unshown: new Map() });
    this.link = new Link(() => ({ parts: this.digests }));
    this.send = (...event) => {
      this.link.send(...event);
      root.toggleAttribute("data-waiting", this.isAhead());
    };
    this.sorter = new Sorter(root, (keys) => (keys ? this.send("arrange", keys) : this.patch()));
    listen(root, this.send, this.closed.signal);
    root.addEventListener("change", ({ target }) => this.changed(target));
    root.addEventListener("pointerover", ({ target }) => this.foresee(target));
    root.addEventListener("focusin", ({ target }) => this.foresee(target));
    root.addEventListener("click", ({ target }) => copy(target.closest("[data-copy]")));
    root.addEventListener("submit", ({ target }) => target.closest("[popover]")?.hidePopover());
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  show(data, setStateValue) {
    this.link.acknowledge(data, setStateValue);
    this.link.follow(data);
    this.root.dataset.view = data.view;
    for (const [name, { digest, body }] of Object.entries(data.parts)) {
      if (digest === this.digests[name]) continue;
      if (body === undefined) {
        this.link.refresh();
        continue;
      }
      this.digests[name] = digest;
      this.unshown.set(name, body);
    }
    this.patch();
    if (data.download) save(data.download);
    if (data.foreseen && data.foreseen !== this.foreseen) {
      // If it cannot be drawn, the diagram will say so when its time comes.
      layOut(data.mermaid, data.foreseen, getComputedStyle(this.root).fontFamily).catch(() => {});
    }
    this.foreseen = data.foreseen;
  }

  /** Mermaid takes longer than all the rest of a toggle, so it begins as a switch is reached. */
  foresee(control) {
    clearTimeout(this.dwell);
    if (this.root.dataset.view !== "run" || !control.dataset.change?.startsWith("switch")) return;
    const { change, path } = control.dataset;
    const ask = () => this.link.pending.length || this.send("foresee", [change, path, !control.checked]);
    this.dwell = setTimeout(ask, DWELL_MS);
  }

  isAhead() {
    return this.link.pending.some(({ action }) => !UNASKED.includes(action));
  }

  /** While the user is ahead of Python, its HTML would take back what they have just done. */
  patch() {
    this.root.toggleAttribute("data-waiting", this.isAhead());
    if (this.sorter.row || this.isAhead()) return;
    const focused = document.activeElement?.id;
    for (const [name, body] of this.unshown) {
      const part = this.root.querySelector(`[data-part=${name}]`);
      morph(part, body);
      const news = part.querySelector("[role=alert], [data-reveal]");
      (news ?? part.querySelector("[data-open]"))?.scrollIntoView({ block: "nearest" });
    }
    this.unshown.clear();
    if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
    this.root.querySelectorAll("[data-change]").forEach(resetControl);
  }

  async changed(control) {
    clearTimeout(this.dwell);
    if (control.dataset.change) this.send(control.dataset.change, [control.dataset.path, valueOf(control)]);
    if (!control.files?.length) return;
    const [file] = control.files;
    const bytes = new Uint8Array(await file.slice(0, MOST_BYTES).arrayBuffer());
    this.send("open_file", [file.name, btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""))]);
    control.value = "";
    control.closest("[popover]").hidePopover();
  }
}

function valueOf(control) {
  const group = control.closest(".gs-picks");
  if (group) return [...group.querySelectorAll(":checked")].map(({ value }) => value);
  return control.type === "checkbox" ? control.checked : control.value;
}

/** Makes a control show what Python has, as after an undo, unless the user is typing in it. */
function resetControl(control) {
  if (control.type === "checkbox") control.checked = control.defaultChecked;
  else if (control.options) for (const each of control.options) each.selected = each.defaultSelected;
  else if (control !== document.activeElement) control.value = control.defaultValue;
}

function save({ id, name, base64 }) {
  if (downloaded.has(id)) return;
  downloaded.add(id);
  download(name, "application/octet-stream", Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)));
}

async function copy(button) {
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.toggleAttribute("data-copied", true);
  setTimeout(() => button.removeAttribute("data-copied"), COPIED_MS);
}
