// Copying. A button with `data-copy` copies that text.

const COPIED_MS = 1500;

export function copyOnClick(root) {
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-copy]");
    if (button) copy(button.dataset.copy, button);
  });
}

export async function copy(text, button) {
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else copyWithoutHttps(text);
  button?.toggleAttribute("data-copied", true);
  setTimeout(() => button?.removeAttribute("data-copied"), COPIED_MS);
}

/** A workshop's visitors come by plain HTTP, where a page gets no `navigator.clipboard`. */
function copyWithoutHttps(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}
