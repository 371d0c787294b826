// The workbench in the browser. Python sends two messages a rerun (see scene.py): the stage, then
// the panels. All HTML comes from its escaping templates.

import { listen } from "./controls.js";
import { Diagram } from "./diagram.js";
import { Link } from "./link.js";
import { morph } from "./morph.js";
import { mark } from "./svg.js";
import { Timeline } from "./timeline.js";
import { Trail } from "./trail.js";

let loading;
const benches = new Map();
const lastPanels = new Map();

export async function show({ data: [data], parentElement, setStateValue }) {
  const [skeleton] = await (loading ??= Promise.all([
    fetch(new URL("workbench.html", import.meta.url)).then((reply) => reply.text()),
    ...data.styles.map(loadStyles),
  ]));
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
  bench.showStage(data, setStateValue);
  // While this module loads, the two messages may change places.
  if (!bench.tab && lastPanels.has(data.key)) bench.showPanels(lastPanels.get(data.key));
  return () => bench.closed.abort();
}

function loadStyles(name) {
  const href = new URL(name, import.meta.url);
  const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
  document.head.append(link);
  return new Promise((resolve) => (link.onload = link.onerror = resolve));
}

class Workbench {
  constructor(parent, skeleton) {
    const root = Object.assign(document.createElement("div"), { className: "gs-workbench" });
    root.innerHTML = skeleton;
    parent.append(root);
    this.root = root;
    this.closed = new AbortController();
    this.digests = {};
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
    // Another tab may have moved the run meanwhile.
    window.addEventListener("focus", () => this.link.refresh(), { signal });
    signal.addEventListener("abort", () => this.link.close());
  }

  showStage(stage, setStateValue) {
    this.link.acknowledge(stage, setStateValue);
    this.link.follow(stage);
    this.stage = stage;
    this.root.style.setProperty("--gs-height", stage.height);
    mark(this.root, "data-layout", stage.layout);
    if (stage.run !== this.trail.run) this.trail = new Trail(stage.run);
    const whole = this.trail.extend(stage.since, stage.moments);
    this.patch(stage.parts);
    if (!whole) return this.link.refresh();
    // While a drag is on its way to Python, the browser knows better where the view is.
    this.look(this.link.awaits("look") ? this.at : stage.at);
  }

  showPanels({ tab, parts }) {
    const panel = this.part("panel");
    const newest = () => panel.querySelector("[data-newest]")?.dataset.newest;
    const [before, prompt] = [newest(), this.digests.prompt];
    if (tab !== this.tab) {
      panel.replaceChildren();
      this.part("input").hidden = tab !== "input";
      panel.hidden = tab === "input";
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
      if (name === "drawing") this.diagram.layOut(JSON.parse(body), this.stage);
      else morph(this.part(name), body);
      if (body.includes('role="alert"')) this.showAlert(name);
    }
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
    this.timeline.show(moments, this.at);
  }
}
