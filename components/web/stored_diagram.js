// The diagram as it was last drawn stands in while the worker imports. See stored_diagram.py.

import { layOut } from "./layout.js";

const URL_OF_STORE = document.querySelector("meta[name=gs-stored-diagrams]").content;
const STYLES = [
  "color-scheme",
  "--split",
  ...["font", "text-color", "border-color", "primary-color"].map((name) => `--st-${name}`),
  ...["background-color", "secondary-background-color"].map((name) => `--st-${name}`),
];
const LIVE = /^(role|tabindex|aria-.*|data-(?!node$|kind$).*)$/;
let hasDrawn = false;
let asked = graphInAddress();

addEventListener("gs-address", follow);

function graphInAddress() {
  const isDebugger = URL_OF_STORE && location.pathname.endsWith("/debugger");
  return isDebugger ? new URLSearchParams(location.search).get("graph") : null;
}

/** A page that was loaded at the graph's address has come with its diagram. Others ask for it. */
async function follow() {
  const graph = graphInAddress();
  if (graph === asked) return;
  asked = graph;
  remove();
  if (!graph || hasDrawn) return;
  const reply = await fetch(URL_OF_STORE + location.search).catch(() => null);
  const html = reply?.ok ? await reply.text() : "";
  if (graph === asked && !hasDrawn) document.body.insertAdjacentHTML("beforeend", html);
}

function remove() {
  document.querySelector(".gs-stored")?.remove();
}

/** A workbench has drawn its diagram, which takes the stored one's place on the page and on disk. */
export function replaceStored(root, diagram) {
  hasDrawn = true;
  remove();
  // The camera follows a new width in the next frame.
  requestAnimationFrame(() => requestAnimationFrame(() => store(root, diagram).catch(() => {})));
}

async function store(root, { graph, drawing, camera }) {
  if (!root.isConnected || graph !== graphInAddress() || camera.moved || root.dataset.filled) return;
  const [address, computed] = [URL_OF_STORE + location.search, getComputedStyle(root)];
  const diagram = {
    text: drawing.text,
    picture: atRest(camera.viewport).outerHTML,
    style: STYLES.map((name) => `${name}: ${computed.getPropertyValue(name)}`).join("; "),
    layout: (await layOut(drawing.text)).outerHTML,
  };
  await fetch(address, { method: "PUT", body: JSON.stringify(diagram) });
}

/** A copy that shows nothing of a run, and offers no click. */
function atRest(viewport) {
  const copy = viewport.cloneNode(true);
  for (const each of copy.querySelectorAll(".gs-badge-mark, .gs-stop")) each.remove();
  for (const each of copy.querySelectorAll("*")) {
    for (const name of each.getAttributeNames()) if (LIVE.test(name)) each.removeAttribute(name);
  }
  return copy;
}
