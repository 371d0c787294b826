// The workbench in the browser. Python sends two messages a rerun (see scene.py): the stage, then
// the panels. All HTML comes from its escaping templates.

import { listen } from "./controls.js";
import { Diagram } from "./diagram.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { download, mark } from "./svg.js";
import { fitTabs } from "./tabs.js";
import { Timeline } from "./timeline.js";
import { Trail } from "./trail.js";

const loading = fetch(new URL("workbench.html", import.meta.url)).then((reply) => reply.text());
export const benches = new Map();
const lastPanels = new Map();

export async function show({ data, parentElement, setStateValue }) {
  const skeleton = await loading;
  let bench = benches.get(data.key);
  if ("tab" in data) {
    lastPanels.set(data.key, data);
    return bench?.showPanels(data);
  }
  if (bench?.root.parentElement !== parentElement) {
    bench?.closed.abort();
    bench = new Workbench(parentElement, skeleton);
    benches.set(data.key, bench);
  }
  bench.frame(data, setStateValue);
  bench.showStage(data);
  // While this module loads, the two messages may change places.
  if (!bench.tab && lastPanels.has(data.key)) bench.showPanels(lastPanels.get(data.key));
  // Streamlit also cleans up after a call that a rerun has overtaken, while the page stays.
  return () => bench.root.isConnected || bench.closed.abort();
}

class Workbench {
  constructor(parent, skeleton) {
    const root = Object.assign(document.createElement("div"), { className: "gs-workbench" });
    root.innerHTML = skeleton;
    parent.append(root);
    this.root = root;
    this.closed = new AbortController();
    this.digests = {};
    this.shown = {};
    this.trail = new Trail("");
    this.link = new Link(() => ({
      run: this.trail.run,
      moments: this.trail.moments.length,
      parts: this.digests,
    }));
    const { signal } = this.closed;
    const send = (...event) => this.link.send(...event);
    this.diagram = new Diagram(root, send);
    this.timeline = new Timeline(root.querySelector(".gs-timeline"), (at) => this.scrub(at));
    listen(root, send, signal);
    this.focused = new WeakSet();
    new ResizeObserver(() => fitTabs(this.part("tabs"))).observe(this.part("tabs"));
    document.fonts.ready.then(() => fitTabs(this.part("tabs")));
    // Another tab may have moved the run meanwhile.
    window.addEventListener("focus", () => this.link.refresh(), { signal });
    signal.addEventListener("abort", () => this.link.close());
  }

  /** What only comes through Streamlit. */
  frame({ height, layout, direct }, setStateValue) {
    this.root.style.setProperty("--gs-height", height);
    mark(this.root, "data-layout", layout);
    this.link.setStateValue = setStateValue;
    const show = { stage: (each) => this.showStage(each), panels: (each) => this.showPanels(each) };
    this.link.direct = { ...direct, show };
  }

  /** Whether a later reply has already been shown, having come the other way. */
  overtaken(half, { token, serial }) {
    const shown = this.shown[half];
    if (shown?.token === token && shown.serial > serial) return true;
    this.shown[half] = { token, serial };
    return false;
  }

  showStage(stage) {
    if (this.overtaken("stage", stage)) return;
    this.link.acknowledge(stage);
    this.link.follow(stage);
    this.stage = stage;
    if (stage.run !== this.trail.run) this.trail = new Trail(stage.run);
    const whole = this.trail.extend(stage.since, stage.moments);
    this.patch(stage.parts);
    if (stage.download) this.save(stage.download);
    if (!whole) return this.link.refresh();
    // While a drag is on its way to Python, the browser knows better where the view is.
    this.look(this.link.awaits("look") ? this.at : stage.at);
  }

  showPanels(panels) {
    if (this.overtaken("panels", panels)) return;
    const { tab, parts } = panels;
    const panel = this.part("panel");
    const newest = () => panel.querySelector("[data-newest]")?.dataset.newest;
    const [before, prompt] = [newest(), this.digests.prompt];
    if (tab !== this.tab) {
      panel.replaceChildren();
      const inView = this.root.querySelector(`[role=tabpanel][data-part="${CSS.escape(tab)}"]`) ?? panel;
      for (const each of this.root.querySelectorAll("[role=tabpanel]")) each.hidden = each !== inView;
      delete this.digests.panel;
    }
    this.patch(parts);
    const grew = tab !== this.tab || newest() !== before || prompt !== this.digests.prompt;
    if (newest() && grew) requestAnimationFrame(() => (panel.scrollTop = panel.scrollHeight));
    this.tab = tab;
  }

  patch(parts) {
    for (const [name, { digest, body }] of Object.entries(parts)) {
      if (digest === this.digests[name]) continue;
      if (body === undefined) {
        this.link.refresh();
        continue;
      }
      this.digests[name] = digest;
      if (name === "drawing") this.diagram.layOut(JSON.parse(body)[0], this.stage);
      else morph(this.part(name), body);
      if (name === "tabs") fitTabs(this.part(name));
      if (name === "forks") this.timeline.showBranch();
      if (body.includes("data-focus")) this.focusNew(name);
      if (body.includes('role="alert"')) this.showAlert(name);
    }
  }

  /** An element with `data-focus` gets the focus once, when it appears. */
  focusNew(name) {
    const wanting = [...(this.part(name)?.querySelectorAll("[data-focus]") ?? [])];
    wanting.find((each) => !this.focused.has(each))?.focus();
    for (const each of wanting) this.focused.add(each);
  }

  async save(name) {
    const file = await this.link.fetchFile();
    if (file) download(name, "application/octet-stream", file);
  }

  showAlert(name) {
    const alert = this.part(name)?.querySelector("[role=alert]");
    alert?.scrollIntoView({ block: "nearest" });
  }

  part(name) {
    return this.root.querySelector(`[data-part=${name}]`);
  }

  scrub(index) {
    this.look(index);
    this.link.send("look", this.at);
  }

  look(index) {
    const { moments } = this.trail;
    this.at = index !== null && index < moments.length - 1 ? index : null;
    this.root.toggleAttribute("data-past", this.at !== null);
    this.diagram.paint(this.trail.frame(this.at, this.stage.present), this.stage);
    this.timeline.show(moments, this.at, this.stage.longest);
  }
}
