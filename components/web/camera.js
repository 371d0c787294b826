// Pan and zoom. The view is the user's: it moves by itself only to keep the action in sight.

const LEAST_READABLE = 0.7;
const MOST_WHEN_FITTING = 1.3;
const MARGIN = 8;
const DRAG_PIXELS = 4;

export class Camera {
  constructor(viewport, canvas) {
    Object.assign(this, { viewport, canvas, x: 0, y: 0, scale: 1, moved: false });
    viewport.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    viewport.addEventListener("pointerdown", (event) => this.drag(event));
    new ResizeObserver(([{ contentRect }]) => this.resize(contentRect)).observe(viewport);
  }

  resize({ width, height }) {
    this.view = { width, height };
    if (this.picture && !this.moved) this.home();
  }

  show(picture) {
    this.picture = picture;
    this.view = { width: this.viewport.clientWidth, height: this.viewport.clientHeight };
    if (!this.moved) this.home();
  }

  /** As much of the graph as can be read, around the box that was last followed. */
  home() {
    this.fit(this.bound("--least-scale", LEAST_READABLE));
    if (this.target) this.reveal(this.target);
  }

  fit(least = 0) {
    const { view, picture } = this;
    const room = (side) => (view[side] - 2 * MARGIN) / picture[side];
    const most = this.bound("--most-scale", MOST_WHEN_FITTING);
    const scale = Math.max(least, Math.min(room("width"), room("height"), most));
    const y = Math.max(MARGIN, (view.height - picture.height * scale) / 2);
    this.moved = least === 0 && scale < LEAST_READABLE;
    this.place((view.width - picture.width * scale) / 2, y, scale);
  }

  /** Presenter view has its own. */
  bound(name, usual) {
    return Number(getComputedStyle(this.viewport).getPropertyValue(name)) || usual;
  }

  follow(box) {
    if (box && box !== this.target) this.reveal(box);
    this.target = box;
  }

  reveal(box) {
    const { scale, view, picture } = this;
    const along = (offset, start, side) => {
      const from = offset + start * scale;
      if (from >= 0 && from + box[side] * scale <= view[side]) return offset;
      const slack = view[side] - picture[side] * scale;
      if (slack >= 0) return slack / 2;
      const centred = (view[side] - Math.min(box[side] * scale, view[side] * 0.8)) / 2;
      return Math.max(slack - MARGIN, Math.min(MARGIN, centred - start * scale));
    };
    this.place(along(this.x, box.x, "width"), along(this.y, box.y, "height"), scale);
  }

  zoom(factor, x = this.view.width / 2, y = this.view.height / 2) {
    const scale = Math.min(4, Math.max(0.02, this.scale * factor));
    const ratio = scale / this.scale;
    this.moved = true;
    this.place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  wheel(event) {
    event.preventDefault();
    const { left, top } = this.viewport.getBoundingClientRect();
    const amount = Math.max(-100, Math.min(100, event.deltaY * (event.ctrlKey ? 5 : 1)));
    this.zoom(Math.exp(-amount / 600), event.clientX - left, event.clientY - top);
  }

  drag(down) {
    if (down.button !== 0) return;
    const { x, y } = this;
    const ended = new AbortController();
    const { signal } = ended;
    const move = ({ clientX, clientY }) => {
      const [dx, dy] = [clientX - down.clientX, clientY - down.clientY];
      if (Math.hypot(dx, dy) < DRAG_PIXELS) return;
      // Once captured, the click that ends a drag no longer lands on a node.
      this.viewport.setPointerCapture(down.pointerId);
      this.moved = true;
      this.place(x + dx, y + dy, this.scale);
    };
    window.addEventListener("pointermove", move, { signal });
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, () => ended.abort(), { signal });
    }
  }

  place(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.canvas.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
  }
}
