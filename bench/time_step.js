// Milliseconds from a click on Step to the frame that shows the step, and to the one that shows
// its state in the inspector.
async () => {
  const status = () => document.querySelector("[data-status=paused]")?.textContent;
  const panel = () => document.querySelector("[data-part=panel]").textContent;
  const shown = async (read) => {
    const before = read();
    await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error("Step changed nothing in a minute.")), 60_000);
      const observer = new MutationObserver(() => {
        if (!read() || read() === before) return;
        observer.disconnect();
        resolve();
      });
      const everything = { subtree: true, childList: true, attributes: true, characterData: true };
      observer.observe(document.body, everything);
    });
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
  };
  const both = Promise.all([shown(status), shown(panel)]);
  const start = performance.now();
  [...document.querySelectorAll("button")].find((b) => b.textContent === "Step").click();
  return both;
}
