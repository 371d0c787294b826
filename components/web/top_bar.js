// The right end of the top bar lies over Streamlit's, whose links must leave it that much room.

export function keepRoomFor(bar) {
  const note = () => document.documentElement.style.setProperty("--gs-bar-width", `${bar.offsetWidth}px`);
  new ResizeObserver(note).observe(bar);
}
