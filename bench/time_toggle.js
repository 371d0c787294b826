// Milliseconds from a click on a switch to the end of the first frame with another set of nodes.
async (toggle) => {
  const count = () => document.querySelectorAll(".gs-canvas [data-node]").length;
  const before = count();
  const changed = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!count() || count() === before) return;
      observer.disconnect();
      resolve();
    });
    observer.observe(document.querySelector(".gs-canvas"), { childList: true });
  });
  const start = performance.now();
  toggle.click();
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
};
