// Keeps one page object for as long as Streamlit keeps the element that it lives in.

/** The `show` of a component. A `Page` has `root`, `closed` and `show(data, setStateValue)`. */
export function showing(Page) {
  let page;
  return ({ data, parentElement, setStateValue }) => {
    if (page?.root.parentElement !== parentElement) {
      page?.closed.abort();
      page = new Page(parentElement);
    }
    const { root, closed } = page;
    page.show(data, setStateValue);
    // Streamlit also cleans up after a call that a rerun has overtaken, while the page stays.
    return () => root.isConnected || closed.abort();
  };
}
