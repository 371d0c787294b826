"""Time travel on a run of 1,000 steps, each of which appends a message of 200 characters."""

from __future__ import annotations

import sqlite3
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import parse_qs, urlsplit

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from playwright.sync_api import Page

from bench.app import Server, chromium, graphstep, press
from bench.clicks import LIT, SUBJECTS, compare_clicks, started
from bench.subjects.rings import chatter
from graphstep.analysis.views import Edit
from graphstep.project.project import open_project
from graphstep.worker.api import Workspace
from graphstep.worker.client import connect
from graphstep.worker.travel.api import Travel

_STEPS = 1000
_ROUNDS = 5
_FRAME_MS = 1000 / 60
_TIME_SCRUB = (Path(__file__).parent / "time_scrub.js").read_text(encoding="utf-8")


def main() -> None:
    with TemporaryDirectory() as name:
        database = Path(name, "runs.sqlite")
        with chromium() as browser, graphstep(Path(name), SUBJECTS / "rings.py") as app:
            early, late = (started(browser, app, "chatter", "Hello") for _ in range(2))
            for step in range(2, 8):
                press(early, "Step", until=f"step {step}")
            press(late, "Continue", until="paused before node_4 · step 501")
            press(late, "Continue", until="paused before node_0 · step 1,001")
            run_id = parse_qs(urlsplit(late.url).query)["run"][0]
            compare_clicks({"from step 10": (early, LIT), "from step 1,004": (late, LIT)})
            _scrub(late)
            _travel(late)
            _memory(app)
        # Our database holds only the run's latest state in SqliteSaver's tables.
        whole = Path(name, "stock.sqlite")
        save = ["save", run_id, str(whole), "--stock", "--db", str(database)]
        subprocess.run([sys.executable, "-m", "graphstep", *save], check=True, capture_output=True)
        with SqliteSaver.from_conn_string(str(whole)) as saver:
            stock = chatter.copy({"checkpointer": saver})
            _forks(database, run_id, stock)
            _timeline(database, run_id, stock)


def _scrub(page: Page) -> None:
    print(f"A scrub move, until the diagram is laid out (target: under {_FRAME_MS:.1f} ms)")
    drags = {"by 3 snapshots": list(range(_STEPS - 1, 400, -3)), "end to end": [0, _STEPS - 1] * 50}
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_seconds() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))

    for name, places in drags.items():
        before = cpu_seconds()
        moves = page.evaluate(_TIME_SCRUB, places)
        cpu = (cpu_seconds() - before) * 1000 / len(places)
        assert all(moved for _, moved in moves[1:]), "the diagram did not follow"
        times = [ms for ms, _ in moves]
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"  {name:<16} median {statistics.median(times):.1f} ms, 95th percentile {slow:.1f}")
        print(f"  {'':<16} {cpu:.1f} ms of the page's CPU a move, with painting and the inspector")


def _travel(page: Page) -> None:
    """Edit, fork and compare at the far end, so that the memory figure includes them."""
    for button in ("Edit these messages", "Add a message at the end", "Show the difference"):
        page.get_by_role("button", name=button).click()
    press(page, "Fork with this edit", until="paused before")
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_role("region", name="States").wait_for()


def _memory(app: Server) -> None:
    server, *workers = (process.memory_info().rss / 1e6 for process in app.processes())
    print("Resident memory after that, an edit and a comparison (target: under 400 MB)")
    print(f"  app {server:.0f} MB + workers {' + '.join(f'{mb:.0f}' for mb in workers)} MB", end="")
    print(f" = {server + sum(workers):.0f} MB")


def _forks(database: Path, run_id: str, stock: Any) -> None:
    thread: RunnableConfig = {"configurable": {"thread_id": run_id}}
    with _worker(database) as workspace:
        travel, at = workspace.service(Travel), workspace.run(run_id).snapshots - 1
        messages = travel.editable(run_id, "messages", at).value
        # As the editor sends it.
        edited = [messages[0] | {"content": "Bye"}, *({"id": each["id"]} for each in messages[1:])]
        jobs: dict[str, Callable[[], object]] = {
            "get_state": lambda: stock.get_state(thread),
            "plain fork": lambda: travel.fork(run_id, Edit(at)),
            "one message edited": lambda: travel.fork(run_id, Edit(at, {"messages": edited})),
        }
        seconds, added = defaultdict(list), defaultdict(list)
        for _ in range(3 * _ROUNDS):
            for name, job in jobs.items():
                before = _used_bytes(database)
                seconds[name].append(_seconds(job))
                added[name].append(_used_bytes(database) - before)
    (state,) = stock.checkpointer.conn.execute(_STATE_BYTES).fetchone()
    read = statistics.median(seconds.pop("get_state"))
    print(f"A fork, against get_state ({read * 1000:.1f} ms, {state / 1e3:.0f} kB; target: 5×, 1×)")
    for name, times in seconds.items():
        took, grew = statistics.median(times), statistics.median(added[name])
        print(f"  {name:<20} {took * 1000:6.1f} ms {took / read:.1f}×, adds {grew / state:.2f}×")


def _timeline(database: Path, run_id: str, stock: Any) -> None:
    def cold() -> float:
        with _worker(database) as workspace:
            return _seconds(lambda: (workspace.run(run_id), workspace.timeline(run_id)))

    ours = statistics.median(cold() for _ in range(_ROUNDS))
    history: list[object] = []
    thread = {"configurable": {"thread_id": run_id}}
    theirs = _seconds(lambda: history.extend(stock.get_state_history(thread)))
    assert len(history) > _STEPS
    print("The timeline from a new worker, against get_state_history (target: 50× faster)")
    print(f"  {ours * 1000:.0f} ms against {theirs * 1000:,.0f} ms: {theirs / ours:.0f}×")


_USED_BYTES = (
    "SELECT (page_count - freelist_count) * page_size"
    " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_STATE_BYTES = "SELECT max(length(checkpoint)) FROM checkpoints"


def _used_bytes(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute(_USED_BYTES).fetchone()[0])


def _seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


@contextmanager
def _worker(database: Path) -> Iterator[Workspace]:
    """With the graph loaded, and no run."""
    with closing(connect(open_project(str(SUBJECTS / "rings.py")), database)) as workspace:
        workspace.graph("chatter")
        yield workspace
