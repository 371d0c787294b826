"""From starting the command to the first diagram, against the peer's first graph JSON."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import Browser

from bench.app import SCREEN, Server, chromium, graphstep, streamlit
from bench.clicks import SUBJECTS
from bench.dev_server import DevServer, write_project

_ROUNDS = 5
_PEER = "The peer's first graph JSON"
# Playwright's own waiting looks only twice a second. This resolves once the frame is drawn.
_SHOWN = """selector => new Promise((resolve) => {
  const drawn = () => requestAnimationFrame(() => setTimeout(resolve));
  const look = () => document.querySelector(selector) && drawn();
  new MutationObserver(look).observe(document, { subtree: true, childList: true });
  look();
})"""


def main() -> None:
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        project = write_project(folder / "project")
        rounds = [_round(browser, folder, project) for _ in range(1 + _ROUNDS)]
    # In the first round, each compiles its modules.
    medians = {name: statistics.median(each[name] for each in rounds[1:]) for name in rounds[0]}
    print(f"Launch, median of {_ROUNDS} (target: graphstep no later than the peer)")
    for name, seconds in medians.items():
        print(f"  {name:<56}{seconds:5.2f} s  {seconds / medians[_PEER]:.2f}×")


def _round(browser: Browser, folder: Path, project: Path) -> dict[str, float]:
    times = {}
    app, bare = graphstep(folder, project), streamlit(SUBJECTS / "bare_button.py", folder)
    with _opened(browser, app, "/debugger?graph=guarded_agent", "[data-node]") as (clock, browsing):
        times["graphstep's first diagram (browser)"] = clock
        for name, process in zip(("the app", "the worker"), app.processes(), strict=True):
            times[f"  processor time of {name}"] = _processor_time(process)
        times["  processor time of Chromium"] = browsing
    with _opened(browser, bare, "/", "[data-testid=stButton]") as (clock, _):
        times["A bare Streamlit button, with no LangGraph (browser)"] = clock
    peer, began = DevServer(project), time.perf_counter()
    with peer:
        peer.client()
        times[_PEER] = time.perf_counter() - began
    return times


@contextmanager
def _opened(
    browser: Browser, server: Server, path: str, selector: str
) -> Iterator[tuple[float, float]]:
    """The seconds until a browser with empty caches shows something, and its processor time."""
    with closing(browser.new_page(viewport=SCREEN)) as page:
        page.wait_for_timeout(1000)  # A new window is busy for a while.
        before, began = _chromium_time(), time.perf_counter()
        with server:
            page.goto(server.url + path, wait_until="commit")
            page.evaluate(_SHOWN, selector)
            yield time.perf_counter() - began, _chromium_time() - before


def _chromium_time() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += _processor_time(process) if "chrom" in process.name() else 0
    return total


def _processor_time(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
