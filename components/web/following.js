// The browser's half of components/room/follow.py: it keeps the page with the teacher's run.

import { polling, post } from "./polling.js";
import { benches } from "./workbench.js";

const POLL_MS = 500;

export const show = polling("moved", async (page, rerunFor) => {
  const now = document.hidden ? null : await post(page().url);
  if (now) catchUp(page(), now, rerunFor);
  return POLL_MS;
});

function catchUp(page, { run, pulse, moving }, rerunFor) {
  const bench = benches.get(page.bench);
  // A workbench drops a run that was hidden for a moment.
  const isLost = run && bench?.root.isConnected && bench.data.run !== run;
  if (run !== page.run || isLost) rerunFor(run);
  else if (run && (moving || pulse !== bench?.data.pulse)) bench?.link.refresh();
}
