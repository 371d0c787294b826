// The workbench in the browser. Python sends two messages a rerun (see scene.py): the stage, then
// the panels. All HTML comes from its escaping templates.

import { listenForFiles } from "./attaching.js";
import { copy } from "./clipboard.js";
import { Diagram } from "./diagram.js";
import { download } from "./files.js";
import { revealBranch } from "./forks.js";
import { Onion } from "./onion.js";
import { cleanUp, Page, pageIn } from "./page.js";
import { Split } from "./split.js";
import { replaceStored } from "./stored_diagram.js";
import { fitTabs } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { Trail } from "./trail.js";

const CLIPBOARD = "/clipboard"; // as in tabs/state.py
const ADDRESS_REST_MS = 200;
const loading = fetch(new URL("workbench.html", import.meta.url)).then((reply) => reply.text());
export const benches = new Map();
const lastPanels = new Map();

export async function show({ data, parentElement, setStateValue }) {
  const skeleton = await loading;
  if ("tab" in data) {
    lastPanels.set(data.key, data);
    return benches.get(data.key)?.showPanels(data);
  }
  const bench = pageIn(parentElement, benches.get(data.key), () => new Workbench(parentElement, skeleton));
  benches.set(data.key, bench);
  bench.frame(data, setStateValue);
  bench.showStage(data);
  // While this module loads, the two messages may change places.
  if (!bench.tab && lastPanels.has(data.key)) bench.showPanels(lastPanels.get(data.key));
  return cleanUp(bench);
}

function isEarlier(reply, other) {
  return reply.token === other?.token && reply.serial < other.serial;
}

class Workbench extends Page {
  constructor(parent, skeleton) {
    super(parent, "gs-bench", skeleton);
    const { root } = this;
    const tabs = this.parts.get("tabs");
    this.shown = {};
    this.trail = new Trail("");
    this.diagram = new Diagram(root, this.send);
    this.onion = new Onion(root);
    this.timeline = new Timeline(root.querySelector(".gs-timeline"), (at) => this.scrub(at));
    this.split = new Split(root);
    listenForFiles(root, this.send);
    root.querySelector(".gs-skip").onclick = () => tabs.querySelector("[aria-selected=true]")?.focus();
    new ResizeObserver(() => fitTabs(tabs)).observe(tabs);
    document.fonts.ready.then(() => fitTabs(tabs));
    // Another tab may have moved the run meanwhile.
    window.addEventListener("focus", () => this.link.refresh(), { signal: this.closed.signal });
  }

  holdings() {
    return { ...super.holdings(), run: this.trail.run, moments: this.trail.moments.length };
  }

  /** What only comes through Streamlit. */
  frame({ height, direct }, setStateValue) {
    this.root.style.setProperty("--gs-height", height);
    this.link.setStateValue = setStateValue;
    const show = { stage: (each) => this.showStage(each), panels: (each) => this.showPanels(each) };
    this.link.direct = { ...direct, show };
  }

  /** Whether a later reply has already been shown, having come the other way. */
  overtaken(half, { token, serial }) {
    if (isEarlier({ token, serial }, this.shown[half])) return true;
    this.shown[half] = { token, serial };
    return false;
  }

  showStage(stage) {
    if (this.overtaken("stage", stage)) return;
    // A run that moves by itself is never caught up with, so its panels count once it is at rest.
    const hasMoved = stage.run !== this.data?.run || stage.version !== this.data.version || this.data.busy;
    if (super.isBehind() || (hasMoved && !stage.busy)) this.panelsDue = this.shown.stage;
    this.acknowledge(stage);
    if (stage.run !== this.trail.run) this.trail = new Trail(stage.run);
    const whole = this.trail.extend(stage.since, stage.moments);
    this.focus.keep(() => this.showParts(stage.parts));
    this.showWaiting();
    this.onion.follow(stage.ring);
    this.noteInAddress();
    if (stage.download) this.save(stage.download);
    if (!whole) return this.link.refresh();
    // While a drag is on its way to Python, the browser knows better where the view is.
    this.look(this.link.awaits("look") ? this.at : stage.at);
  }

  showPanels(panels) {
    if (this.overtaken("panels", panels)) return;
    const { tab, parts } = panels;
    const panel = this.parts.get("panel");
    const newest = () => panel.querySelector("[data-newest]")?.dataset.newest;
    const [before, prompt] = [newest(), this.digests.prompt];
    this.focus.keep(() => {
      if (tab !== this.tab) this.turnTo(tab);
      this.showParts(parts);
    });
    const grew = tab !== this.tab || newest() !== before || prompt !== this.digests.prompt;
    const isPicked = panel.querySelector(".gs-exchange[aria-current]");
    if (newest() && grew && !isPicked) requestAnimationFrame(() => (panel.scrollTop = panel.scrollHeight));
    this.tab = tab;
    this.showWaiting();
  }

  /** The panels come after the stage, and until then they are those of the step before. */
  isBehind() {
    const [due, shown] = [this.panelsDue, this.shown.panels];
    return super.isBehind() || !shown || shown.token !== this.link.token || isEarlier(shown, due);
  }

  turnTo(tab) {
    const panel = this.parts.get("panel");
    const inView = this.root.querySelector(`[role=tabpanel][data-part="${CSS.escape(tab)}"]`) ?? panel;
    panel.replaceChildren();
    delete this.digests.panel;
    for (const each of this.root.querySelectorAll("[role=tabpanel]")) each.hidden = each !== inView;
  }

  showPart(name, body) {
    if (name === "drawing") this.draw(...JSON.parse(body));
    else super.showPart(name, body);
    if (name === "tabs") fitTabs(this.parts.get(name));
    if (name === "forks") revealBranch(this.parts.get(name));
  }

  async draw(drawing, graph) {
    const { diagram } = this;
    await diagram.layOut(drawing, { graph });
    this.split.suit(diagram.graph, diagram.svg);
    replaceStored(this.root, diagram);
  }

  /** Scrubbing skips Streamlit's rerun, so the place in view gets into the address from here.
   *  Browsers limit how often that may change, so it waits for the view to rest. */
  noteInAddress() {
    clearTimeout(this.noting);
    this.noting = setTimeout(() => {
      const { run, step } = this.data;
      const address = new URL(location.href);
      if (!this.root.isConnected || address.searchParams.get("run") !== run) return;
      if (step === address.searchParams.get("step")) return;
      if (step === null) address.searchParams.delete("step");
      else address.searchParams.set("step", step);
      history.replaceState(history.state, "", address);
    }, ADDRESS_REST_MS);
  }

  async save(name) {
    const file = await this.link.fetchFile();
    if (!file) return;
    if (name === CLIPBOARD) copy(await file.text(), this.root.querySelector(".gs-copy:focus"));
    else download(name, file);
  }

  scrub(index) {
    this.look(index);
    this.send("look", this.at);
  }

  look(index) {
    const { moments } = this.trail;
    this.at = index !== null && index < moments.length - 1 ? index : null;
    this.root.toggleAttribute("data-past", this.at !== null);
    this.diagram.paint(this.trail.frame(this.at, this.data.present), this.data);
    this.timeline.show(moments, this.at, this.data.only);
  }
}
