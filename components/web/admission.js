// An open tab that the app no longer lets in, as after `--new-codes`. Streamlit would blame CORS and
// ask for ever, so the tab is reloaded: the page that refuses it says how to get back in.

const CHECK_MS = 2000;
const DISCONNECTED = "[data-test-connection-state]:not([data-test-connection-state=CONNECTED])";

// Once is enough: the builder asks before it lets unsaved edits go, and the user may choose to stay.
let hasReloaded = false;

/** It asks for the page itself, so a reload never leads back here, whatever else is refused. */
export async function reloadIfRefused() {
  if (hasReloaded) return;
  const reply = await fetch(location.pathname, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if (reply?.status !== 403 || hasReloaded) return;
  hasReloaded = true;
  location.reload();
}

export function watchAdmission() {
  setTimeout(async () => {
    if (!document.hidden && document.querySelector(DISCONNECTED)) await reloadIfRefused();
    watchAdmission();
  }, CHECK_MS);
}
