// What the lab and the builder have in common: parts of HTML from Python's escaping templates, and
// controls that send each change.

import { listen } from "./controls.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { download } from "./svg.js";

const COPIED_MS = 1500;
// The user does not wait for these.
const UNASKED = ["refresh", "foresee"];

const downloaded = new Set();

export class Composing {
  constructor(parent, skeleton) {
    const root = Object.assign(document.createElement("div"), { className: "gs-workbench gs-lab" });
    root.innerHTML = skeleton;
    parent.append(root);
    Object.assign(this, { root, closed: new AbortController(), digests: {}, unshown: new Map() });
    this.parts = new Map([...root.querySelectorAll("[data-part]")].map((e) => [e.dataset.part, e]));
    this.link = new Link(() => ({ parts: this.digests }));
    this.send = (...event) => {
      this.link.send(...event);
      root.toggleAttribute("data-waiting", this.isAhead());
    };
    listen(root, this.send, this.closed.signal);
    root.addEventListener("change", ({ target }) => this.changed(target));
    root.addEventListener("click", ({ target }) => copy(target.closest("[data-copy]")));
    root.addEventListener("submit", ({ target }) => target.closest("[popover]")?.hidePopover());
    this.closed.signal.addEventListener("abort", () => this.link.close());
  }

  show(data, setStateValue) {
    this.data = data;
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
  }

  isAhead() {
    return this.link.pending.some(({ action }) => !UNASKED.includes(action));
  }

  /** Whether the pointer has hold of something, which must not move from under it. */
  isHeld() {
    return false;
  }

  /** While the user is ahead of Python, its HTML would take back what they have just done. */
  patch() {
    this.root.toggleAttribute("data-waiting", this.isAhead());
    if (this.isHeld() || this.isAhead()) return false;
    const focused = document.activeElement?.id;
    for (const [name, body] of this.unshown) this.showPart(name, body);
    this.unshown.clear();
    if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
    this.root.querySelectorAll("[data-change]").forEach(resetControl);
    return true;
  }

  showPart(name, body) {
    const part = this.parts.get(name);
    morph(part, body);
    const news = part.querySelector("[role=alert], [data-reveal]");
    (news ?? part.querySelector("[data-open]"))?.scrollIntoView({ block: "nearest" });
  }

  async changed(control) {
    if (control.dataset.change) this.send(control.dataset.change, [control.dataset.path, valueOf(control)]);
    if (!control.files?.length) return;
    const [file] = control.files;
    // One byte more than Python accepts is enough for it to refuse a file.
    const bytes = new Uint8Array(await file.slice(0, Number(control.dataset.most) + 1).arrayBuffer());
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
