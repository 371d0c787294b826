"""The driver: launches a run's executions, and waits for them to come to rest."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from langgraph.store.base import BaseStore

from graphstep.compat.nested_loop import can_nest
from graphstep.engine.awaiting import awaiting_loop
from graphstep.engine.event_loop import SharedLoop, running_loop, shared_loop
from graphstep.engine.execution import Execution
from graphstep.engine.gate import Goal, Monitor
from graphstep.engine.history import History, upto
from graphstep.engine.launching import Launched
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.recorder import MOVED_ON, Recorder
from graphstep.engine.resources import Resources
from graphstep.engine.run_store import RunStore
from graphstep.engine.settings import Settings, settings_in, stored_settings
from graphstep.engine.shielding import Shield
from graphstep.engine.states import States
from graphstep.engine.store_history import StoreHistory, store_history
from graphstep.errors import RunStateError
from graphstep.models.providers.running import current_model, using_model
from graphstep.storage.journal import Event
from graphstep.storage.store import Store
from graphstep.views import Status

_LOOP_CHECK_SECONDS = 1.0


def _has_stopped(loop: asyncio.AbstractEventLoop | None) -> bool:
    return loop is not None and not isinstance(loop, SharedLoop) and not loop.is_running()


def _check_can_wait_on(loop: asyncio.AbstractEventLoop, *, is_at_line: bool = False) -> None:
    if is_at_line or not can_nest(loop):
        raise RunStateError(
            "This call would block the event loop that the graph needs."
            " Await it instead: `await debugger.astart(...)`, `await run.aresume()` and so on."
        )


class Driver:
    """Launches one run's executions. Its callers hold `monitor`."""

    def __init__(
        self,
        resources: Resources,
        run_id: str,
        settings: Settings | None,
        history: History | None = None,
        *,
        own_store: bool = False,
        context: contextvars.Context | None = None,
    ) -> None:
        self.resources = resources
        self.run_id = run_id
        self.monitor = Monitor()
        self.execution: Execution | None = None
        self.busy = 0
        """Commands under way: between two of their moves, the run is still running."""
        self.on_rest: Callable[[], None] = lambda: None
        """Called after whatever may have changed the run's status."""
        self.history = self._load() if history is None else history
        self.settings = settings or stored_settings(resources.database, run_id)
        self.settings.share_secrets(resources.codec.secrets)
        self._model = current_model()
        self._contexts = {0: contextvars.copy_context() if context is None else context}
        """The context variables of each invocation, by the journal position where it began."""
        self.known_answers: dict[int, dict[str, list[Any]]] = {}
        """The value of each event with answers that has been read, by its place in the journal."""
        self._earlier_settings: dict[int, Settings] = {}
        """The settings that a later turn of a program has replaced, by the place where it did."""
        self._shield: Shield | None = None
        events = self.history.events
        # A run from a file or an experiment keeps its memories apart from the project's.
        if events[0].get("own_store") if events else own_store:
            self._first_owner = events[0].run_id if events else run_id
        else:
            self._first_owner = resources.store.owner or ""
        self._store: Store | None = None

    @property
    def live(self) -> Execution | None:
        return self.execution if self.execution and not self.execution.over else None

    @property
    def states(self) -> States:
        return States(self.resources, self.history)

    @property
    def status(self) -> Status:
        if self.live and (self.busy or self.live.gate.seconds_to_rest() != 0):
            return "running"
        return self.history.status

    @property
    def store(self) -> Store:
        """The project's long-term memory, or a fork's own copy of it."""
        fork = self.history.fork
        if fork is None and self._first_owner != self.run_id:
            return self.resources.store
        inherited = fork["store"] if fork else ()
        self._store = self._store or self.resources.store_of(self.run_id, inherited)
        return self._store

    def store_history(self, snapshot: Event) -> StoreHistory:
        return store_history(self.resources.database, self.history, self._first_owner, snapshot)

    def store_at(self, snapshot: Event) -> Store:
        """The store as the step after a snapshot finds it. Writes to it are dropped."""
        return self.resources.store_of(None, *self.store_history(snapshot))

    def context_at(self, seq: int) -> contextvars.Context:
        """The context variables that the graph saw at a position of the journal."""
        return self._contexts[max(begun for begun in self._contexts if begun <= seq)]

    def settings_at(self, seq: int) -> Settings:
        """The config and context that the graph had at a position of the journal."""
        events = [event for event in self.history.events if event.kind == "settings"]
        count = upto(events, seq)
        if count == len(events):
            return self.settings
        known = self._earlier_settings.get(events[count].seq)
        return known or settings_in(self.resources.journal, events[count - 1])

    def use_settings(self, settings: Settings) -> None:
        """Have these count from the next event on, which must be the one that stores them."""
        settings.share_secrets(self.resources.codec.secrets)
        self._earlier_settings[self.history.last_seq + 1] = self.settings
        self.settings = settings

    def take_callers_context(self) -> None:
        """A plain run is invoked anew here, with its caller's context variables.

        The model that was chosen for the run stays.
        """
        with using_model(self._model) if self._model else nullcontext():
            self._contexts[self.history.last_seq + 1] = contextvars.copy_context()

    def recorder(self) -> Recorder:
        return Recorder(self.resources, self.run_id, self.history)

    def refresh(self) -> None:
        """Catch up with another process that has driven this run."""
        if self._is_behind():
            self.release()
            self.execution = None
            self.history = self._load()
            self.on_rest()
            self.monitor.changed()

    def release(self) -> None:
        """Give up the run's threads. It goes on from the database when it is next asked to."""
        if self.execution:
            self.execution.release()

    def answers(self) -> dict[str, list[Any]]:
        """All answers that each task has been given, in order.

        Those from before an edit of its state were to another question, so it asks again.
        """
        merged: dict[str, list[Any]] = {}
        for event in self.history.answers:
            if event.seq not in self.known_answers:
                self.known_answers[event.seq] = self.resources.value(event)
            merged |= {
                key: given
                for key, given in self.known_answers[event.seq].items()
                if event.seq > self.history.outdated.get(key, 0)
            }
        return merged

    def record_answers(self, kind: Any, answers: dict[str, list[Any]]) -> None:
        self.check_ready()
        recorder = self.recorder()
        event = recorder.add(kind, {}, self.resources.codec.encode(answers)[0] if answers else None)
        recorder.flush()
        self.known_answers[event.seq] = answers

    def check_ready(self) -> None:
        if isinstance(self.resources.graph, RecordedGraph):
            raise RunStateError(
                "This run came from a file, and this project does not have its graph. To go on"
                " with it, open the file in the project that does."
            )
        self.settings.ready(self.resources.graph.context_schema)

    def launch(
        self, goal: Goal | None, input: Any = None, recorder: Recorder | None = None
    ) -> None:
        """Invoke the graph, and wait until the tasks that had begun before are back in place.

        A `recorder` comes with a new input, and holds what to store if the graph takes it.
        """
        self.check_ready()
        execution = Launched(
            self.resources,
            self.history,
            recorder or self.recorder(),
            self.monitor,
            self.settings,
            self.answers(),
        )
        execution.gate.goal = goal
        context = self.context_at(self.history.last_seq + 1)
        if self.resources.is_programs:
            execution.stand_in_for = self._shield = self._shield or Shield(self._store_over)
        loop = self._loop_to_run_on()
        execution.launch(input, self.store, context, loop, is_new=recorder is not None)
        self.execution = execution
        self.monitor.changed()
        self.rest()

    def check_loop(self) -> None:
        """Before a command: leave a loop that has stopped, or move to the one that awaits."""
        live, wanted = self.live, awaiting_loop()
        self.monitor.is_awaited = wanted is not None
        if live is None:
            return
        loop = live.gate.event_loop
        if loop and loop is running_loop():
            _check_can_wait_on(loop, is_at_line=live.gate.blocker is not None)
        elif _has_stopped(loop) or (loop and wanted not in (None, loop) and not live.gate.running):
            self.release()

    def _loop_to_run_on(self) -> asyncio.AbstractEventLoop | None:
        """Clients, locks and queues belong to the loop of the code that made or first used them."""
        last, here = self.monitor.event_loop, running_loop()
        if wanted := awaiting_loop():
            self.monitor.is_awaited = True
            return wanted
        if not (last or self.resources.is_async):
            return None
        is_usable = last and not isinstance(last, SharedLoop) and last.is_running()
        loop = last if is_usable else here
        if loop and loop is here:
            _check_can_wait_on(loop)
        return loop or shared_loop()

    def _store_over(self, own: BaseStore) -> BaseStore:
        fork, resources = self.history.fork, self.resources
        inherited = fork["store"] if fork else ()
        store = Store(
            resources.database, resources.codec, self.run_id, inherited=inherited, beneath=own
        )
        return RunStore(store, lambda: None)

    def rest(self) -> None:
        """Wait until nothing more will happen without a command."""
        execution = self.execution
        if execution is None:
            return
        gate = execution.gate
        try:
            while not execution.over and (left := gate.seconds_to_rest()) != 0:
                self.monitor.wait(left or _LOOP_CHECK_SECONDS)
                if _has_stopped(gate.event_loop):
                    execution.release()
                    break
        finally:
            gate.pause()  # Also on Ctrl-C, which must not leave the run racing on.
        if not execution.over:
            execution.settle()
        if error := execution.error:
            execution.error = None
            raise error

    @contextmanager
    def command(self) -> Iterator[None]:
        """While one is under way, no other graphstep can move the run."""
        with self.monitor:
            if not self.busy and not self.claim():
                raise RunStateError(
                    "Another graphstep is moving this run. Try again once it rests."
                )
            self.busy += 1
            try:
                if self._is_behind():
                    raise RunStateError(MOVED_ON)
                yield
            finally:
                self.busy -= 1
                if not self.busy:
                    self.give_up()
                    self.on_rest()
                self.monitor.changed()

    def claim(self) -> bool:
        return self.resources.database.claim(self.run_id)

    def give_up(self) -> None:
        self.resources.database.give_up(self.run_id)

    def _is_behind(self) -> bool:
        return self.resources.journal.last_seq(self.run_id) not in (None, self.history.last_seq)

    def _load(self) -> History:
        resources = self.resources
        events = [
            event
            for owner, last in resources.runs.lineage(self.run_id)
            for event in resources.journal.events(owner, last)
        ]
        try:
            history = History(events)
        except (KeyError, TypeError, AttributeError) as error:
            raise resources.database.damaged(f"an event of run {self.run_id}") from error
        if not history.snapshots:
            raise resources.database.damaged(f"run {self.run_id} has no snapshot")
        return history
