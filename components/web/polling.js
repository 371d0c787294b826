// Asking the app's own routes, which answer without a rerun of the page.

import { reloadIfRefused } from "./admission.js";

/** How long a message to Python may go unanswered before it is sent again. */
export const REPEAT_MS = 3000;

/** A route's JSON reply, or null if there is none. */
export function post(url, body, signal) {
  return fetch(url, { method: "POST", body: JSON.stringify(body), signal })
    .then((response) => {
      if (response.status === 403) reloadIfRefused();
      return response.ok ? response.json() : null;
    })
    .catch(() => null);
}

/**
 * A component's `show`, which calls `look(page, rerunFor)` again and again while it is on the page.
 *
 * `page()` gives the data of the latest rerun. `look` returns the milliseconds until its next turn.
 * It calls `rerunFor(news)` for as long as the page is behind, since Streamlit may drop a rerun for a
 * later click's. `reports` is as in browser.py.
 */
export function polling(reports, look) {
  let latest;
  let asked = { news: null, at: 0 };

  function rerunFor(news) {
    if (news === asked.news && Date.now() - asked.at <= REPEAT_MS) return;
    asked = { news, at: Date.now() };
    latest.setStateValue(reports, Date.now());
  }

  async function poll() {
    if (latest.parentElement.isConnected) setTimeout(poll, await look(() => latest.data, rerunFor));
    else latest = undefined;
  }

  return (component) => {
    const isPolling = latest !== undefined;
    latest = component;
    if (!isPolling) poll();
  };
}
