// What the lab and the builder have in common: their frame, and controls that send each change.

import { takeFile } from "./files.js";
import { Page, reveal } from "./page.js";

const skeleton = (side) => `
  <div class="gs-lab-bar" data-part="bar"></div>
  <aside class="gs-lab-side" aria-label="${side}">
    <section class="gs-lab-rail" data-part="rail"></section>
    <section class="gs-lab-checks" aria-label="Checks" data-part="checks"></section>
  </aside>
  <section class="gs-lab-main gs-panel" tabindex="0" data-part="main"></section>
  <div class="gs-lab-floating" data-part="menus"></div>
  <div class="gs-lab-floating" data-part="message"></div>`;

export class Composing extends Page {
  /** `side` is the name of the column of forms. */
  constructor(parent, side) {
    super(parent, "gs-lab", skeleton(side));
    const { root } = this;
    this.unshown = new Map();
    this.opened = new Map();
    root.addEventListener("change", ({ target }) => this.changed(target));
    root.addEventListener("submit", ({ target }) => target.closest("[popover]")?.hidePopover());
  }

  show(data, setStateValue) {
    super.show(data, setStateValue);
    this.root.dataset.view = data.view;
    this.patch();
  }

  receivePart(name, body) {
    this.unshown.set(name, body);
  }

  /** Whether the pointer has hold of something, which must not move from under it. */
  isHeld() {
    return false;
  }

  /** While the user is ahead of Python, its HTML would take back what they have just done. */
  patch() {
    if (this.isHeld() || this.isAhead()) return false;
    this.focus.keep(() => {
      for (const [name, body] of this.unshown) this.showPart(name, body);
    });
    this.unshown.clear();
    this.root.querySelectorAll("[data-change]").forEach(resetControl);
    this.showWaiting();
    return true;
  }

  isBehind() {
    return super.isBehind() || this.unshown.size > 0;
  }

  showPart(name, body) {
    super.showPart(name, body);
    const part = this.parts.get(name);
    const open = part.querySelector("[data-open]");
    // A form is revealed only as it opens: later the user may have scrolled away from it.
    const fresh = open === this.opened.get(name) ? null : open;
    reveal(part.querySelector("[role=alert], [data-reveal]") ?? fresh);
    this.opened.set(name, open);
  }

  async changed(control) {
    if (control.dataset.change) this.send(control.dataset.change, [control.dataset.path, enteredIn(control)]);
    if (!control.files?.length) return;
    this.send("open_file", await takeFile(control));
    control.closest("[popover]").hidePopover();
  }
}

function enteredIn(control) {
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
