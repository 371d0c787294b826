// The browser's half of components/watching.py: it has the page rerun when watched programs change.

import { polling, post, REPEAT_MS } from "./polling.js";

const POLL_MS = 200;
const UNWATCHED_POLL_MS = 700;

export const show = polling("changed", async (page, rerunFor) => {
  const { url, run } = page();
  const mark = await post(`${url}?${new URLSearchParams({ run })}`);
  if (mark === null) return REPEAT_MS;
  if (run === page().run && mark !== page().shown) rerunFor(mark);
  return mark ? POLL_MS : UNWATCHED_POLL_MS;
});
