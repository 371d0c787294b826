"""The inspector: every question that a screen asks about one run."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from typing import Any

from graphstep import views
from graphstep.analysis.changes import changes
from graphstep.analysis.messages import is_message
from graphstep.analysis.model_calls import number_for, recorded_call, request_fields
from graphstep.analysis.recent import RecentStates
from graphstep.analysis.timeline import leading_to, step_view, timeline
from graphstep.analysis.values import conversation_in, key_view, page_of, renamed, write_view
from graphstep.compat import channels
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.history import History, last_by, upto
from graphstep.engine.run import Run
from graphstep.engine.server_config import without_seed
from graphstep.engine.states import States, shown_name
from graphstep.engine.values.plain import to_plain
from graphstep.errors import NotFoundError
from graphstep.storage.journal import Event

_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CHANGE_LIMIT = 60
_EFFECT_LIMIT = 20


class Inspector:
    """`at` is the index of a snapshot, or None for the present.

    It reads the database and not the live run, so looking can change nothing.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self.run_id = run.id
        self.settings = run.reader.settings
        self.store_at = run.reader.store_at
        self.resources = run.reader.resources

    def topology(self) -> views.Topology:
        with self._run.reader:
            return self._run.reader.topology()

    def timeline(self, since: int = 0) -> views.Timeline:
        with self._run.reader:
            return timeline(self.history, since)

    def state(
        self, at: int | None = None, level: int | None = None, frame: str | None = None
    ) -> views.State:
        index, snapshot = self._snapshot(at)
        stack, level = self._stack(snapshot, level, frame)
        boundary = stack[level]
        values = self.states.values(boundary, snapshot.seq)
        before = self._values_before(boundary, index)
        keys = [
            key_view(name, reducer, values, before, self._writer(boundary, snapshot, name))
            for name, reducer in self.states.layout(boundary).reducers.items()
        ]
        return views.State(tuple(self._level(item, snapshot) for item in stack), level, tuple(keys))

    def value(
        self,
        key: str,
        at: int | None = None,
        level: int | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.Page:
        return page_of(self.value_of(key, at, level, frame), page)

    def value_of(self, key: str, at: int | None, level: int | None, frame: str | None) -> Any:
        values = {shown_name(name): item for name, item in self.values(at, level, frame).items()}
        if key not in values:
            raise NotFoundError(f"`{key}` has no value at this snapshot.")
        return values[key]

    def values(
        self, at: int | None = None, level: int | None = None, frame: str | None = None
    ) -> dict[str, Any]:
        """The state itself. Its values are shared, and must not be changed."""
        return self.states.values(self.boundary(at, level, frame), self.snapshot(at).seq)

    def effects(self, at: int | None = None) -> tuple[views.StepEffect, ...]:
        index, _ = self._snapshot(at)
        events = leading_to(self.history, index)
        steps = [event for event in events if event.kind in ("step", "entry")]
        edits = [self._edit(event, index) for event in events if event.get("edits")]
        return (*edits, *(self._effect(step) for step in steps[-_EFFECT_LIMIT:]))

    def conversation(
        self,
        at: int | None = None,
        level: int | None = None,
        key: str | None = None,
        page: int = 0,
        frame: str | None = None,
    ) -> views.Conversation | None:
        return conversation_in(self.values(at, level, frame), key, page)

    def model_call(
        self, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> views.ModelCall | None:
        """The call of that number; or else that of the step with this id, or of the snapshot."""
        history, calls = self.history, self.history.model_calls
        index, snapshot = self._snapshot(at)
        if number is None and step is not None:
            number = number_for(history, [each for each in history.steps if each.seq == step], step)
        elif number is None and at is None and calls and calls[-1].seq > snapshot.seq:
            number = len(calls)
        elif number is None:
            steps = [event for event in leading_to(history, index) if event.kind == "step"]
            number = number_for(history, steps, snapshot.seq)
        if not 1 <= number <= len(calls):
            return None
        return recorded_call(self.resources, history, number)

    def given(self) -> views.Example:
        """The run's first input, with its context and config."""
        first = self.history.boundaries[ROOT_FRAME][0]
        saver = self.resources.viewer.of_run(first.run_id)
        input = saver.channel(first["ns"], first["checkpoint"], views.START)
        config, context = map(to_plain, self.settings.known())
        config = without_seed(config)
        input = self.values(0, 0) if input is None else input
        # A project's runs repeat their context in `configurable`.
        repeated = context if isinstance(context, dict) else {}
        given = config.pop("configurable", None) or {}
        if own := {key: value for key, value in given.items() if repeated.get(key) != value}:
            config["configurable"] = own
        return views.Example(
            "This run's input", _as_typed(to_plain(input)), context, config or None
        )

    def held_model_call(self) -> views.ModelCall | None:
        """The request that the run is paused at, which no model has seen yet."""
        with self._run.reader:
            call = self._run.reader.held_model_call()
        if call is None:
            return None
        number = len(self.history.model_calls) + 1
        fields = request_fields([call.settings, *call.messages])
        return views.ModelCall(number, number, call.task.name, call.model, **fields)

    @property
    def history(self) -> History:
        return self._run.reader.history

    @property
    def states(self) -> States:
        return RecentStates(self.resources, self.history, self.resources.viewer)

    def snapshot(self, at: int | None) -> Event:
        return self._snapshot(at)[1]

    def boundary(self, at: int | None, level: int | None = None, frame: str | None = None) -> Event:
        """The last boundary of one graph of a snapshot's stack."""
        stack, level = self._stack(self.snapshot(at), level, frame)
        return stack[level]

    def _snapshot(self, at: int | None) -> tuple[int, Event]:
        snapshots = self.history.snapshots
        index = len(snapshots) - 1 if at is None else at
        if not 0 <= index < len(snapshots):
            raise NotFoundError(f"This run has no snapshot {at}: it has {len(snapshots)}.")
        return index, snapshots[index]

    def _stack(
        self, snapshot: Event, level: int | None, frame: str | None
    ) -> tuple[list[Event], int]:
        """A `frame` that had not begun by the snapshot has no state there."""
        if frame and last_by(self.history.boundaries.get(frame, ()), snapshot.seq):
            snapshot = replace(snapshot, data={**snapshot.data, "frame": frame})
        stack = self.states.stack(snapshot)
        return stack, len(stack) - 1 if level is None else min(max(level, 0), len(stack) - 1)

    def _level(self, boundary: Event, snapshot: Event) -> views.Level:
        done = Counter(step["name"] for step in self.states.finished(boundary, snapshot.seq))
        upcoming = Counter(boundary["next"]) - done
        return views.Level(boundary.get("path", ""), boundary["superstep"], tuple(sorted(upcoming)))

    def _values_before(self, boundary: Event, index: int) -> dict[str, Any] | None:
        """The same graph's state at the snapshot before, if it had begun by then."""
        if not index:
            return None
        seq = self.history.snapshots[index - 1].seq
        earlier = last_by(self.history.boundaries[boundary["frame"]], seq)
        return None if earlier is None else self.states.values(earlier, seq)

    def _writer(self, boundary: Event, snapshot: Event, key: str) -> str:
        return writer_of(
            last_by(self.history.writers.get((boundary["frame"], key), ()), snapshot.seq)
        )

    def _effect(self, step: Event) -> views.StepEffect:
        states, boundaries = self.states, self.history.boundaries[step["frame"]]
        count = upto(boundaries, step.seq)
        boundary = boundaries[count - 1]
        before = states.values(boundary, step.seq - 1)
        # The checkpoint that a step completes also shows what it changed in place.
        following = boundaries[count] if count < len(boundaries) else None
        if following and self._closes(step, following):
            after = states.values(following, following.seq)
        else:
            after = states.values(boundary, step.seq)
        reducers = states.layout(boundary).reducers
        writes = [
            write_view(key, reducers.get(key, "returned"), value)
            for key, value in states.writes(step)
            if key in step["wrote"] or key == channels.RETURN
        ]
        found, omitted = changes(renamed(before), renamed(after), _CHANGE_LIMIT)
        leads_to = tuple(target for _, target in step.get("edges", ()))
        return views.StepEffect(step_view(step), tuple(writes), found, omitted, leads_to)

    def _edit(self, fork: Event, index: int) -> views.StepEffect:
        boundaries = self.history.boundaries[fork["frame"]]
        before, after = (
            renamed(self.states.values(boundaries[upto(boundaries, seq) - 1], seq))
            for seq in (fork.seq, self.history.snapshots[index].seq)
        )
        step = views.Step(fork.seq, "edit", "done", wrote=tuple(fork["edits"]), by_hand=True)
        leads_to = tuple(target for _, target in fork["edges"])
        return views.StepEffect(step, (), *changes(before, after, _CHANGE_LIMIT), leads_to)

    def _closes(self, step: Event, boundary: Event) -> bool:
        siblings = self.history.supersteps[step["frame"], step["checkpoint"]]
        return siblings[-1] is step and boundary["checkpoint"] != step["checkpoint"]


def writer_of(write: Event | None) -> str:
    if write is None:
        return ""
    return {"entry": "input", "fork": "an edit"}.get(write.kind) or str(write["name"])


def _as_typed(value: views.Json) -> views.Json:
    """An input without the random ids that LangGraph gave its messages."""
    if isinstance(value, list):
        return [_as_typed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if is_message(value) and _RANDOM_ID.fullmatch(str(value.get("id"))):
        return {key: item for key, item in value.items() if key != "id"}
    return {key: _as_typed(item) for key, item in value.items()}
