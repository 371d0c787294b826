const loading = new Map();

/** Resolves once a stylesheet of this folder applies. Each is loaded once. */
export function loadStyles(name) {
  if (!loading.has(name)) {
    const href = new URL(name, import.meta.url);
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    loading.set(name, new Promise((resolve) => (link.onload = link.onerror = resolve)));
    document.head.append(link);
  }
  return loading.get(name);
}
