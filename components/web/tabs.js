// Keeps the inspector's tabs on one line. The last ones go behind "More", but never the one in
// view, nor one with a count while another can go.

export function fitTabs(strip) {
  const more = strip.querySelector(".gs-more");
  if (!more) return;
  const tabs = [...strip.querySelectorAll("[role=tab]")];
  for (const each of [more, ...tabs]) each.hidden = false;
  const widths = new Map(tabs.map((tab) => [tab, widthOf(tab)]));
  const room = widthOf(strip.querySelector("[role=tablist]"));
  let needed = [...widths.values()].reduce((sum, width) => sum + width, 0);
  more.hidden = needed <= room + widthOf(more);
  const mayLeave = more.hidden ? [] : tabs.filter((tab) => tab.ariaSelected !== "true");
  for (const tab of mayLeave.reverse().sort((one, other) => hasCount(one) - hasCount(other))) {
    tab.hidden = needed > room;
    if (tab.hidden) needed -= widths.get(tab);
  }
  for (const [n, item] of strip.querySelectorAll("[role=menuitem]").entries()) item.hidden = !tabs[n].hidden;
}

const widthOf = (element) => element.getBoundingClientRect().width;
const hasCount = (tab) => tab.querySelector("b") !== null;
