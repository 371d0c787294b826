"""The app's side of watched programs: taking their connections, and telling them where to pause."""

from __future__ import annotations

import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing import AuthenticationError, connection
from pathlib import Path
from typing import Any

from graphstep.errors import GraphstepError, WorkerError
from graphstep.views import Breakpoint
from graphstep.worker.freezing import Pulse
from graphstep.worker.programs import meeting
from graphstep.worker.programs.api import Activity, Claim, Pausing, Program
from graphstep.worker.programs.meeting import App, Greeting, VersionMismatch
from graphstep.worker.services import Call
from graphstep.worker.transport import Caller, Ended

_BRIEF_SECONDS = 1.5
_SILENT_SECONDS = 5.0
_BACKLOG = 128


class Process(Caller):
    """One attached process of a watched program."""

    def __init__(self, greeting: Greeting) -> None:
        super().__init__(self._hear_leaving)
        self.greeting = greeting
        self.pulse = Pulse(self)

    def _hear_leaving(self, _news: object) -> None:
        self.ask_to_quit()

    def call(self, call: Call) -> Any:
        """Wait for as long as a call takes, unless the process falls silent. May raise `Ended`."""
        reply = self.request(call)
        while not futures.wait([reply], _BRIEF_SECONDS).done:
            self.pulse.ping()
            if self.pulse.silence() > _SILENT_SECONDS:
                raise WorkerError(
                    f"The program `{self.greeting.command}` does not answer. It may be suspended,"
                    " or in a long computation that lets nothing else in its process run."
                )
        return reply.result()


class Programs:
    """The attached processes, and where they pause. Any thread may use it."""

    def __init__(self) -> None:
        self.is_listening = False
        self.refusal = ""
        """Why the latest program that came was turned away, if it was."""
        self.changes = 0
        """A count of the processes that have come or gone, and of changes to where they pause."""
        self._lock = threading.RLock()
        self._processes: list[Process] = []
        self._of_launch: dict[str, Pausing] = {}
        self._of_graph: dict[str, dict[str, tuple[Breakpoint, ...]]] = {}
        """The breakpoints that were set on the page, by project and then by the graph's name."""
        self._used = time.monotonic()

    @contextmanager
    def listening(self, db: str | Path, url: str) -> Iterator[None]:
        """Let the programs of this account that record into `db` attach, for a block."""
        key = secrets.token_hex(32)
        with connection.Listener(backlog=_BACKLOG) as listener:
            file = meeting.post(App(str(listener.address), key, url), db)
            self.is_listening = True
            _thread(self._accept, listener, key)
            try:
                yield
            finally:
                self.is_listening = False
                file.unlink(missing_ok=True)
                with self._lock:
                    self._of_graph.clear()
                    self.refusal = ""
                    for process in self._processes:
                        process.ask_to_quit()

    def processes(self, project: str | None = None) -> list[Process]:
        """The processes that record, the earliest first; with `project`, under that key."""
        with self._lock:
            recording = [each for each in self._processes if each.greeting.project]
        return [each for each in recording if project in (None, each.greeting.project)]

    def holder(self, project: str, graph_id: str, run_id: str) -> Process | None:
        """The process that can best serve a run or a graph, if any has its live objects."""
        claims = _ask(self.processes(project), Call.to(Program.claim, graph_id, run_id))
        best = max(reversed(claims), key=claims.__getitem__, default=None)
        return best if best and claims[best] > Claim.NONE else None

    def activity(self, run_id: str) -> Activity:
        """What all processes are doing. A page asks this for as long as it is open."""
        self._used = time.monotonic()
        each = _ask(self.processes(), Call.to(Program.activity, run_id)).values()
        waiting = sorted((card for one in each for card in one.waiting), key=lambda c: c.created)
        turns, graphs = sum(one.turns for one in each), sum(one.graphs for one in each)
        return Activity(tuple(waiting), turns, graphs)

    def idle_seconds(self) -> float:
        """For how long no program has been attached and no page has been open."""
        with self._lock:
            return 0.0 if self._processes else time.monotonic() - self._used

    # Pausing

    def pausing(self, greeting: Greeting) -> Pausing:
        with self._lock:
            by_graph = dict(self._of_graph.get(greeting.project, {}))
            return replace(self._of_launch[greeting.launch], by_graph=by_graph)

    def breakpoints(self) -> list[tuple[str, tuple[Breakpoint, ...]]]:
        """Those that were set on the page, each with the name of their graph."""
        with self._lock:
            return [each for of in self._of_graph.values() for each in of.items() if each[1]]

    def pause_at_start(self, launch: str, pause: bool) -> None:
        with self._changing():
            self._of_launch[launch] = replace(self._of_launch[launch], at_start=pause)

    def set_breakpoints(self, project: str, graph: str, points: Sequence[Breakpoint]) -> None:
        """Set those of a graph's later invocations, in any process that is or will be attached."""
        with self._changing():
            self._of_graph.setdefault(project, {})[graph] = tuple(points)
            # The page showed those of `--break` too, so one that is missing has been removed.
            for launch in {each.greeting.launch for each in self.processes(project)}:
                pausing = self._of_launch[launch]
                kept = tuple(point for point in pausing.everywhere if point in points)
                self._of_launch[launch] = replace(pausing, everywhere=kept)

    def release(self) -> None:
        """Forget every pause and breakpoint, and let the paused invocations go on."""
        with self._changing():
            self._of_launch = dict.fromkeys(self._of_launch, Pausing())
            self._of_graph.clear()
            _ask(self.processes(), Call.to(Program.release))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self.changes += 1
            replies = [self._send_pausing(each) for each in self.processes()]
            futures.wait(replies, _BRIEF_SECONDS)

    def _send_pausing(self, process: Process) -> futures.Future[Any]:
        return process.request(Call.to(Program.set_pausing, self.pausing(process.greeting)))

    # Connections

    def _accept(self, listener: connection.Listener, key: str) -> None:
        with suppress(OSError):
            while True:
                _thread(self._attend, listener.accept(), key)

    def _attend(self, line: connection.Connection, key: str) -> None:
        with line, suppress(EOFError, OSError, AuthenticationError):
            try:
                process = Process(meeting.welcome(line, key))
            except VersionMismatch as mismatch:
                if self.refusal != str(mismatch):
                    print(f"A program was turned away. {mismatch}", file=sys.stderr)
                self.refusal = str(mismatch)
                return
            self._add(process)
            try:
                process.converse(line)
            finally:
                process.note_end()
                with self._lock:
                    self._processes.remove(process)
                    self.changes += bool(process.greeting.project)
                    self._used = time.monotonic()

    def _add(self, process: Process) -> None:
        greeting = process.greeting
        with self._lock:
            self._processes.append(process)
            if greeting.project:
                points = tuple(Breakpoint(**point) for point in greeting.breakpoints)
                self._of_launch.setdefault(greeting.launch, Pausing(greeting.pause, points))
                self._send_pausing(process)
                self.refusal = ""
                self.changes += 1


def _ask(processes: Sequence[Process], call: Call) -> dict[Process, Any]:
    """The answers of those that give one promptly. One that is known to be silent is not asked."""
    awake = [each for each in processes if each.pulse.silence() < _BRIEF_SECONDS]
    replies = {each: each.request(call) for each in awake}
    futures.wait(replies.values(), _BRIEF_SECONDS)
    answers = {}
    for process, reply in replies.items():
        if not reply.done():
            process.pulse.ping()
            continue
        with suppress(Ended, GraphstepError):
            answers[process] = reply.result()
    return answers


def _thread(target: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=target, args=arguments, name="graphstep-program", daemon=True).start()


programs = Programs()
"""Those of this app process."""
