// Milliseconds from a click on Step to the end of the first frame in which a selector's element has
// changed. A list of selectors gives a list of times. `{ selectors, name }` clicks another button.
async (given) => {
  const { selectors = given, name = "Step" } = given;
  const shown = async (selector) => {
    const read = () => {
      const element = document.querySelector(selector);
      return element?.dataset.node ?? element?.textContent;
    };
    const before = read();
    await new Promise((resolve, reject) => {
      setTimeout(() => reject(new Error(`${name} changed nothing in a minute.`)), 60_000);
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
  const button = [...document.querySelectorAll("button")].find((b) => b.textContent === name);
  const times = Array.isArray(selectors) ? Promise.all(selectors.map(shown)) : shown(selectors);
  const start = performance.now();
  button.click();
  return times;
};
