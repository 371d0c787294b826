"""A run that follows one thread of a program, turn by turn, and keeps its live objects."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from graphstep.compat.invocations import Invocation
from graphstep.engine.breakpoints import Breakpoints, StopConditions
from graphstep.engine.debugger import Debugger
from graphstep.engine.driver import Driver
from graphstep.engine.event_loop import running_loop
from graphstep.engine.gate import Goal
from graphstep.engine.history import History
from graphstep.engine.recorded import graph_id_of, keep_graph
from graphstep.engine.resources import digest
from graphstep.engine.run import Run
from graphstep.engine.settings import Settings
from graphstep.engine.titles import title_for
from graphstep.engine.watching.late_recorder import Backlog, LateRecorder
from graphstep.engine.watching.turn import Turn
from graphstep.errors import RunStateError
from graphstep.views import Breakpoint

_THE_PROGRAMS = (
    "This run follows a program, and only that program can give it an input or an answer, or"
    " retry it. Fork it to go on by yourself."
)


def position(invocation: Invocation, checkpoint_id: str) -> str:
    """A name for a checkpoint of a thread. A graph with other nodes gets another."""
    return digest(repr((sorted(invocation.graph.nodes), invocation.thread, checkpoint_id)))


class _FollowingDriver(Driver):
    """It moves an invocation that the program has made, and makes none itself."""

    def launch(self, *_: Any, **__: Any) -> None:
        raise RunStateError(_THE_PROGRAMS)

    def record_answers(self, *_: Any) -> None:
        raise RunStateError(_THE_PROGRAMS)

    def claim(self) -> bool:
        return True  # Its recorder holds the run for as long as a turn lasts.

    def give_up(self) -> None:
        return None


class ProgramRun(Debugger):
    """The debugger of one such run and of its forks, which use the objects that the program did.

    Making one, and beginning a turn, never waits for the database.
    """

    def __init__(
        self,
        invocation: Invocation,
        backlog: Backlog,
        project: str,
        origin: str,
    ) -> None:
        super().__init__(invocation.graph, backlog.database, project=project)
        self.origin = origin
        self.turn: Turn | None = None
        self._backlog = backlog
        self.resources.is_programs = True
        codec = self.resources.codec
        codec.keeper = codec.keeper.apart()

    def start_following(self, invocation: Invocation) -> None:
        """Be a new run."""
        settings = _settings_of(invocation)
        title = title_for(invocation.input, settings.secrets)
        if invocation.is_resuming:
            title = settings.scrub(f"Thread {invocation.thread}, resumed")
        self._card = self.new_card(title)
        self._follow(self._card.id, settings, History())

    def follow_stored(self, run_id: str) -> None:
        """Be a run that an earlier turn has left in the database. This reads it."""
        self._follow(run_id, None, None)
        self._breakpoints.replace(self.resources.runs.breakpoints(run_id))

    def _follow(self, run_id: str, settings: Settings | None, history: History | None) -> None:
        driver = _FollowingDriver(self.resources, run_id, settings, history, own_store=True)
        self._breakpoints = Breakpoints(())
        self.run = Run(self, driver, self._breakpoints)
        self.recorder = LateRecorder(self.resources, run_id, driver.history, self._backlog)
        self._given[run_id] = driver.settings

    def open(self, run_id: str, *, config: Any = None, context: Any = None) -> Run:
        if run_id == self.run.id:
            return self.run
        return super().open(run_id, config=config, context=context)

    def release(self, run_id: str) -> None:
        """A fork gives up its threads, and keeps the live objects that it needs to go on."""
        given = self._given.get(run_id)
        super().release(run_id)
        if given:
            self._given[run_id] = given

    def close(self) -> None:
        """Its forks give up their threads. They can still be read, and can go on."""
        for run_id in list(self._unfinished):
            self.release(run_id)

    def is_up_to_date(self) -> bool:
        """Whether the database has nothing of the run that this process does not know."""
        stored = self.resources.journal.last_seq(self.run.id)
        return stored == self.run.reader.history.last_seq and not self.recorder.failure

    @property
    def has_paused_forks(self) -> bool:
        return any(run.reader.is_live for run in list(self._unfinished.values()))

    def begin_turn(
        self, invocation: Invocation, *, pause: bool, breakpoints: Sequence[Breakpoint]
    ) -> Turn:
        """Record that the program has invoked the graph, and return the caller for its loop."""
        driver, recorder, resources = self.run.driver, self.recorder, self.resources
        with driver.monitor:
            resources.graph = _with_its_store(invocation)
            resources.is_async = invocation.is_async
            self.event_loop = running_loop() if invocation.is_async else None
            driver.monitor.event_loop = self.event_loop
            is_first = not driver.history.events
            driver.take_callers_context()
            if is_first:
                self._record_card()
            else:
                driver.use_settings(_settings_of(invocation))
                self._given[self.run.id] = driver.settings
                recorder.add("settings", {}, self._stored_settings())
            if is_first or not invocation.is_resuming:
                recorder.add("input", {})
            else:
                self._record_answers(invocation)
            self._set_breakpoints(breakpoints)
            self.turn = turn = driver.execution = Turn(driver, recorder)
            turn.is_on_trial = is_first or not invocation.is_resuming
            turn.gate.event_loop = driver.monitor.event_loop
            turn.gate.goal = Goal(
                None if pause else turn.gate.root, StopConditions(self._breakpoints)
            )
            if invocation.thread is not None:
                turn.position_of = lambda checkpoint_id: position(invocation, checkpoint_id)
            return turn

    def end_turn(self) -> None:
        """Let go of the invocation, with its state, its stream and its callbacks."""
        self.turn = self.run.driver.execution = None

    def _record_card(self) -> None:
        resources, card = self.resources, self._card
        first: dict[str, Any] = {"own_store": True}

        def add() -> None:
            # Drawing a graph takes longer than running a small one, so the program does not wait.
            shape = resources.shape("", graph)
            first["graph"] = graph_id_of(card.graph, shape)
            keep_graph(resources.database, card.graph, shape)
            resources.runs.add(card)

        graph = resources.graph
        self.recorder.defer(add)
        self.recorder.add("settings", first, self._stored_settings())

    def _stored_settings(self) -> Any:
        codec = self.resources.codec
        return codec.encode(self.run.driver.settings.stored(codec))[0]

    def _record_answers(self, invocation: Invocation) -> None:
        driver = self.run.driver
        end = driver.history.end
        keys: Mapping[str, str] = {
            asked["id"]: asked["key"] for asked in (end.get("asked", ()) if end else ())
        }
        earlier, codec = driver.answers(), self.resources.codec
        given = {
            keys[id]: [*earlier.get(keys[id], ()), answer]
            for id, answer in invocation.answers(list(keys)).items()
        }
        event = self.recorder.add("answer", {}, codec.encode(given)[0] if given else None)
        driver.known_answers[event.seq] = given

    def _set_breakpoints(self, points: Sequence[Breakpoint]) -> None:
        """One that was left on the run could hold the program when nobody is there to free it."""
        if (wanted := tuple(dict.fromkeys(points))) != self._breakpoints.points:
            self._breakpoints.replace(wanted)
            self.recorder.defer(lambda: self.resources.runs.set_breakpoints(self.run.id, wanted))


def _settings_of(invocation: Invocation) -> Settings:
    return Settings(invocation.config(), invocation.context)


def _with_its_store(invocation: Invocation) -> Any:
    """A server may hand a graph its store in the config."""
    graph = invocation.graph
    if graph.store is not invocation.store:
        graph = copy.copy(graph)
        graph.store = invocation.store
    return graph
