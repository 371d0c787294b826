// Milliseconds from a click on a switch to the end of the first frame with another set of nodes,
// and to the end of the first in which the whole lab has caught up.
async (toggle) => {
  const count = () => document.querySelectorAll(".gs-canvas [data-node]").length;
  const [before, start] = [count(), performance.now()];
  const isDrawn = () => count() && count() !== before;
  const time = async (isDone) => {
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!isDone()) return;
        observer.disconnect();
        resolve();
      });
      observer.observe(document.body, { childList: true, subtree: true, attributeFilter: ["data-waiting"] });
    });
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
  };
  const times = [time(isDrawn), time(() => isDrawn() && !document.querySelector("[data-waiting]"))];
  toggle.click();
  return Promise.all(times);
};
