// Drags the timeline through `places`, one a frame. For each move: the milliseconds until the
// diagram is restyled and laid out, and whether another node was lit by then.
async (places) => {
  const slider = document.querySelector(".gs-track input");
  const lit = () => document.querySelector("[aria-current=step]");
  const moves = [];
  for (const place of places) {
    await new Promise(requestAnimationFrame);
    const before = lit();
    const start = performance.now();
    slider.value = place;
    slider.dispatchEvent(new Event("input"));
    lit().getBoundingClientRect();
    moves.push([performance.now() - start, lit() !== before]);
  }
  return moves;
};
