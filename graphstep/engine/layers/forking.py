"""Forks that begin inside a task: it is replayed up to a point among its layers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from graphstep.common.layer_views import Action, Beat, Passage, Point
from graphstep.common.limits import check_limits
from graphstep.common.phrases import short_name
from graphstep.common.secrets import HIDDEN
from graphstep.engine.driver import Driver
from graphstep.engine.gate import Gate, Goal, Hold
from graphstep.engine.history import History, last_by
from graphstep.engine.layers import changes
from graphstep.engine.layers.changes import Change
from graphstep.engine.layers.passages import Passages
from graphstep.engine.layers.pauses import actions_at
from graphstep.engine.layers.walk import LayerStop
from graphstep.engine.reader import RunReader
from graphstep.engine.stops import Stop, StopTest
from graphstep.engine.task import Task
from graphstep.errors import InputError, NotFoundError, RunStateError
from graphstep.storage.events import Inside
from graphstep.storage.journal import Event
from graphstep.storage.store_log import store_version
from graphstep.views import Json

_MISSED = (
    "This time the task did not come to the place that you picked, since a model, a tool or a"
    " layer went another way. It has run on to here."
)

_TITLES: dict[Action | None, str] = {
    None: "at {}",
    "request": "request changed at {}",
    "result": "result changed at {}",
    "skip": "skipped {}",
    "raise": "raised at {}",
}
_UNFIT: dict[Action, str] = {
    "request": "This hook is given the state. Edit that, with `fork(set=...)` or the Edit tab.",
    "skip": "Only a layer can be skipped. To leave this call out, give its result.",
}


@dataclass(frozen=True)
class InsideFork:
    """What a fork is to replay. Making one stores nothing."""

    key: str
    point: Point
    until: int
    """The journal position by which the source had come to the point."""
    change: Change | None = None
    is_late: bool = False
    """The task's calls lie behind the point, so a sub-agent among them need not run again."""
    failures: tuple[tuple[int, Json], ...] = ()
    """The model calls to fail as they did, by number. Otherwise only replies are replayed."""

    @property
    def title(self) -> str:
        action = self.change.action if self.change else None
        return _TITLES[action].format(short_name(self.point.layer) or "the call")

    def snapshot(self, history: History) -> Event:
        seq = self.until if self.is_late else history.first_entered.get(self.key, self.until)
        return last_by(history.snapshots, min(seq, self.until)) or history.snapshots[0]

    def record(self, source: Driver, fork: Driver) -> None:
        """Tell a new fork where to go, with the answers that the task had been given by then."""
        resources, snapshot = fork.resources, fork.history.snapshots[-1]
        if answers := self._answers(source):
            fork.record_answers("retry", {self.key: answers})
        recorder = fork.recorder()
        data: Inside = {"key": self.key, "point": self.point, "failures": list(self.failures)}
        if self.change:
            value, _ = resources.codec.encode({"value": self.change.value})
            recorder.add("inside", data | {"action": self.change.action}, value)
        else:
            recorder.add("inside", data)
        # A fork of this fork begins at this snapshot, and so keeps the change.
        recorder.add("snapshot", {**snapshot.data, "store": store_version(resources.database)})
        recorder.flush()

    def _answers(self, source: Driver) -> list[Any]:
        since = source.history.outdated.get(self.key, 0)
        events = [each for each in source.history.answers if since < each.seq <= self.until]
        given = (source.resources.value(each) for each in reversed(events))
        return next((each[self.key] for each in given if self.key in each), [])


def changed_at(reader: RunReader, action: Action, value: Any) -> InsideFork:
    """Check a change against what is in hand at the stop."""
    stop = reader.stop()
    if not isinstance(stop, LayerStop) or not isinstance(stop.task, Task):
        raise RunStateError(
            "This run is not paused among an agent's layers. Step into one first, or set a"
            " breakpoint on a layer."
        )
    if action not in actions_at(stop):
        raise InputError(_UNFIT.get(action, f"There is no change called `{action}`."))
    point, value = stop.point, _checked(stop, action, value)
    # A layer that has begun cannot be skipped, nor be given another request once it has ended.
    if action == "skip" or (action == "request" and point.moment == "out"):
        point = Point(point.layer, "in", stop.task.points_met[point.layer, "in"] - 1)
    passage = Passages(reader).latest()
    beats = [beat for beat in passage.beats if beat.step is None] if passage else []
    failures = _failures(takewhile(lambda beat: beat.point != point, beats))
    change, is_late = Change(action, value), point.moment == "out"
    return InsideFork(stop.task.key, point, reader.history.last_seq, change, is_late, failures)


def again_at(passage: Passage, row: int, history: History) -> InsideFork:
    """The place at which a row of a trace happened, or for a layer's way in, was about to."""
    if row not in range(len(passage.beats)) or (point := passage.beats[row].point) is None:
        raise NotFoundError("That row of the trace is no place to pause at. Pick another.")
    beat = passage.beats[row]
    failures = _failures(each for each in passage.beats if each.step == beat.step)
    calls_follow = any(each.way == "centre" for each in passage.beats[row:])
    until = history.last_seq if beat.step is None else beat.step
    is_late = point.moment == "out" and not calls_follow
    return InsideFork(beat.task, point, until, None, is_late, failures)


def _failures(beats: Iterable[Beat]) -> tuple[tuple[int, Json], ...]:
    return tuple((beat.point.nth, beat.raised) for beat in beats if beat.point and beat.raised)


def replay(driver: Driver, key: str, goal: Goal) -> None:
    """Move one task, and all inside it, until the goal's stop. The caller has begun a command."""

    def has_arrived(gate: Gate) -> bool:
        stops = (each.stop for each in gate.waiting if isinstance(each, Hold))
        return goal.until is not None and any(map(goal.until, stops))

    if driver.live is None:
        driver.launch(goal)
    if (live := driver.live) and not has_arrived(gate := live.gate):
        for task in [each for each in (*gate.waiting, *gate.running) if each.key == key]:
            gate.aim(replace(goal, within=task))
            driver.rest()
    if not (driver.live and has_arrived(driver.live.gate)) and driver.history.status != "stopped":
        recorder = driver.live.recorder if driver.live else driver.recorder()
        recorder.notice(_MISSED)
        recorder.flush()


def is_at(inside: Event) -> StopTest:
    """Picks the stop that a fork was made for."""

    def is_it(stop: Stop) -> bool:
        found = isinstance(stop, LayerStop) and (getattr(stop.task, "key", ""), list(stop.point))
        return found == (inside["key"], list(inside["point"]))

    return is_it


def _checked(stop: LayerStop, action: Action, value: Any) -> Any:
    if action == "raise":
        return changes.described_error(value)
    check_limits(value, "The change")
    if HIDDEN in repr(value):
        raise InputError(f"`{HIDDEN}` stands for a secret that is not shown. Put a value there.")
    if action == "request":
        changes.changed_request(stop.request, value)
    elif action == "result" and stop.is_in_node_hook:
        changes.hook_update(value)
    elif action == "result":
        changes.changed_result(stop.request, stop.result, value)
    return value
