"""The app and the browser tab in which a picture is taken."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from PIL import Image, ImageOps
from playwright.sync_api import Browser, Locator, Page, Position

from bench.app import ROOT, SCREEN, Server, open_graph, press

MARGIN = 10
_AT_REST_MS = 1000
# The files of an example are named as if the reader were in their folder.
_SHORTEN_PATHS = """folder => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(folder, "");
}"""

_App = TypeVar("_App", bound=Server)


class _AppInFolder(Server):
    def __init__(self, *words: str, folder: Path) -> None:
        super().__init__("-m", "graphstep", *words, folder=folder)
        self._directory = folder


class Studio:
    """One app runs at a time, and each picture has a browser with no memory of the others."""

    def __init__(self, browser: Browser, folder: Path) -> None:
        self._browser, self._folder = browser, folder
        self._serving, self._tabs = ExitStack(), ExitStack()
        self._gallery: Server | None = None

    def close(self) -> None:
        self._serving.close()

    @contextmanager
    def taking(self, file: Path) -> Iterator[None]:
        self.file = file
        with self._tabs:
            yield

    def new_page(self, height: int, *, scale: float = 1.5, dark: bool = False) -> Page:
        """Open a browser with cookies of its own, which the other methods then work."""
        self.page = self._browser.new_page(
            viewport={"width": SCREEN["width"], "height": height},
            device_scale_factor=scale,
            color_scheme="dark" if dark else "light",
        )
        self._tabs.callback(self.page.close)
        return self.page

    def new_folder(self, files: Mapping[str, str] = {}) -> Path:
        folder = self._newest_folder = Path(mkdtemp(dir=self._folder))
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    def serve(self, app: _App) -> _App:
        self._serving.close()
        self._gallery = None
        self._serving.enter_context(app)
        return app

    def command(self, command: str, *words: str, folder: Path) -> Server:
        """Run `graphstep open` or `graphstep exec` in a folder, which also has the database."""
        options = ("--port", "{port}", "--no-browser")
        return self.serve(_AppInFolder(command, *options, *words, folder=folder))

    @property
    def gallery(self) -> Server:
        if self._gallery is None:
            self._gallery = self.command("open", folder=self.new_folder())
        return self._gallery

    def visit(self, address: str, height: int) -> Page:
        self.new_page(height).goto(self.gallery.url + address)
        return self.page

    def debug(self, graph: str, height: int, *, dark: bool = False) -> Page:
        open_graph(self.new_page(height, dark=dark), self.gallery, graph)
        return self.page

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, button: str, *, until: str) -> None:
        press(self.page, button, until=until)

    def run_to_the_end(self) -> None:
        self.press("Start", until="step 1")
        self.press("Continue", until="finished")

    def tab(self, name: str) -> None:
        self.page.wait_for_timeout(_AT_REST_MS)  # Tabs move to and from More as a run goes on.
        tab = self.page.get_by_role("tab", name=name)
        if not tab.is_visible():
            self.button("More tabs").click()
        tab.or_(self.page.get_by_role("menuitem", name=name)).click()

    def narrow_the_diagram(self, share: float) -> None:
        """Drag the handle beside the inspector to that share of the workbench's width."""
        bench = self.page.locator(".gs-bench")
        box = bench.bounding_box()
        assert box
        place: Position = {"x": box["width"] * share, "y": box["height"] / 2}
        self.page.locator(".gs-split").drag_to(bench, target_position=place)

    def sees(self, text: str | re.Pattern[str]) -> None:
        self.page.get_by_text(text).filter(visible=True).first.wait_for()

    def screen(self, part: str | None = None) -> Image.Image:
        """The window or the element that a selector names, once the page has come to rest."""
        self.page.wait_for_timeout(_AT_REST_MS)
        self.page.evaluate(_SHORTEN_PATHS, f"{self._newest_folder}/")
        shown = self.page.locator(part or "body").inner_text()
        if paths := [str(each) for each in (self._folder, ROOT) if str(each) in shown]:
            raise RuntimeError(f"{self.file.name} would show the path {paths[0]}.")
        if part is None:
            return Image.open(BytesIO(self.page.screenshot())).convert("RGB")
        picture = Image.open(BytesIO(self.page.locator(part).screenshot())).convert("RGB")
        corner = picture.crop((0, 0, 1, 1)).tobytes()
        return ImageOps.expand(picture, MARGIN, fill=tuple(corner))

    def shoot(self, part: str | None = None) -> None:
        self.page.mouse.move(0, 0)
        with_a_palette(self.screen(part)).save(self.file, optimize=True)


def with_a_palette(picture: Image.Image) -> Image.Image:
    """The app's flat colours fit a palette, which takes a third of the bytes."""
    return picture.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
