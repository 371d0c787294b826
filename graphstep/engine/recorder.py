"""Gathers what a step produced, and stores all of it or none."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from graphstep.engine import lifecycle
from graphstep.engine.history import ACTS, COMPLETED, History
from graphstep.engine.resources import Resources
from graphstep.errors import RunStateError
from graphstep.storage.events import Kind
from graphstep.storage.journal import Event
from graphstep.storage.parts import PartWriter
from graphstep.storage.values.nodes import Frozen
from graphstep.views import Status

MOVED_ON = "Another graphstep has moved this run on. It now shows where that left it."


class Batch(NamedTuple):
    """What goes into one transaction, and the run's status and number of steps after it."""

    after: int
    """The place in the journal of the event before its first."""
    events: list[tuple[Event, Frozen | None]]
    work: list[Callable[[], object]]
    values: list[tuple[Frozen, int]]
    status: Status
    steps: int


class Recorder:
    """The history learns of an event only once it is stored, so no screen shows it sooner."""

    def __init__(self, resources: Resources, run_id: str, history: History) -> None:
        self._resources = resources
        self.run_id = run_id
        self._history = history
        self._events: list[tuple[Event, Frozen | None]] = []
        self._work: list[Callable[[], object]] = []
        self._values: list[tuple[Frozen, int]] = []
        self._parts = PartWriter(resources.database, run_id)

    def add(self, kind: Kind, data: Mapping[str, Any], value: Frozen | None = None) -> Event:
        seq = self.keep(*([] if value is None else [value]))
        event = Event(self.run_id, seq, kind, data, value is not None)
        self._events.append((event, value))
        return event

    def keep(self, *values: Frozen) -> int:
        """Have the parts of values stored as the next event's, and return that event's place."""
        seq = self._history.last_seq + len(self._events) + 1
        self._values += [(value, seq) for value in values if value.parts]
        return seq

    @property
    def events(self) -> list[Event]:
        """The events that are yet to be stored."""
        return [event for event, _ in self._events]

    def defer(self, work: Callable[[], object]) -> None:
        """Have a write to the database done in the same transaction as the events."""
        self._work.append(work)

    def notice(self, text: str) -> None:
        if text not in self._history.notices:
            self.add("notice", {"text": text})

    def flush(self) -> None:
        batch = self.take()
        if batch.events or batch.work:
            self.write(batch)
            for event, _ in batch.events:
                self._history.add(event)
            if any(event.kind == "end" for event, _ in batch.events):
                self._resources.keep_latest(self.run_id)

    def take(self) -> Batch:
        """All that has been gathered, which the recorder then forgets."""
        status, steps = self._progress(self.events)
        batch = Batch(self._history.last_seq, self._events, self._work, self._values, status, steps)
        self._events, self._work, self._values = [], [], []
        return batch

    def write(self, batch: Batch) -> None:
        resources = self._resources
        try:
            with resources.database.transaction():
                if resources.journal.last_seq(self.run_id) not in (None, batch.after):
                    raise RunStateError(MOVED_ON)
                for job in batch.work:
                    job()
                self._parts.write(batch.values)
                resources.journal.append(batch.events)
                if batch.status != "stopped":
                    lifecycle.before_steps(resources.database, batch.steps)
                resources.runs.progress(self.run_id, batch.status, batch.steps, time.time())
        except BaseException:
            self._parts = PartWriter(resources.database, self.run_id)
            raise

    def _progress(self, events: list[Event]) -> tuple[Status, int]:
        """The run's status and its number of steps, once these events count."""
        status, completed = self._history.status, self._history.completed
        new = set()
        for event in events:
            if event.kind == "end":
                status = event["status"]
            elif event.kind in ACTS:
                status = "paused"
            elif event.kind == "step" and event["outcome"] in COMPLETED:
                new.add(event["key"])
        return status, len(completed) + sum(key not in completed for key in new)
