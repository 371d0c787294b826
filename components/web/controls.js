// Turns clicks, forms and keys into events. An element says what it does in `data-action`.

import { copyOnClick } from "./clipboard.js";
import { leave } from "./focus.js";

export function listen(root, send, signal) {
  dropStrayClicks(root);
  copyOnClick(root);
  sendOnLeaving(root, send);
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-action]");
    if (button) send(button.dataset.action, button.getAttribute("value"), typedIn(button.form));
    // Start is on the screen before its form is, and then nothing has been typed.
    const early = target.closest("button[data-submits]");
    if (early && !early.form) send(early.dataset.submits, null, {});
  });
  root.addEventListener("change", ({ target }) => {
    if (!target.matches("select")) return;
    const { action, value = target.value } = target.dataset;
    if (action) send(action, value, typedIn(target.form));
  });
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    send(event.target.dataset.action, event.submitter?.value, typedIn(event.target));
  });
  root.addEventListener("keydown", submitOnEnter);
  root.addEventListener("keydown", moveInMenu);
  root.addEventListener("beforetoggle", (event) => prepare(root, event), true);
  window.addEventListener("keydown", (event) => shortcut(root, event), { capture: true, signal });
}

/** The second half of a double click must not press a button that has just taken that place,
 *  nor one with `data-once` again. */
function dropStrayClicks(root) {
  const meaning = (button) => button && `${button.form?.dataset.action} ${button.textContent}`;
  let first;
  const check = (event) => {
    const button = event.target.closest("button");
    const now = meaning(button);
    if (event.detail < 2) first = now;
    if (event.detail < 2 || !now || (now === first && !("once" in button.dataset))) return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("click", check, true);
}

/** A form with `data-on-leave` sends that action as the focus leaves it, if it was typed in. */
function sendOnLeaving(root, send) {
  const typed = new WeakSet();
  root.addEventListener("input", ({ target }) => target.form?.dataset.onLeave && typed.add(target.form));
  root.addEventListener("focusout", ({ target: { form }, relatedTarget }) => {
    if (!typed.has(form) || form.contains(relatedTarget)) return;
    typed.delete(form);
    // If it is a patch that takes the box away, what counts is the form after that patch.
    queueMicrotask(() => form.isConnected && send(form.dataset.onLeave, null, typedIn(form)));
  });
}

function typedIn(form) {
  return form ? Object.fromEntries(new FormData(form)) : {};
}

function submitOnEnter(event) {
  const { target, key, isComposing, shiftKey, ctrlKey, metaKey } = event;
  if (key === "Escape" && isBox(target) && !target.closest("[popover]")) leave(target);
  if (key !== "Enter" || isComposing || !target.matches("textarea, input[name]")) return;
  const sends = target.matches("input, [data-enter]") ? !shiftKey : ctrlKey || metaKey;
  // A question has several buttons, and Enter must not choose among them.
  if (!sends || target.form.dataset.action === "decide") return;
  event.preventDefault();
  target.form.requestSubmit();
  leave(target);
}

function isBox(element) {
  return element.matches("input, textarea, select");
}

function moveInMenu(event) {
  const menu = event.currentTarget.querySelector(":is(.gs-menu, .gs-lab-open):popover-open");
  if (!menu || isBox(event.target) || !["ArrowDown", "ArrowUp"].includes(event.key)) return;
  const items = [...menu.querySelectorAll("button:not([hidden])")];
  const index = items.indexOf(event.target);
  items.at(event.key === "ArrowUp" ? Math.max(index, 0) - 1 : (index + 1) % items.length)?.focus();
  event.preventDefault();
}

function shortcut(root, event) {
  if (!root.isConnected) return;
  if (event.ctrlKey || event.metaKey || event.altKey || usesKey(event)) return;
  // Streamlit's dialogs and menus lie over the page, and the keys are theirs.
  if (!root.contains(event.target) && event.target.closest("[role=dialog], [role=menu], [role=listbox]")) return;
  const name = keyName(event);
  const button = [...root.querySelectorAll("[aria-keyshortcuts]")].find((each) => keysOf(each).includes(name));
  if (!button) return;
  if (button.dataset.noKeysIn && event.target.closest(button.dataset.noKeysIn)) return;
  event.preventDefault();
  event.stopPropagation();
  if (!event.repeat || button.dataset.action) button.click(); // a held key must not pile up runs
}

function usesKey({ target, key }) {
  if (target.matches("[type=range], [type=radio], [type=checkbox], select[name=pace], [role=separator]")) {
    return key.startsWith("Arrow");
  }
  return isBox(target);
}

function keyName({ key, shiftKey }) {
  if (key === "+") return "Plus";
  return /^[a-z]$/i.test(key) ? (shiftKey ? "Shift+" : "") + key.toUpperCase() : key;
}

function keysOf(button) {
  return button.getAttribute("aria-keyshortcuts").split(" ");
}

function prepare(root, { target, newState }) {
  if (newState !== "open") return;
  if (target.matches(".gs-help")) listKeys(root, target.querySelector("dl"));
  if (!target.matches(".gs-menu")) return;
  const opener = root.querySelector(`[popovertarget="${target.id}"]`).getBoundingClientRect();
  const upwards = opener.top > innerHeight * 0.6;
  target.style.top = upwards ? "" : `${opener.bottom + 6}px`;
  target.style.bottom = upwards ? `${innerHeight - opener.top + 6}px` : "";
  target.style.right = `${document.documentElement.clientWidth - opener.right}px`;
}

function listKeys(root, list) {
  const symbols = { ArrowRight: "→", ArrowLeft: "←", Plus: "+" };
  const create = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  list.replaceChildren();
  for (const button of root.querySelectorAll("[aria-keyshortcuts]")) {
    const keys = create("dt", "");
    keys.append(...keysOf(button).map((key) => create("kbd", symbols[key] ?? key)));
    const tip = button.title.replace(/ \([^ ]+\)$/, "");
    const name = button.textContent.trim();
    list.append(keys, create("dd", name ? `${name}: ${tip.toLowerCase()}` : tip));
  }
}
