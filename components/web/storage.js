// The browser's storage. A page that is framed by another site, as in a notebook, may be denied it.

function storage(name) {
  try {
    return window[name];
  } catch {
    const kept = new Map();
    return {
      getItem: (key) => kept.get(key) ?? null,
      setItem: (key, value) => kept.set(key, String(value)),
      removeItem: (key) => kept.delete(key),
    };
  }
}

export const forThisBrowser = storage("localStorage");
export const forThisTab = storage("sessionStorage");
