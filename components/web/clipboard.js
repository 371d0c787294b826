// Copying. A button with `data-copy` copies that text.

const COPIED_MS = 1500;

export function copyOnClick(root) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-copy]");
    if (button) copy(button.dataset.copy, button);
  });
}

export async function copy(text, button) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    if (!copyByCommand(text)) return void prompt("This browser does not let the page copy. Copy it from here:", text);
  }
  button?.toggleAttribute("data-copied", true);
  setTimeout(() => button?.removeAttribute("data-copied"), COPIED_MS);
}

/** Plain HTTP, by which a workshop's visitors come, has no `navigator.clipboard`, and a notebook's
 *  frame may not use it. This says whether the browser has copied the text. */
function copyByCommand(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}
