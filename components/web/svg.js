// Small helpers for making SVG.

const LOOKS = [
  "display",
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linejoin",
  "opacity",
  "paint-order",
  "marker-end",
  "font-family",
  "font-size",
  "font-weight",
  "text-anchor",
  "dominant-baseline",
];

export function draw(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

/** Sets an attribute, or with a falsy value removes it, touching the page only for a change. */
export function mark(element, name, value) {
  if (!value) element.removeAttribute(name);
  else if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
}

/** The picture as it looks now, with its styles written in, so that it needs nothing else. */
export function standalone(svg, background) {
  const copy = svg.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of LOOKS) copies[index].setAttribute(name, portable(style, name));
    // Elsewhere the font will be another, and must still fit its box.
    if (element.matches("text > tspan")) {
      copies[index].setAttribute("textLength", element.getComputedTextLength());
      copies[index].setAttribute("lengthAdjust", "spacingAndGlyphs");
    }
  });
  copy.setAttribute("style", `background: ${background}`);
  return new XMLSerializer().serializeToString(copy);
}

// Browsers give a mixed colour as `color(srgb …)`, which drawing programs do not read.
function portable(style, name) {
  const value = style.getPropertyValue(name);
  const mixed = value.match(/^color\(srgb (\S+) (\S+) ([^ )]+)/);
  return mixed ? `rgb(${mixed.slice(1).map((part) => Math.round(part * 255))})` : value;
}
