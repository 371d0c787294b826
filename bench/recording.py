"""The README's recording: the running app, filmed frame by frame as a script works it."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw
from playwright.sync_api import Locator, Page

from bench.app import Server, open_graph, press

_GLIDE_FRAMES, _GLIDE_MS = 6, 50
_ARROW = ((0, 0), (0, 24), (6, 18), (10, 28), (14, 26), (10, 17), (18, 17))


def record(page: Page, app: Server, file: Path) -> None:
    """Step to an approval and give it. Then go back, fork, and refuse instead."""
    open_graph(page, app, "guarded_agent")
    film = _Film(page)
    film.hold(1200)
    film.press("Start", until="step 1")
    for number in (2, 3, 4):
        film.press("Step", until=f"step {number}", hold=700)
    film.press("Step", until="interrupted", hold=1800)
    film.press("Approve", until="paused")
    film.press("Continue", until="finished", hold=1800)
    for _ in range(8):
        film.press("Back", until="past", hold=250)
    film.hold(600)
    film.press("Fork here", until="past")
    film.press("Fork", until="before HumanInTheLoop")
    film.press("Step", until="interrupted")
    film.press("Reject", until="paused")
    film.press("Continue", until="finished", hold=3500)
    film.save(file)


class _Film:
    """A screenshot leaves out the pointer, so it is drawn where the mouse is."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._at = (620.0, 480.0)
        self._frames: list[tuple[Image.Image, int]] = []

    def hold(self, milliseconds: int) -> None:
        self._page.wait_for_timeout(600)  # for the inspector, which follows the diagram
        self._screen = Image.open(BytesIO(self._page.screenshot())).convert("RGB")
        self._add(milliseconds)

    def press(self, button: str, *, until: str, hold: int = 1000) -> None:
        self._glide(self._page.get_by_role("button", name=button, exact=True))
        press(self._page, button, until=until)
        self.hold(hold)

    def save(self, file: Path) -> None:
        pictures, durations = zip(*self._frames, strict=True)
        # With one palette for all, a frame holds only what has changed.
        sample = pictures[:: len(pictures) // 8]
        strip = Image.new("RGB", (sample[0].width, sample[0].height * len(sample)))
        for number, picture in enumerate(sample):
            strip.paste(picture, (0, number * picture.height))
        palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (
            each.quantize(palette=palette, dither=Image.Dither.NONE) for each in pictures
        )
        first.save(file, save_all=True, append_images=rest, duration=durations, loop=0)

    def _glide(self, control: Locator) -> None:
        box = control.bounding_box()
        assert box
        (x, y), goal = self._at, (box["x"] + box["width"] * 0.7, box["y"] + box["height"] * 0.7)
        for frame in range(1, _GLIDE_FRAMES + 1) if goal != self._at else ():
            left = (1 - frame / _GLIDE_FRAMES) ** 2
            self._at = (goal[0] + (x - goal[0]) * left, goal[1] + (y - goal[1]) * left)
            self._add(_GLIDE_MS if left else 250)

    def _add(self, milliseconds: int) -> None:
        picture, (x, y) = self._screen.copy(), self._at
        ImageDraw.Draw(picture).polygon([(x + a, y + b) for a, b in _ARROW], "black", "white")
        self._frames.append((picture, milliseconds))
