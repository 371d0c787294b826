"""graphstep beside `langgraph dev`, on the same graphs in one run.

The peer's figures are of its back end alone, through its SDK. Ours include the browser
where a row says so. `launch` times starting up.
"""

from __future__ import annotations

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from playwright.sync_api import Browser

from bench.app import SCREEN, Server, chromium, graphstep, press, streamlit
from bench.clicks import LIT, SUBJECTS, started, time_click
from bench.dev_server import DevServer, write_project
from graphs.guarded_agent import graph as guarded_agent
from graphstep import Debugger
from graphstep.analysis.views import Edit
from graphstep.project.project import gallery, open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel

_STEPS = 1000
_HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def main() -> None:
    print(f"{'':44}{'graphstep':>12}{'peer':>12}{'ratio':>9}  target")
    with TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        project = write_project(folder / "project")
        with DevServer(project) as peer:
            _steps(browser, folder, project, peer.client())
        _long_run(browser, folder, project)
    _commands()


def _row(name: str, ours: float, theirs: float, target: str, unit: str = "ms") -> None:
    print(f"{name:44}{ours:9,.1f} {unit}{theirs:9,.1f} {unit}{ours / theirs:9.3f}  {target}")


def _ms(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return (time.perf_counter() - began) * 1000


def _in_turn(rounds: int, *jobs: Callable[[], object]) -> list[float]:
    times = [[_ms(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def _steps(browser: Browser, folder: Path, project: Path, peer: Any) -> None:
    def paused(graph: str, input: object) -> Callable[[], object]:
        thread = peer.threads.create()["thread_id"]
        peer.runs.wait(thread, graph, input=input, interrupt_before="*")
        return lambda: peer.runs.wait(thread, graph, input=None, interrupt_before="*")

    with graphstep(folder, project) as app, streamlit(SUBJECTS / "bare_button.py", folder) as bare:
        page, button = started(browser, app, "ring_8"), browser.new_page(viewport=SCREEN)
        button.goto(bare.url)
        button.get_by_role("button", name="Step").wait_for()
        their_step = paused("ring_8", {"n": 0})
        rounds = [
            (time_click(page, LIT), time_click(button, "[data-testid=stText]"), _ms(their_step))
            for _ in range(23)
        ]
        page.close(), button.close()  # type: ignore[func-returns-value]
    clicks, buttons, theirs = zip(*rounds[3:], strict=True)
    click, slow = statistics.median(clicks), statistics.quantiles(clicks, n=20)[-1]
    _row("Click on Step to lit node (browser)", click, statistics.median(theirs), "0.1")
    _row("  against a bare button", click, statistics.median(buttons), "2")
    _row("  its 95th percentile, against that button", slow, statistics.median(buttons), "4")
    example = gallery().card("guarded_agent").examples[0].input
    pairs = []
    with Debugger(guarded_agent, folder / "python.sqlite") as debugger:
        for _ in range(4):
            run, their_step = debugger.start(example), paused("guarded_agent", example)
            pairs += [(_ms(run.step), _ms(their_step)) for _ in range(3)]
    ours, peers = map(statistics.median, zip(*pairs, strict=True))
    _row("One step of guarded_agent (Python)", ours, peers, "0.01")


def _long_run(browser: Browser, folder: Path, project: Path) -> None:
    with graphstep(folder, project) as app, _peak(app) as our_memory:
        page = started(browser, app, "chatter", "Hello")
        for step in ("501", "1,001"):
            press(page, "Continue", until=f"step {step}")
        page.close()
    with (
        DevServer(project) as server,
        closing(connect(open_project(project), folder / "long.sqlite")) as workspace,
    ):
        peer, run = server.client(), workspace.start("chatter", _HELLO).card.id
        thread = peer.threads.create()["thread_id"]

        def ours() -> None:
            for _ in range(2):  # Continue pauses by itself after 500 nodes.
                workspace.command(run, Command("continue"), wait=600)

        def theirs() -> None:
            config = {"recursion_limit": _STEPS}
            peer.runs.wait(thread, "chatter", input=_HELLO, config=config, raise_error=False)

        history: list[Any] = []
        with _peak(server) as their_memory:
            _row(f"Continue over {_STEPS:,} steps", _ms(ours), _ms(theirs), "0.25")
            timeline = _ms(lambda: workspace.timeline(run))
            listing = _ms(lambda: history.extend(peer.threads.get_history(thread, limit=_STEPS)))
        assert workspace.run(run).card.steps == _STEPS <= len(history)
        _row("Its timeline", timeline, listing, "0.02")
        # A state that neither side has just read, from the middle of the run.
        indexes, places = iter(range(450, 550)), iter(history[450:550])
        travel = workspace.service(Travel)
        state, their_state, fork, their_fork = _in_turn(
            9,
            lambda: workspace.state(run, next(indexes)),
            lambda: peer.threads.get_state(thread, checkpoint=next(places)["checkpoint"]),
            lambda: travel.fork(run, Edit(next(indexes))),
            lambda: peer.threads.update_state(thread, None, checkpoint=next(places)["checkpoint"]),
        )
    _row("One old state", state, their_state, "1")
    _row("A fork", fork, their_fork, "1")
    _row("Peak memory, timeline open (browser)", our_memory[0], their_memory[0], "0.5", "MB")


@contextmanager
def _peak(server: Server) -> Iterator[list[float]]:
    """The most resident memory that a server and its children hold meanwhile, in MB."""
    peak, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                now = sum(process.memory_info().rss for process in server.processes()) / 1e6
                peak[0] = max(peak[0], now)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def _commands() -> None:
    def python(*arguments: str) -> Callable[[], object]:
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    bare, helping, listing = _in_turn(
        9,
        python("-c", "import click"),
        python("-m", "graphstep", "--help"),
        python("-m", "graphstep", "list"),
    )
    _row("--help, against Python with click", helping, bare, "5")
    _row("list, against the same", listing, bare, "5")
