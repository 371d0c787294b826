// The browser's half of components/room/follow.py: it keeps the page with the teacher's run.

import { benches } from "./workbench.js";

const POLL_MS = 500;
const REPEAT_MS = 3000;

let page;
let asked = { run: null, at: 0 };

export function show({ data, parentElement, setStateValue }) {
  const polling = page !== undefined;
  page = { ...data, element: parentElement, rerun: () => setStateValue("moved", Date.now()) };
  if (!polling) poll();
}

async function poll() {
  if (!page.element.isConnected) return (page = undefined);
  if (!document.hidden) {
    const now = await fetch(page.url, { method: "POST" })
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    if (now) catchUp(now);
  }
  setTimeout(poll, POLL_MS);
}

function catchUp({ run, pulse, moving }) {
  const bench = benches.get(page.bench);
  // A workbench drops a run that was hidden for a moment.
  const isLost = run && bench?.root.isConnected && bench.data.run !== run;
  if (run === page.run && !isLost) {
    if (run && (moving || pulse !== bench?.data.pulse)) bench?.link.refresh();
  } else if (run !== asked.run || Date.now() - asked.at > REPEAT_MS) {
    asked = { run, at: Date.now() };
    page.rerun();
  }
}
