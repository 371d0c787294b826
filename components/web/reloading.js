// The browser's half of components/reloading.py: it has the page rerun when the project changes.

const POLL_MS = 150;
const REPEAT_MS = 3000;

let page;
let asked = { mark: null, at: 0 };

export function show({ data, setStateValue }) {
  const polling = page !== undefined;
  page = { ...data, rerun: () => setStateValue("saved", Date.now()) };
  if (!polling) poll();
}

async function poll() {
  const mark = await fetch(page.url, { method: "POST" })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  // A rerun may be dropped for a later click's, so it is asked for until the page has followed.
  const isDue = mark !== asked.mark || Date.now() - asked.at > REPEAT_MS;
  if (mark !== null && mark !== page.shown && isDue) {
    asked = { mark, at: Date.now() };
    page.rerun();
  }
  setTimeout(poll, mark === null ? REPEAT_MS : POLL_MS);
}
