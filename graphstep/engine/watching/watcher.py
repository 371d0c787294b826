"""The watcher: records each graph that this process invokes, without changing how it runs."""

from __future__ import annotations

import asyncio
import atexit
import concurrent.futures
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from graphstep.common.blocking import may_block
from graphstep.common.secrets import scrubbed_logger
from graphstep.common.threads import fulfil_in_thread
from graphstep.compat import hooks, program_loop
from graphstep.compat.invocations import Invocation
from graphstep.compat.watching import Caller
from graphstep.engine.breakpoints import check_breakpoint
from graphstep.engine.debugger import Debugger
from graphstep.engine.event_loop import running_loop
from graphstep.engine.failures import summary
from graphstep.engine.run import Run
from graphstep.engine.watching.program_run import ProgramRun
from graphstep.engine.watching.program_runs import ProgramRuns
from graphstep.errors import GraphstepError, InputError, UnavailableError
from graphstep.storage.database import Database, default_path, is_url
from graphstep.storage.retention import KEPT_RUNS
from graphstep.storage.runs import Runs
from graphstep.views import Breakpoint, RunCard

WATCHED = "watched:"
"""What the name of a watched program's project begins with."""

_OPEN_SECONDS = 3.0
_SEARCH_SECONDS = 1.0
_WRITE_SECONDS = 0.25
_EXIT_SECONDS = 15.0

_log = scrubbed_logger("graphstep")
_inherited: list[ProgramRuns] = []
"""A forked process keeps these unused: closing its parent's connection could damage the file."""


class Watcher:
    """Records from its making until `close()`. Of several, the latest records.

    The program keeps its threads, event loop, checkpointer and store. A failure of the watcher
    is logged once, and the program goes on. Any thread may call anything.
    """

    _has_begun: bool

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        *,
        pause: bool = False,
        breakpoints: Sequence[Breakpoint | str] = (),
        project: str | None = None,
        origin: str | None = None,
        keep: int = KEPT_RUNS,
    ) -> None:
        if type(keep) is not int or keep < 1:
            raise InputError(f"`keep` must be a whole number of at least 1, not {keep!r}.")
        self.project = project or f"{WATCHED}{Path.cwd()}"
        self.pause = pause
        """Whether a new invocation waits before its first node."""
        self.is_attended = pause
        """Whether someone will let a program go on that has called `breakpoint()` in a node."""
        self.on_run: list[Callable[[str, str], None]] = []
        """Each is told a run's id and graph, on another thread, once a turn's start is stored."""
        self.before_first: Callable[[], None] = lambda: None
        """Called once in each process, on another thread, before its first invocation goes on."""
        self._breakpoints: dict[str | None, tuple[Breakpoint, ...]] = {}
        self.set_breakpoints(breakpoints)
        where = os.fspath(db or default_path())
        is_file = not is_url(where) and where != ":memory:"
        self._new_runs = partial(
            ProgramRuns,
            Path(where).expanduser().absolute() if is_file else where,
            self.project,
            origin,
            keep,
            self._report,
        )
        self._begin_process()
        self._closing = ExitStack()
        self._closing.enter_context(hooks.installed())
        program_loop.adopters.append(self)
        self._closing.callback(program_loop.adopters.remove, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def database(self) -> Database:
        """Reading it shows all that has been recorded so far."""
        return self._runs.database()

    def runs(self) -> tuple[RunCard, ...]:
        """The stored runs of this program's project, most recently used first."""
        return Runs(self.database).cards(self.project)

    def open(self, run_id: str) -> Run:
        """A recent run or a fork of one, with the program's live graph, config and context."""
        return self.debugger_of(run_id).open(run_id)

    def debugger_of(self, run_id: str) -> Debugger:
        """Raises `NotFoundError` for a run whose live objects this process no longer has."""
        return self._runs.holder_of(run_id)

    def graphs(self) -> dict[str, Debugger]:
        """For each name of a graph that was invoked lately, the debugger of its latest run."""
        return {each.resources.name: each for each in self._runs.recent()}

    def is_live(self, run_id: str) -> bool:
        """Whether the program is in mid-invocation on this run."""
        return any(each.run.id == run_id for each in self._runs.live())

    def waiting(self) -> list[str]:
        """The ids of the runs in which the program is held now."""
        return [each.run.id for each in self._runs.live() if (turn := each.turn) and turn.is_held]

    def set_breakpoints(self, points: Sequence[Breakpoint | str], graph: str | None = None) -> None:
        """Set them for later invocations, of all graphs or of one. A text is a node's name."""
        given = [points] if isinstance(points, str | Breakpoint) else points
        wanted = tuple(Breakpoint(node=each) if isinstance(each, str) else each for each in given)
        for point in wanted:
            check_breakpoint(point)
        self._breakpoints[graph] = wanted

    def release(self) -> None:
        """Let every invocation run to its end, and pause no later one."""
        self.pause = self.is_attended = False
        self._breakpoints = {}
        for each in self._runs.live():
            if turn := each.turn:
                turn.let_go()

    def flush(self) -> None:
        """Wait until all that has happened is stored, and `on_run` has been told of it."""
        if self._runs.wait_written(_EXIT_SECONDS):
            concurrent.futures.wait(list(self._announcements), _EXIT_SECONDS)

    def close(self) -> None:
        """Record no new invocation. Those under way are recorded to their ends."""
        self._closing.close()
        self.release()
        if self._announcements:
            self.flush()
        self._runs.close(_EXIT_SECONDS)

    # For the hooks

    def adopt(self, invocation: Invocation, take_over: Callable[[Caller], None]) -> None:
        found = None
        if work := self._preparation(invocation):
            concurrent.futures.wait([found := _on_another_thread(work)], self._patience())
        with may_block():
            self._begin(invocation, take_over, found)

    async def aadopt(self, invocation: Invocation, take_over: Callable[[Caller], None]) -> None:
        found = None
        if work := self._preparation(invocation):
            found, loop, done = (
                _on_another_thread(work),
                asyncio.get_running_loop(),
                asyncio.Event(),
            )

            def wake(_: object) -> None:
                with suppress(RuntimeError):  # The loop has been closed.
                    loop.call_soon_threadsafe(done.set)

            found.add_done_callback(wake)
            timer = loop.call_later(self._patience(), done.set)
            try:
                await done.wait()
            finally:
                timer.cancel()
        with may_block():
            self._begin(invocation, take_over, found)

    def ended(self) -> None:
        """A script that goes on to read its run should find it, as with a checkpointer."""
        if running_loop() is None:
            self._runs.wait_written(_WRITE_SECONDS)

    def _preparation(self, invocation: Invocation) -> Callable[[], ProgramRun | None] | None:
        """What must be done with the database first, if anything."""
        runs = self._runs
        if runs.is_stalled or (runs.is_open and invocation.goes_on_from is None):
            return None

        def prepare() -> ProgramRun | None:
            with self._first_lock:
                if not self._has_begun:
                    self._has_begun = True
                    self._tell(self.before_first)
                runs.database()
            return runs.earlier_run(invocation)

        return prepare

    def _patience(self) -> float:
        return _SEARCH_SECONDS if self._runs.is_open else _OPEN_SECONDS

    def _begin(
        self,
        invocation: Invocation,
        take_over: Callable[[Caller], None],
        found: concurrent.futures.Future[ProgramRun | None] | None,
    ) -> None:
        runs, turn = self._runs, None
        try:
            earlier = None
            if found and found.done():
                earlier = found.result()
            if not runs.is_open:
                runs.note_slow_opening()
                raise UnavailableError("The database took too long to open.")
            run = runs.take(invocation, earlier)
            name = run.resources.name
            points = (*self._breakpoints.get(None, ()), *self._breakpoints.get(name, ()))
            turn = run.begin_turn(invocation, pause=self.pause, breakpoints=points)
            turn.is_attended = self.is_attended
            turn.on_end = partial(runs.turn_ended, run)
            if self.on_run:
                turn.on_first_step = partial(self._announce, run.run.id, name)
            take_over(turn)
        except Exception as error:
            self._report(error)
            if turn:
                turn.crash(error)
                turn.end(None)

    def _announce(self, run_id: str, graph: str) -> None:
        def tell() -> None:
            if self._runs.wait_written(_EXIT_SECONDS):
                for callback in list(self.on_run):
                    self._tell(partial(callback, run_id, graph))

        self._announcements.add(told := _on_another_thread(tell))
        told.add_done_callback(self._announcements.discard)

    def _tell(self, callback: Callable[[], None]) -> None:
        try:
            callback()
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        is_ours = isinstance(error, GraphstepError)
        cause = str(error) if is_ours else summary(error)
        kind = type(error).__name__
        if kind not in self._reported:
            self._reported.add(kind)
            _log.warning(
                "graphstep could not record all of this program, which runs on as always. %s",
                cause,
                exc_info=None if is_ours else error,
            )

    def _begin_process(self) -> None:
        """A forked process must use neither its parent's connection nor its locks."""
        self._runs = self._new_runs()
        self._first_lock = threading.Lock()
        self._has_begun = False
        self._reported: set[str] = set()
        self._announcements: set[concurrent.futures.Future[Any]] = set()


def _on_another_thread(work: Callable[[], object]) -> concurrent.futures.Future[Any]:
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    fulfil_in_thread(future, work)
    return future


def _watchers() -> list[Watcher]:
    return [each for each in program_loop.adopters if isinstance(each, Watcher)]


def _release_all() -> None:
    for watcher in _watchers():
        watcher.release()
        watcher.flush()


def _close_all() -> None:
    for watcher in _watchers():
        watcher.close()


def _begin_anew() -> None:
    for watcher in _watchers():
        _inherited.append(watcher._runs)
        watcher._begin_process()


with suppress(RuntimeError):  # Python is already shutting down.
    hooks.before_threads_are_joined(_release_all)
atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_begin_anew)
