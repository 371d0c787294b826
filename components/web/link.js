// The browser's half of components/screen/link.py.

import { post, REPEAT_MS } from "./polling.js";

const FIRST_POLL_MS = 40;
const SLOWEST_POLL_MS = 400;
// A later reply is not worth keeping an event back for.
const FORESIGHT_MS = 300;
// A double click on these means one.
const ONCE = new Set(["start", "retry", "copy", "follow_up", "fork_at_model", "download_run", "fork_shown"]);

/** Resolves once the next frame is on the screen. */
export const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

export class Link {
  /** `holdings` tells what the browser already has, so that it is not sent again. */
  constructor(holdings) {
    this.holdings = holdings;
    this.client = Math.random().toString(36).slice(2);
    this.seq = 0;
    this.pending = [];
    this.delay = FIRST_POLL_MS;
  }

  send(action, value, typed) {
    if (!this.token || (ONCE.has(action) && this.awaits(action))) return;
    // Of the places that a drag passes through, only the latest matters.
    if (action === "look" && this.pending.at(-1)?.action === "look") this.pending.pop();
    this.pending.push({ seq: ++this.seq, action, value, typed });
    this.transmit();
  }

  /** Sending twice does no harm, so a log that gets no answer is sent again. */
  transmit() {
    clearTimeout(this.repeat);
    if (!this.pending.length || this.isHeld) return;
    this.repeat = setTimeout(() => this.transmit(), REPEAT_MS);
    const quick = this.pending.every(({ action }) => this.isDirect(action));
    if (!quick) this.setStateValue("log", this.log());
    else if (!this.posting) this.postLog();
  }

  /** Keeps events back until that work has ended. */
  holdFor(work) {
    this.isHeld = true;
    work.finally(() => {
      this.isHeld = false;
      this.transmit();
    });
  }

  isDirect(action) {
    return Boolean(this.direct?.actions.includes(action));
  }

  log() {
    const { token, client, pending: events } = this;
    return { token, client, events, ...this.holdings() };
  }

  /** The way round Streamlit: see direct.py. Events that come meanwhile go with the next post. */
  async postLog() {
    this.posting = true;
    const answered = await this.postHalf("stage");
    this.posting = false;
    if (!this.token) return;
    if (!answered) return this.setStateValue("log", this.log());
    this.transmit();
    if (this.wantsPanels) return;
    // The inspector follows once the diagram is on the screen.
    this.wantsPanels = true;
    await painted();
    this.wantsPanels = false;
    if (!(await this.postHalf("panels")) && this.token) this.setStateValue("log", this.log());
  }

  async postHalf(half) {
    const { url, show } = this.direct;
    const { token } = this;
    if (!token) return false;
    // Events that came meanwhile may be of a kind that this way refuses, and the panels need none.
    const log = half === "stage" ? this.log() : { ...this.log(), events: [] };
    const reply = await post(`${url}/${half}`, log);
    if (reply && token === this.token) show[half](reply);
    return reply !== null;
  }

  /** The parts that an event of the page round the workbench would change. */
  async foresee(event) {
    const log = { token: this.token, events: [], event };
    return (await post(`${this.direct.url}/foresee`, log, AbortSignal.timeout(FORESIGHT_MS))) ?? {};
  }

  /** The file that waits in the session. Of two requests for it, only the first gets it. */
  async fetchFile() {
    const body = JSON.stringify({ token: this.token, events: [] });
    const response = await fetch(`${this.direct.url}/file`, { method: "POST", body });
    return response.ok ? response.blob() : null;
  }

  close() {
    clearTimeout(this.timer);
    this.pending = [];
    this.token = null;
  }

  /** Gives the events that will never be carried out, since the screen that they were for has gone. */
  acknowledge({ token, client, ack }, setStateValue = this.setStateValue) {
    this.setStateValue = setStateValue;
    if (client === this.client) this.pending = this.pending.filter(({ seq }) => seq > ack);
    const lost = token === this.token ? [] : this.pending.splice(0);
    this.token = token;
    return lost;
  }

  awaits(action) {
    return this.pending.some((event) => event.action === action);
  }

  refresh() {
    if (!this.pending.length) this.send("refresh");
  }

  /** Asks again while the run is busy, less often the longer nothing changes. */
  follow({ busy, version }) {
    clearTimeout(this.timer);
    const changed = version !== this.version;
    this.delay = changed ? FIRST_POLL_MS : Math.min(this.delay * 1.5, SLOWEST_POLL_MS);
    this.version = version;
    if (busy) this.timer = setTimeout(() => this.refresh(), this.delay);
  }
}
