// The browser's half of components/room/follow.py: it keeps the page with the teacher's run.

import { polling, post } from "./polling.js";
import { benches } from "./workbench.js";

const POLL_MS = 500;
const SILENCE_MS = 2500;
// A request into a network that has gone may never end.
const GIVE_UP_MS = 8000;

let notice;
let silence;

const poll = polling("moved", async (page, rerunFor) => {
  if (document.hidden) return POLL_MS;
  silence ??= setTimeout(() => (notice.innerHTML = page().cutOff), SILENCE_MS);
  const now = await post(page().url, undefined, AbortSignal.timeout(GIVE_UP_MS));
  if (now) {
    silence = clearTimeout(silence);
    notice.replaceChildren();
    catchUp(page(), now, rerunFor);
  }
  return POLL_MS;
});

export function show(component) {
  const { parentElement } = component;
  if (notice?.parentElement !== parentElement) notice = parentElement.appendChild(document.createElement("div"));
  poll(component);
}

function catchUp(page, { run, pulse, moving }, rerunFor) {
  const bench = benches.get(page.bench);
  if (run !== page.run) rerunFor(run);
  else if (run && (moving || pulse !== bench?.data.pulse)) bench?.link.refresh();
}
