"""The README's recording: the running app, filmed frame by frame as a script works it."""

from __future__ import annotations

from PIL import Image, ImageDraw
from playwright.sync_api import Locator

from bench.app import open_graph
from bench.screenshot.debugger import WORKBENCH
from bench.screenshot.studio import MARGIN, Studio, with_a_palette

_GLIDE_FRAMES, _GLIDE_MS = 6, 50
_ARROW = ((0, 0), (0, 24), (6, 18), (10, 28), (14, 26), (10, 17), (18, 17))


def onion(studio: Studio) -> None:
    """Step into a tool call, through each layer and out again, and see why no retry comes."""
    open_graph(studio.new_page(720, scale=1), studio.gallery, "production_stack")
    studio.page.locator("[data-node=tools]").dispatch_event("click")
    studio.press("Start", until="step 1")
    studio.press("Continue", until="before tools")
    studio.press("Into", until="PII[email], going in")
    studio.narrow_the_diagram(0.33)
    film = _Film(studio)
    film.hold(1400)
    for place in ("ToolRetry, going in", "ToolError, going in", "before the tool"):
        film.press("Into", until=place, hold=1100)
    film.press("Into", until="ToolError, going out", hold=2800)
    film.press("Into", until="ToolRetry, going out", hold=4500)
    film.save()


class _Film:
    """A screenshot leaves out the pointer, so it is drawn where the mouse is."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._at = (560.0, 330.0)
        self._frames: list[tuple[Image.Image, int]] = []

    def hold(self, milliseconds: int) -> None:
        self._screen = self._studio.screen(WORKBENCH)
        self._add(milliseconds)

    def press(self, button: str, *, until: str, hold: int) -> None:
        self._glide(self._studio.button(button))
        self._studio.press(button, until=until)
        self.hold(hold)

    def save(self) -> None:
        pictures, durations = zip(*self._frames, strict=True)
        # With one palette for all, a frame holds only what has changed.
        width, height = pictures[0].size
        tops = range(0, height * len(pictures), height)
        strip = Image.new("RGB", (width, tops.stop))
        for top, picture in zip(tops, pictures, strict=True):
            strip.paste(picture, (0, top))
        strip = with_a_palette(strip)
        first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
        first.save(self._studio.file, save_all=True, append_images=rest, duration=durations, loop=0)

    def _glide(self, control: Locator) -> None:
        box, frame = control.bounding_box(), self._studio.page.locator(WORKBENCH).bounding_box()
        assert box
        assert frame
        goal = (
            box["x"] + box["width"] * 0.8 - frame["x"] + MARGIN,
            box["y"] + box["height"] * 0.7 - frame["y"] + MARGIN,
        )
        x, y = self._at
        for number in range(1, _GLIDE_FRAMES + 1) if goal != self._at else ():
            left = (1 - number / _GLIDE_FRAMES) ** 2
            self._at = (goal[0] + (x - goal[0]) * left, goal[1] + (y - goal[1]) * left)
            self._add(_GLIDE_MS if left else 250)

    def _add(self, milliseconds: int) -> None:
        picture, (x, y) = self._screen.copy(), self._at
        ImageDraw.Draw(picture).polygon([(x + a, y + b) for a, b in _ARROW], "black", "white")
        self._frames.append((picture, milliseconds))
