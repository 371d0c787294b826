// Milliseconds from a click on Step to the end of the first frame in which `selector` has changed.
async (selector) => {
  const read = () => {
    const element = document.querySelector(selector);
    return element?.dataset.node ?? element?.textContent;
  };
  const button = [...document.querySelectorAll("button")].find((b) => b.textContent === "Step");
  const before = read();
  const changed = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!read() || read() === before) return;
      observer.disconnect();
      resolve();
    });
    const everything = { subtree: true, childList: true, attributes: true, characterData: true };
    observer.observe(document.body, everything);
  });
  const start = performance.now();
  button.click();
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}
