// The builder in the browser: the forms beside a diagram that is edited in place.

import { Canvas } from "./builder_canvas.js";
import { Composing } from "./composing.js";
import { showing } from "./page.js";

const BOARD = `
  <div class="gs-board">
    <div class="gs-board-tools" role="toolbar" aria-label="Editing" data-part="tools"></div>
    <section class="gs-diagram" aria-label="Diagram">
      <p class="gs-board-hint" aria-live="polite"></p>
      <div class="gs-tools" data-part="zoom"></div>
    </section>
  </div>`;

const PAUSE_IN_TYPING_MS = 900;
const PATIENCE_MS = 4000;
const EDITING = new Set(
  "edit add_node add_field rename connect delete use_stack use_draft undo redo restore".split(" "),
);

class Builder extends Composing {
  constructor(parent) {
    super(parent, "Editor");
    const { root } = this;
    const { signal } = this.closed;
    root.classList.add("gs-builder");
    this.parts.get("bar").insertAdjacentHTML("afterend", BOARD);
    this.board = root.querySelector(".gs-board");
    for (const part of this.board.querySelectorAll("[data-part]")) this.parts.set(part.dataset.part, part);
    this.canvas = new Canvas(this.board, this.send, () => this.editSelection());
    root.addEventListener("input", ({ target }) => this.typing(target));
    root.addEventListener("pointerdown", ({ target }) => (this.held = !target.closest("select")));
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, () => setTimeout(() => this.release()), { signal });
    }
    window.addEventListener("keydown", (event) => this.key(event), { signal });
    window.addEventListener("beforeunload", (event) => this.isUnsaved() && event.preventDefault(), { signal });
    root.addEventListener("focusout", () => setTimeout(() => this.showSaving()));
  }

  /** Edits made while the app was down are sent again, if the draft is as it was then. Undo has lost its past. */
  lose(events, before) {
    const isSame = before.holds === this.data.holds;
    if (!isSame || events.some(({ action }) => ["undo", "redo"].includes(action))) return super.lose();
    this.send("select", JSON.stringify(before.selected));
    for (const { action, value, typed } of events) this.send(action, value, typed);
  }

  isHeld() {
    return this.held;
  }

  release() {
    if (!this.held) return;
    this.held = false;
    this.patch();
  }

  patch() {
    const { view, selected, marks, focus } = this.data;
    // Away from the page, the diagram's ids and keys cannot get in the way of the workbench's.
    if (view !== "build") this.board.remove();
    else if (!this.board.isConnected) this.parts.get("bar").after(this.board);
    if (!super.patch()) return false;
    this.canvas.show(selected, marks);
    if (this.focused !== undefined && this.focused !== focus[0]) take(document.getElementById(focus[1]));
    [this.focused] = focus;
    if (this.wantsForm) take(this.parts.get("rail").querySelector("input, textarea, select"));
    this.wantsForm = false;
    return true;
  }

  showPart(name, body) {
    if (name === "drawing") this.canvas.layOut(JSON.parse(body), this.data);
    else super.showPart(name, body);
  }

  /** The form may still be on its way. */
  editSelection() {
    this.wantsForm = true;
    this.patch();
  }

  /** A text or a value is saved in the pauses too, so that closing the tab loses none of it. */
  typing(box) {
    clearTimeout(this.pause);
    if (box.dataset.change) this.unsent = box;
    this.showSaving();
    if (!box.matches("textarea")) return;
    const save = () => box === document.activeElement && this.changed(box);
    this.pause = setTimeout(save, PAUSE_IN_TYPING_MS);
  }

  changed(control) {
    if (control === this.unsent) this.unsent = null;
    return super.changed(control);
  }

  showWaiting() {
    super.showWaiting();
    this.showSaving();
  }

  isSending() {
    return this.link.pending.some(({ action }) => EDITING.has(action));
  }

  isUnsaved() {
    return this.isSending() || this.unsent === document.activeElement;
  }

  /** "Saved" shows only while Python has answered every edit, and no box holds more. */
  showSaving() {
    const { dataset } = this.root;
    if (!this.isSending()) {
      clearTimeout(this.patience);
      dataset.saving = this.isUnsaved() ? "typing" : "saved";
    } else if (!["sending", "unanswered"].includes(dataset.saving)) {
      dataset.saving = "sending";
      this.patience = setTimeout(() => (dataset.saving = "unanswered"), PATIENCE_MS);
    }
  }

  key(event) {
    const { key, target, ctrlKey, metaKey, shiftKey } = event;
    if (this.data.view === "run" || document.querySelector(":popover-open")) return;
    if (key === "Escape") return this.canvas.escape();
    if (key === "F2") return this.editSelection();
    if (target.matches("textarea, select, input:not([type=checkbox])")) return;
    if (!(ctrlKey || metaKey)) return this.canvas.move(event);
    const action = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    this.send(action);
  }
}

function take(control) {
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
  if (control?.id === "gs-node-name") control.select();
}

export const show = showing(Builder);
