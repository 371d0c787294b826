// The browser's half of components/workbench/link.py.

const FIRST_POLL_MS = 40;
const SLOWEST_POLL_MS = 400;
const REPEAT_MS = 3000;
// A double click on these means one.
const ONCE = new Set(["start", "retry", "follow_up"]);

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
    if (!this.pending.length) return;
    const { token, client, pending: events } = this;
    this.setStateValue("log", { token, client, events, ...this.holdings() });
    this.repeat = setTimeout(() => this.transmit(), REPEAT_MS);
  }

  close() {
    clearTimeout(this.timer);
    this.pending = [];
    this.token = null;
  }

  acknowledge({ token, client, ack }, setStateValue) {
    this.setStateValue = setStateValue;
    if (token !== this.token) this.pending = [];
    else if (client === this.client) this.pending = this.pending.filter(({ seq }) => seq > ack);
    this.token = token;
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
