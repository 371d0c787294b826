// Keeps the inspector's tabs on one line. The last ones go behind "More", but never the one in view.

export function fitTabs(strip) {
  const more = strip.querySelector(".gs-more");
  if (!more) return;
  const tabs = [...strip.querySelectorAll("[role=tab]")];
  const items = [...strip.querySelectorAll("[role=menuitem]")];
  for (const each of [more, ...tabs]) each.hidden = false;
  const widths = tabs.map((tab) => tab.getBoundingClientRect().width);
  const room = strip.querySelector("[role=tablist]").getBoundingClientRect().width;
  let needed = widths.reduce((sum, width) => sum + width, 0);
  more.hidden = needed <= room + more.offsetWidth;
  for (let index = tabs.length - 1; index >= 0; index--) {
    const leaves = !more.hidden && needed > room && tabs[index].ariaSelected !== "true";
    if (leaves) needed -= widths[index];
    tabs[index].hidden = leaves;
    items[index].hidden = !leaves;
  }
  more.toggleAttribute("data-counts", items.some((item) => !item.hidden && item.querySelector("b")));
}
