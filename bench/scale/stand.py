"""The interfaces of one project on one database, and a stopwatch."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from playwright.sync_api import Page

from bench.app import SCREEN, Server, chromium, graphstep, open_graph
from bench.clicks import SUBJECTS, TIME_CLICK
from bench.subjects import sizes
from graphstep import Debugger
from graphstep.project.project import open_project
from graphstep.worker.api import Workspace
from graphstep.worker.client import connect

_Result = TypeVar("_Result")
_FILE = SUBJECTS / "sizes.py"
_STEP_AND_STATE = ["[data-status=paused]", "[data-part=panel]"]
CLICKS = 5


@dataclass
class Stand:
    folder: Path
    worker: Workspace
    app: Server
    page: Page
    _times: dict[tuple[str, str], float] = field(default_factory=dict)

    @property
    def database(self) -> Path:
        return self.folder / "runs.sqlite"

    def times_of(
        self, measure: Callable[[Stand, int], None], size: int
    ) -> dict[tuple[str, str], float]:
        """Milliseconds by interface and feature. It leaves no run behind."""
        self._times = {}
        measure(self, size)
        self.page.goto("about:blank")
        for card in self.worker.runs():
            self.worker.delete(card.id)
        return self._times

    def time(
        self, interface: str, feature: str, work: Callable[[], _Result], rounds: int = 1
    ) -> _Result:
        """Keep the median, and return the last result."""
        seconds = []
        for _ in range(rounds):
            began = time.perf_counter()
            result = work()
            seconds.append(time.perf_counter() - began)
        self._times[interface, feature] = statistics.median(seconds) * 1000
        return result

    def debugger(self, graph: str) -> Debugger:
        """Its runs are the project's, so that the worker and the app can open them."""
        project = open_project(str(_FILE)).key
        return Debugger(getattr(sizes, graph), self.database, name=graph, project=project)

    def target(self, graph: str) -> str:
        return f"{_FILE}:{graph}"

    def command(self, name: str, *arguments: object) -> str:
        """Time a command on the database, and return what it prints."""
        line = [sys.executable, "-m", "graphstep", name, *map(str, arguments)]
        variables = os.environ | {"GRAPHSTEP_DB": str(self.database)}
        run = partial(subprocess.run, line, capture_output=True, text=True, env=variables)
        done = self.time("CLI", name, run)
        if done.returncode:
            raise RuntimeError(f"`graphstep {name}` failed:\n{done.stdout[-999:]}{done.stderr}")
        return done.stdout

    def open_tab(self, title: str) -> None:
        """Time a click on one of the inspector's tabs."""
        tab = self.page.locator("[role=tab]").filter(has_text=title)
        if tab.get_attribute("aria-selected") != "true":
            given = {"selectors": "[data-part=panel]", "name": tab.text_content()}
            self._times["browser", f"the tab {title}"] = self.page.evaluate(TIME_CLICK, given)

    def visit(self, feature: str, address: str, selector: str) -> None:
        def load() -> None:
            self.page.goto(f"{self.app.url}/{address}", wait_until="commit")
            self.page.wait_for_selector(selector)

        self.time("browser", feature, load)

    def click_step(self) -> None:
        clicks = []
        for _ in range(CLICKS):
            self.page.wait_for_timeout(100)
            clicks.append(self.page.evaluate(TIME_CLICK, _STEP_AND_STATE))
        lit, filled = map(statistics.median, zip(*clicks, strict=True))
        self._times["browser", "Step to the lit node"] = lit
        self._times["browser", "Step to the filled inspector"] = filled


@contextmanager
def set_up() -> Iterator[Stand]:
    """With both workers and the page warm."""
    with TemporaryDirectory() as name, chromium() as browser:
        folder, page = Path(name), browser.new_page(viewport=SCREEN)
        page.set_default_timeout(60_000)
        with (
            graphstep(folder, _FILE) as app,
            closing(connect(open_project(str(_FILE)), folder / "runs.sqlite")) as worker,
        ):
            worker.graph("shipping")
            open_graph(page, app, "shipping")
            yield Stand(folder, worker, app, page)
