// Has Mermaid lay a graph out, and takes its own styling off the result.

const LAYOUTS_KEPT = 32;
const fontFamily = '"Source Sans", sans-serif'; // Streamlit's own
const layouts = new Map();
let loading;
let drawn = 0;

/** A picture of its own for the caller. Mermaid is slow, so the latest layouts are kept. */
export async function layOut(text) {
  const layout = layouts.get(text) ?? render(text).then(withoutStyles);
  layouts.delete(text);
  layouts.set(text, layout);
  if (layouts.size > LAYOUTS_KEPT) layouts.delete(layouts.keys().next().value);
  layout.catch(() => layouts.delete(text));
  const picture = (await layout).cloneNode(true);
  picture.id = `gs-drawing-${++drawn}`;
  return picture;
}

/** The Mermaid text and the SVG that the page has come with, if any. See stored_diagram.py. */
export function storedLayout() {
  return JSON.parse(document.getElementById("gs-stored-layout")?.textContent ?? "null");
}

async function render(text) {
  const [storedText, storedSvg] = storedLayout() ?? [];
  if (text === storedText) return storedSvg;
  loading ??= load();
  const mermaid = await loading;
  return (await mermaid.render(`gs-drawing-${++drawn}`, withoutStadiums(text))).svg;
}

/** Mermaid draws START's shape as a path of 40 kB, which is a fifth of its work. diagram.css rounds a box. */
function withoutStadiums(text) {
  return text.replace(/^( *n\d+)\(\[(".*")\]\)$/gm, "$1($2)");
}

function withoutStyles(svg) {
  const template = document.createElement("template");
  template.innerHTML = svg;
  const picture = template.content.firstElementChild;
  // What shows nothing still costs time at every step.
  const unwanted = "style, marker, filter, .label rect, .cluster-label rect";
  for (const each of picture.querySelectorAll(unwanted)) each.remove();
  for (const each of picture.querySelectorAll(".edgeLabels > g")) {
    if (!each.textContent) each.remove();
  }
  for (const each of picture.querySelectorAll("[style]")) each.removeAttribute("style");
  for (const each of picture.querySelectorAll("[marker-end]")) each.removeAttribute("marker-end");
  picture.removeAttribute("style");
  return picture;
}

async function load() {
  // Boxes are sized to their text, so the font must be there first.
  const [bundle] = await Promise.all([import("mermaid"), document.fonts.load(`18px ${fontFamily}`)]);
  // The bundle's exports have minified names.
  const mermaid = Object.values(bundle).find((each) => each?.default?.mermaidAPI).default;
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    htmlLabels: false,
    layout: "dagre",
    look: "classic",
    theme: "base",
    maxEdges: 20_000,
    maxTextSize: 5_000_000,
    fontFamily,
    themeVariables: { fontFamily, fontSize: "18px" },
    themeCSS: ".node text, .node tspan { font-weight: 600 !important; }",
    flowchart: {
      curve: "basis",
      padding: 9,
      nodeSpacing: 36,
      rankSpacing: 30,
      diagramPadding: 20,
      subGraphTitleMargin: { top: 4, bottom: 8 },
      wrappingWidth: 420,
      useMaxWidth: false,
    },
  });
  dropUnused(mermaid.mermaidAPI.updateSiteConfig({}));
  return mermaid;
}

/** Mermaid copies all its settings many times for each node, and most are for other diagrams. */
function dropUnused(settings) {
  const used = new Set(["flowchart", "secure", "themeVariables"]);
  for (const [name, value] of Object.entries(settings)) {
    if (typeof value === "object" && !used.has(name)) settings[name] = {};
  }
  // Colours come from our stylesheet, but Mermaid needs a few of them.
  const { fontFamily, fontSize, mainBkg, nodeBorder, edgeLabelBackground } = settings.themeVariables;
  settings.themeVariables = { fontFamily, fontSize, mainBkg, nodeBorder, edgeLabelBackground };
}
