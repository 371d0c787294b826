"""The driver: launches a run's executions, and waits for them to come to rest."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from graphstep.engine.event_loop import shared_loop
from graphstep.engine.execution import Execution
from graphstep.engine.gate import Goal, Monitor
from graphstep.engine.history import History
from graphstep.engine.launching import Launched
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.recorder import MOVED_ON, Recorder
from graphstep.engine.resources import Resources
from graphstep.engine.settings import Settings, stored_settings
from graphstep.engine.states import States
from graphstep.engine.store_history import StoreHistory, store_history
from graphstep.errors import RunStateError
from graphstep.models.providers.running import current_model, using_model
from graphstep.storage.journal import Event
from graphstep.storage.store import Store
from graphstep.views import Status


class Driver:
    """Its callers hold `monitor`."""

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
        self._answers: dict[int, dict[str, list[Any]]] = {}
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
            if event.seq not in self._answers:
                self._answers[event.seq] = self.resources.value(event)
            merged |= {
                key: given
                for key, given in self._answers[event.seq].items()
                if event.seq > self.history.outdated.get(key, 0)
            }
        return merged

    def record_answers(self, kind: Any, answers: dict[str, list[Any]]) -> None:
        self.check_ready()
        recorder = self.recorder()
        event = recorder.add(kind, {}, self.resources.codec.encode(answers)[0] if answers else None)
        recorder.flush()
        self._answers[event.seq] = answers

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
        loop = shared_loop() if self.resources.is_async else None
        execution.launch(input, self.store, context, loop, is_new=recorder is not None)
        self.execution = execution
        self.monitor.changed()
        self.rest()

    def rest(self) -> None:
        """Wait until nothing more will happen without a command."""
        execution = self.execution
        if execution is None:
            return
        gate = execution.gate
        try:
            while not execution.over and (left := gate.seconds_to_rest()) != 0:
                self.monitor.wait(left)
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
        database = self.resources.database
        with self.monitor:
            if not self.busy and not database.claim(self.run_id):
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
                    database.give_up(self.run_id)
                    self.on_rest()
                self.monitor.changed()

    def _is_behind(self) -> bool:
        return self.resources.journal.last_seq(self.run_id) not in (None, self.history.last_seq)

    def _load(self) -> History:
        resources = self.resources
        events = [
            event
            for owner, upto in resources.runs.lineage(self.run_id)
            for event in resources.journal.events(owner, upto)
        ]
        try:
            history = History(events)
        except (KeyError, TypeError, AttributeError) as error:
            raise resources.database.damaged(f"an event of run {self.run_id}") from error
        if not history.snapshots:
            raise resources.database.damaged(f"run {self.run_id} has no snapshot")
        return history
