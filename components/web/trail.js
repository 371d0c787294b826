// The moments of a run, and what had happened by any one of them. Moving costs only the distance.

export class Trail {
  constructor(run) {
    this.run = run;
    this.moments = [];
    this.applied = 0;
    this.visits = new Map();
    this.failures = new Map();
    this.edges = new Map();
  }

  /** Returns false if moments are missing before these. */
  extend(since, moments) {
    if (since > this.moments.length) return false;
    for (const moment of moments.slice(this.moments.length - since)) this.moments.push(moment);
    return true;
  }

  /** What the diagram shows at a snapshot, or with null in the present. */
  frame(at, present) {
    this.moveTo(at ?? this.moments.length - 1);
    const { visits, failures, edges } = this;
    const nothing = { waiting: [], running: [], asking: [], failed: [], steps: [] };
    const now = at === null ? present : { waiting: this.moments[at].next };
    const latest = this.moments[this.applied - 1]?.edges.map(edgeKey) ?? [];
    return { ...nothing, ...now, visits, failures, edges, latest, begun: this.applied > 0 };
  }

  moveTo(index) {
    while (this.applied <= index) this.count(this.moments[this.applied++], 1);
    while (this.applied > index + 1) this.count(this.moments[--this.applied], -1);
  }

  count({ steps, edges, dropped }, sign) {
    for (const [name, outcome, times] of steps) {
      if (completed(outcome)) add(this.visits, name, sign * times);
      if (failed(outcome)) add(this.failures, name, sign * times);
    }
    for (const edge of edges) add(this.edges, edgeKey(edge), sign);
    for (const edge of dropped) add(this.edges, edgeKey(edge), -sign);
  }
}

export const completed = (outcome) => outcome === "done" || outcome === "cached";
export const failed = (outcome) => outcome === "failed" || outcome === "handled";
export const edgeKey = (edge) => JSON.stringify(edge);

export function add(counts, key, amount) {
  const total = (counts.get(key) ?? 0) + amount;
  if (total) counts.set(key, total);
  else counts.delete(key);
}
