// The tree of forks, under the diagram.

const revealed = new WeakSet();

/** Scrolls the tree to the current run, when that has become another. */
export function revealBranch(forks) {
  const lane = forks.querySelector("[aria-current]");
  if (!lane || revealed.has(lane)) return;
  const lanes = lane.parentElement;
  for (const each of lanes.children) revealed.delete(each);
  revealed.add(lane);
  const above = lane.offsetTop - lanes.scrollTop;
  if (above < 0 || above + lane.offsetHeight > lanes.clientHeight) {
    lanes.scrollTop = lane.offsetTop - lane.offsetHeight;
  }
}
