// Brings an element in line with new HTML in place, so that focus, scrolling, typed text and a
// click in progress all survive. An element whose `data-key` differs is replaced.

export function morph(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const fold of template.content.querySelectorAll("details")) fold.cameOpen = fold.open;
  morphChildren(element, template.content);
}

function morphChildren(parent, wanted) {
  let current = parent.firstChild;
  for (const next of [...wanted.childNodes]) {
    const match = findMatch(current, next);
    if (!match) {
      parent.insertBefore(next, current);
      continue;
    }
    removeBetween(current, match);
    morphNode(match, next);
    current = match.nextSibling;
  }
  removeBetween(current, null);
}

function findMatch(from, wanted) {
  const key = wanted.dataset?.key;
  const fits = (node) => node.nodeName === wanted.nodeName && node.dataset?.key === key;
  let node = from;
  // Only a key is worth a search: anything else could skip past an element that has one.
  while (key !== undefined && node && !fits(node)) node = node.nextSibling;
  return node && fits(node) ? node : null;
}

function removeBetween(from, until) {
  while (from !== until) {
    const following = from.nextSibling;
    from.remove();
    from = following;
  }
}

/** A fold that came open, and that the user has closed, opens again only to show an error. */
function keepClosed(fold, wanted) {
  if (fold.cameOpen && !fold.open && !wanted.querySelector("[role=alert]")) wanted.open = false;
  fold.cameOpen = wanted.cameOpen;
}

function morphNode(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  if (node.nodeName === "DETAILS") keepClosed(node, wanted);
  if (node.isEqualNode(wanted)) return;
  for (const name of node.getAttributeNames()) {
    // Whether a fold is open is the user's choice, and where a menu hangs is a script's.
    const stays = name === "open" || (name === "style" && node.popover);
    if (!stays && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, wanted);
}
