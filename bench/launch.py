"""From starting the command to the first diagram, against the peer's first graph JSON."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import Browser, Page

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
        project = write_project(Path(name, "project"))
        rounds = [_round(browser, project) for _ in range(1 + _ROUNDS)]
    # In the first round, each compiles its modules.
    medians = {name: statistics.median(each[name] for each in rounds[1:]) for name in rounds[0]}
    print(f"Launch, median of {_ROUNDS} (target: a second launch's first diagram within 0.8×)")
    for name, seconds in medians.items():
        print(f"  {name:<56}{seconds:5.2f} s  {seconds / medians[_PEER]:.2f}×")


def _round(browser: Browser, project: Path) -> dict[str, float]:
    times = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for launch in ("First launch", "Second launch"):
            app = graphstep(folder, project)
            with _opened(browser, app, "/debugger?graph=guarded_agent") as (page, time_until):
                browsing = _chromium_time()
                times[f"{launch}: the first diagram"] = time_until("[data-node]")
                times[f"{launch}: the live diagram, with Start"] = time_until(".stApp [data-node]")
                for part, process in zip(("the app", "the worker"), app.processes(), strict=True):
                    times[f"{launch}:   processor time of {part}"] = _processor_time(process)
                times[f"{launch}:   processor time of Chromium"] = _chromium_time() - browsing
                page.wait_for_timeout(500)  # The page stores its diagram.
        bare = streamlit(SUBJECTS / "bare_button.py", folder)
        with _opened(browser, bare, "/") as (_, time_until):
            times["A bare Streamlit button, with no LangGraph"] = time_until(".stButton")
    peer, began = DevServer(project), time.perf_counter()
    with peer:
        peer.client()
        times[_PEER] = time.perf_counter() - began
    return times


@contextmanager
def _opened(
    browser: Browser, server: Server, path: str
) -> Iterator[tuple[Page, Callable[[str], float]]]:
    """A browser with empty caches, and the seconds from the launch until it shows something."""

    def time_until(selector: str) -> float:
        page.evaluate(_SHOWN, selector)
        return time.perf_counter() - began

    with closing(browser.new_page(viewport=SCREEN)) as page:
        page.wait_for_timeout(1000)  # A new window is busy for a while.
        began = time.perf_counter()
        with server:
            page.goto(server.url + path, wait_until="commit")
            yield page, time_until


def _chromium_time() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += _processor_time(process) if "chrom" in process.name() else 0
    return total


def _processor_time(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system
