// Has a card's link change the page as Streamlit's own do, without loading the app again.

export function show() {
  document.addEventListener("click", follow); // adding it again does nothing
}

function follow(event) {
  const link = event.target.closest(".gs-shelf a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.pushState({}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
}
