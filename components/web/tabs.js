// Keeps the inspector's tabs on one line, each in its place. Those that do not fit go behind "More",
// and one place before it is kept for whichever of them is in view, or else has a count.

export function fitTabs(strip) {
  const more = strip.querySelector(".gs-more");
  if (!more) return;
  const tabs = [...strip.querySelectorAll("[role=tab]")];
  for (const each of [more, ...tabs]) each.hidden = false;
  const widths = tabs.map(widthOf);
  const room = widthOf(strip.querySelector("[role=tablist]"));
  const needed = (count) => widths.slice(0, count).reduce((sum, width) => sum + width, 0);
  more.hidden = needed(tabs.length) <= room + widthOf(more);
  let fixed = tabs.length;
  while (!more.hidden && fixed && needed(fixed) + Math.max(0, ...widths.slice(fixed)) > room) fixed -= 1;
  const others = tabs.slice(fixed);
  const guest = others.find(isSelected) ?? others.find(hasCount) ?? others[0];
  for (const tab of others) tab.hidden = tab !== guest;
  more.toggleAttribute(
    "data-counts",
    others.some((tab) => tab.hidden && hasCount(tab)),
  );
  for (const [n, item] of strip.querySelectorAll("[role=menuitem]").entries()) item.hidden = !tabs[n].hidden;
}

const widthOf = (element) => element.getBoundingClientRect().width;
const isSelected = (tab) => tab.getAttribute("aria-selected") === "true";
const hasCount = (tab) => tab.querySelector("b") !== null;
