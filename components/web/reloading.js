// The browser's half of components/reloading.py: it has the page rerun when the project changes.

import { polling, post, REPEAT_MS } from "./polling.js";

const POLL_MS = 150;

export const show = polling("saved", async (page, rerunFor) => {
  const mark = await post(page().url);
  if (mark === null) return REPEAT_MS;
  if (mark !== page().shown) rerunFor(mark);
  return POLL_MS;
});
