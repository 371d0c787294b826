// Milliseconds from a change of a box to the end of the first frame whose diagram has that node.
async (box, name) => {
  const canvas = document.querySelector(".gs-canvas");
  const shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!canvas.querySelector(`[data-node="${name}"]`)) return;
      observer.disconnect();
      resolve();
    });
    observer.observe(canvas, { childList: true });
  });
  const start = performance.now();
  box.value = name;
  box.dispatchEvent(new Event("change", { bubbles: true }));
  await shown;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
};
