"""A whole room on one server: stepping at once, following the teacher, and a long soak.

`python -m bench.workshop --help` has the options for a shorter run.
"""

from __future__ import annotations

import random
import sqlite3
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import psutil

from bench.app import Workshop
from bench.tab import Tab

_GRAPH = "guarded_agent"
_VISITORS, _PACE, _SECONDS = 40, 2.0, 300
_VISITS, _STEPS_A_VISIT, _AT_ONCE = 500, 20, 4
_PULSE = 0.5
_MOST_RATIO, _MOST_MB, _MOST_GROWTH = 5, 1500, 1.1
_PARTS = ("room", "follow", "soak")


class Learner:
    """Steps through the graph again and again, approving its tool, and checks each step."""

    def __init__(self, app: Workshop, *, direct: bool = True, teaches: bool = False) -> None:
        key = {"teacher": app.teachers_key} if teaches else {"code": app.code}
        self.tab = Tab(app, "debugger", direct=direct, graph=_GRAPH, **key)
        self.seconds: list[float] = []
        self.paths: dict[str, list[str]] = {}
        """What each run was last shown to have done."""
        self._teaches = teaches
        self._get_ready()

    def step(self) -> None:
        before = self.tab.path
        self.seconds.append(self.tab.click("step"))
        expected = len(before) + (self.tab.status != "interrupted")
        if len(self.tab.path) != expected or self.tab.path[: len(before)] != before:
            raise RuntimeError(f"One Step led from {before} to {self.tab.path}.")
        self._get_ready()

    def keep_pace(self, seconds: float, delay: float = 0.0) -> None:
        began = time.monotonic() + delay
        for number in range(int(seconds / _PACE)):
            time.sleep(max(0.0, began + number * _PACE - time.monotonic()))
            self.step()

    def _get_ready(self) -> None:
        tab = self.tab
        if tab.status == "interrupted":
            tab.approve()
        if tab.stage["run"]:
            self.paths[tab.stage["run"]] = tab.path
        if tab.status in ("ready", "finished"):
            tab.click("start")
            if self._teaches:
                tab.click("show_run", tab.stage["run"])


@dataclass(frozen=True)
class Use:
    """By the app and its worker together."""

    megabytes: float
    threads: int

    @classmethod
    def of(cls, app: Workshop) -> Use:
        processes = app.processes()
        memory = sum(process.memory_info().rss for process in processes)
        return cls(memory / 1e6, sum(process.num_threads() for process in processes))


def room(seconds: float, *, direct: bool) -> bool:
    print(f"{_VISITORS} visitors step through {_GRAPH} every {_PACE:.0f} s for {seconds:.0f} s")
    print(f"  Step goes through {'its own route, as in a browser' if direct else 'the websocket'}")
    with _served() as (app, folder), ThreadPoolExecutor(_VISITORS) as pool:
        lone = _warmed_up(Learner(app, direct=direct))
        lone.keep_pace(max(20, seconds / 10))
        lone.tab.close()
        learners = list(pool.map(lambda _: Learner(app, direct=direct), range(_VISITORS)))
        chance = random.Random(0)
        jobs = [pool.submit(each.keep_pace, seconds, chance.random() * _PACE) for each in learners]
        peak = max(use.megabytes for use in _watch(app, jobs))
        for each in learners:
            each.tab.close()
        errors = _errors(app, jobs) + _disagreements([lone, *learners], folder)
    times = [each for learner in learners for each in learner.seconds]
    ratio = _p95(times) / statistics.median(lone.seconds)
    print(f"  alone: {_spread(lone.seconds)}\n  together: {_spread(times)}")
    print(f"  p95 together is {ratio:.1f}x the median alone (target: at most {_MOST_RATIO}x)")
    print(f"  peak memory {peak:.0f} MB (target: under {_MOST_MB} MB)")
    return _is_clean(errors) and ratio <= _MOST_RATIO and peak < _MOST_MB


def follow(seconds: float) -> bool:
    print(f"The teacher steps for {seconds:.0f} s alone, and as long with {_VISITORS} followers")
    with _served() as (app, _), ThreadPoolExecutor(_VISITORS) as pool:
        teacher = _warmed_up(Learner(app, teaches=True))
        teacher.keep_pace(seconds)
        alone, teacher.seconds = teacher.seconds, []
        tabs = list(pool.map(lambda _: Tab(app, "follow", code=app.code), range(_VISITORS)))
        chance = random.Random(0)
        jobs = [pool.submit(_keep_up, tab, seconds + _PACE, chance.random()) for tab in tabs]
        teacher.keep_pace(seconds)
        errors = _errors(app, jobs)
        for tab in tabs:
            tab.keep_up()
            if (tab.stage["run"], tab.path) != (teacher.tab.stage["run"], teacher.tab.path):
                errors.append("A follower is not where the teacher is.")
            tab.close()
        teacher.tab.close()
    print(f"  alone: {_spread(alone)}\n  followed: {_spread(teacher.seconds)}")
    return _is_clean(errors)


def soak(visits: int) -> bool:
    print(f"{visits:,} visits by new visitors, {_AT_ONCE} at once, of {_STEPS_A_VISIT} steps each")

    def visit() -> Learner:
        learner = Learner(app)
        with closing(learner.tab):
            for _ in range(_STEPS_A_VISIT):
                learner.step()
        return learner

    peaks, errors = [], []
    with _served() as (app, folder), ThreadPoolExecutor(_AT_ONCE) as pool:
        for tenth in range(1, 11):
            jobs = [pool.submit(visit) for _ in range(visits // 10)]
            uses = list(_watch(app, jobs))
            peaks.append(Use(max(u.megabytes for u in uses), max(u.threads for u in uses)))
            done = [job.result() for job in jobs if not job.exception()]
            errors += _errors(app, jobs) + _disagreements(done, folder)
            use = f"{peaks[-1].megabytes:.0f} MB, {peaks[-1].threads} threads"
            print(f"  up to visit {tenth * len(jobs):,}: {use}", flush=True)
    middle, end = peaks[4:7], peaks[7:]
    memory = max(u.megabytes for u in end) / max(u.megabytes for u in middle)
    threads = max(u.threads for u in end) / max(u.threads for u in middle)
    print(
        f"  last three tenths over the three before: memory {memory:.2f}x, threads {threads:.2f}x"
    )
    print(f"  (target: at most {_MOST_GROWTH}x)")
    return _is_clean(errors) and max(memory, threads) <= _MOST_GROWTH


@contextmanager
def _served() -> Iterator[tuple[Workshop, Path]]:
    with TemporaryDirectory() as folder:
        app = Workshop(folder=Path(folder))
        with app:
            yield app, Path(folder)
    print(f"  load average {psutil.getloadavg()[0]:.1f}, on {psutil.cpu_count()} cores")


def _warmed_up(learner: Learner) -> Learner:
    for _ in range(_STEPS_A_VISIT):
        learner.step()
    learner.seconds.clear()
    return learner


def _keep_up(tab: Tab, seconds: float, delay: float) -> None:
    end = time.monotonic() + seconds
    time.sleep(delay)
    while time.monotonic() < end:
        tab.keep_up()
        time.sleep(_PULSE)


def _watch(app: Workshop, jobs: list[Future[Any]]) -> Iterator[Use]:
    while wait(jobs, timeout=1).not_done:
        yield Use.of(app)
    yield Use.of(app)


def _errors(app: Workshop, jobs: list[Future[Any]]) -> list[str]:
    errors = [repr(error) for job in jobs if (error := job.exception())]
    logged = app.printed.partition("Ctrl+C to quit.")[2].strip()
    return [*errors, f"The server logged: {logged[:2000]}"] if logged else errors


def _disagreements(learners: list[Learner], folder: Path) -> list[str]:
    """Every run must have gone the same way, and the database hold just the steps shown."""
    paths = {run: path for learner in learners for run, path in learner.paths.items()}
    whole = max(paths.values(), key=len, default=[])
    with closing(sqlite3.connect(folder / "runs.sqlite")) as database:
        stored = dict(database.execute("SELECT id, steps FROM graphstep_runs"))
    return [
        f"Run {run} was shown as {path}, and has {stored.get(run)} steps stored."
        for run, path in paths.items()
        if path != whole[: len(path)] or stored.get(run) != len(path)
    ]


def _is_clean(errors: list[str]) -> bool:
    print(f"  errors, and lost or repeated steps: {len(errors)}")
    for error in list(dict.fromkeys(errors))[:5]:
        print(f"    {error}")
    return not errors


def _p95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def _spread(seconds: list[float]) -> str:
    median, p95 = statistics.median(seconds) * 1000, _p95(seconds) * 1000
    return f"median {median:.0f} ms, p95 {p95:.0f} ms, in {len(seconds):,} steps"


def main(
    parts: tuple[str, ...] = _PARTS,
    seconds: int = _SECONDS,
    visits: int = _VISITS,
    websocket: bool = False,
) -> bool:
    """Whether every target was met."""
    measures = {
        "room": lambda: room(seconds, direct=not websocket),
        "follow": lambda: follow(max(10, seconds / 5)),
        "soak": lambda: soak(visits),
    }
    met = [measures[part]() for part in parts]
    return all(met)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--seconds", type=click.IntRange(4, 3600), default=_SECONDS, show_default=True)
@click.option("--visits", type=click.IntRange(100, 10_000), default=_VISITS, show_default=True)
@click.option("--websocket", is_flag=True, help="Send the room's steps through Streamlit too.")
def _command(parts: tuple[str, ...], seconds: int, visits: int, websocket: bool) -> None:
    """Measure a workshop on this machine, and exit with 1 if it misses a target."""
    raise SystemExit(not main(parts or _PARTS, seconds, visits, websocket))


if __name__ == "__main__":
    _command()
