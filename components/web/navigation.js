// The browser's history, and links between pages. The page loads this before anything else.

// Streamlit adds an entry for each change to the address: two for a change of page, and another
// when a page fills in its defaults. Back would have to be pressed for each, and would pass through
// addresses that mean nothing. So only the first change after a click or a key adds one.
const push = history.pushState.bind(history);
let hasActed = false;

for (const type of ["click", "keydown", "change"]) addEventListener(type, () => (hasActed = true), true);
addEventListener("popstate", noteChange);

history.pushState = (...entry) => {
  if (hasActed) push(...entry);
  else history.replaceState(...entry);
  noteChange();
};

function noteChange() {
  hasActed = false;
  dispatchEvent(new Event("gs-address"));
}

// A link with `data-inside` changes the page as Streamlit's own do, without loading the app again.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-inside]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.pushState({}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
});
