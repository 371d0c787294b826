// Lights the ring that a run has just come to, as the diagram is lit: ahead of the inspector.

export class Onion {
  constructor(root) {
    this.root = root;
  }

  /** `ring` is `[layer, way]`, with no layer at the centre; or null outside layers. */
  follow(ring) {
    const moved = JSON.stringify(ring) !== this.last;
    this.last = JSON.stringify(ring);
    const onion = this.root.querySelector(".gs-walk:has([data-live]) .gs-onion");
    if (!moved || !ring || !onion) return;
    const [layer, way] = ring;
    const lit = onion.querySelector(layer ? `[data-layer="${CSS.escape(layer)}"]` : ".gs-core");
    onion.querySelector("[data-lit]")?.removeAttribute("data-lit");
    lit?.setAttribute("data-lit", way);
  }
}
