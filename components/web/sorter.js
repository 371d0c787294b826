// Reordering a list by its `.gs-grip` buttons: by dragging one, or with the arrow keys.

export class Sorter {
  /** `done` is given the rows' keys in their new order, or null if nothing moved. */
  constructor(root, done) {
    this.done = done;
    root.addEventListener("pointerdown", (event) => this.drag(event));
    root.addEventListener("keydown", (event) => this.nudge(event));
  }

  nudge(event) {
    const row = event.target.closest(".gs-grip")?.closest("li");
    const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!row || !way) return;
    event.preventDefault();
    if (shift(row, way)) this.done(keysOf(row));
  }

  drag(start) {
    const grip = start.target.closest(".gs-grip");
    if (!grip || start.button !== 0) return;
    const row = grip.closest("li");
    this.row = row;
    const before = keysOf(row).join();
    const held = start.clientY - row.getBoundingClientRect().top;
    const dragging = new AbortController();
    const { signal } = dragging;
    grip.setPointerCapture(start.pointerId);
    row.toggleAttribute("data-dragged", true);
    grip.addEventListener("pointermove", ({ clientY }) => follow(row, clientY - held), { signal });
    const drop = () => {
      dragging.abort();
      row.removeAttribute("data-dragged");
      row.style.translate = "";
      this.row = null;
      this.done(keysOf(row).join() === before ? null : keysOf(row));
    };
    grip.addEventListener("lostpointercapture", drop, { signal });
  }
}

/** Puts a row's top edge at `top`, and lets it pass the neighbours whose middles it has reached. */
function follow(row, top) {
  row.style.translate = "";
  const middle = (other) => other.getBoundingClientRect().top + other.offsetHeight / 2;
  while (row.previousElementSibling && top < middle(row.previousElementSibling)) shift(row, -1);
  const bottom = top + row.offsetHeight;
  while (row.nextElementSibling && bottom > middle(row.nextElementSibling)) shift(row, 1);
  row.style.translate = `0 ${top - row.getBoundingClientRect().top}px`;
}

/** It is the neighbour that moves, since a row that is moved loses the focus and the pointer. */
function shift(row, way) {
  const neighbour = way < 0 ? row.previousElementSibling : row.nextElementSibling;
  if (neighbour) row[way < 0 ? "after" : "before"](neighbour);
  return Boolean(neighbour);
}

function keysOf(row) {
  return [...row.parentElement.children].map(({ dataset }) => dataset.key);
}
