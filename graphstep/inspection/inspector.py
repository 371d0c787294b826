"""The inspector: every question that a screen asks about one run."""

from __future__ import annotations

import copy
import math
from collections import Counter
from typing import Any

from graphstep import views
from graphstep.engine.history import History, last_by, upto
from graphstep.engine.run import Run
from graphstep.engine.states import States, shown_name
from graphstep.errors import NotFoundError
from graphstep.inspection import messages
from graphstep.inspection.changes import changes, same
from graphstep.inspection.model_calls import recorded_call, request_fields
from graphstep.inspection.timeline import leading_to, step_view, timeline
from graphstep.internals import channels
from graphstep.internals.serde import share_messages
from graphstep.plain import one_line, to_text
from graphstep.storage.journal import Event

PAGE_CHARACTERS = 20_000
PAGE_MESSAGES = 30
_PREVIEW_LENGTH = 160
_WRITE_LENGTH = 400
_CHANGE_LIMIT = 60
_EFFECT_LIMIT = 20


class Inspector:
    """`at` is the index of a snapshot, or None for the present.

    It reads the database and not the live run, so looking can change nothing.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._resources = resources = run.driver.resources
        self._saver = copy.copy(resources.saver)
        self._saver.serde = codec = copy.copy(resources.codec)
        share_messages(codec)

    def topology(self) -> views.Topology:
        with self._run.driver.monitor:
            return self._run.outlook.topology()

    def timeline(self, since: int = 0) -> views.Timeline:
        with self._run.driver.monitor:
            return timeline(self._history, since)

    def state(self, at: int | None = None, level: int | None = None) -> views.State:
        index, snapshot = self._snapshot(at)
        stack, level = self._stack(snapshot, level)
        boundary = stack[level]
        values = self._states.values(boundary, snapshot.seq)
        before = self._values_before(boundary, index)
        keys = [
            self._key(boundary, snapshot, name, reducer, values, before)
            for name, reducer in self._states.layout(boundary).reducers.items()
        ]
        return views.State(tuple(self._level(item, snapshot) for item in stack), level, tuple(keys))

    def value(
        self, key: str, at: int | None = None, level: int | None = None, page: int = 0
    ) -> views.Page:
        values = {shown_name(name): item for name, item in self.values(at, level).items()}
        if key not in values:
            raise NotFoundError(f"`{key}` has no value at this snapshot.")
        return page_of(to_text(values[key]), page)

    def values(self, at: int | None = None, level: int | None = None) -> dict[str, Any]:
        """The state itself. Its messages are shared, and must not be changed."""
        _, snapshot = self._snapshot(at)
        stack, level = self._stack(snapshot, level)
        return self._states.values(stack[level], snapshot.seq)

    def effects(self, at: int | None = None) -> tuple[views.StepEffect, ...]:
        index, _ = self._snapshot(at)
        events = leading_to(self._history, index)
        steps = [event for event in events if event.kind in ("step", "entry")]
        edits = [self._edit(event, index) for event in events if event.get("edits")]
        return (*edits, *(self._effect(step) for step in steps[-_EFFECT_LIMIT:]))

    def conversation(
        self, at: int | None = None, level: int | None = None, key: str | None = None, page: int = 0
    ) -> views.Conversation | None:
        found = {
            shown_name(name): value
            for name, value in self.values(at, level).items()
            if messages.is_conversation(value)
        }
        if not found:
            return None
        if key not in found:
            key = "messages" if "messages" in found else next(iter(found))
        assert key is not None
        total = len(found[key])
        pages = math.ceil(total / PAGE_MESSAGES)
        page = min(max(page, 0), pages - 1)
        end = total - page * PAGE_MESSAGES
        shown = tuple(map(messages.message_view, found[key][max(0, end - PAGE_MESSAGES) : end]))
        return views.Conversation(key, tuple(found), shown, total, page, pages)

    def model_call(
        self, at: int | None = None, number: int | None = None
    ) -> views.ModelCall | None:
        calls = self._history.model_calls
        if number is None:
            number = len(calls) if at is None else upto(calls, self._snapshot(at)[1].seq)
        if not 1 <= number <= len(calls):
            return None
        return recorded_call(self._resources, calls[number - 1], number, len(calls))

    def held_model_call(self) -> views.ModelCall | None:
        """The request that the run is paused at, which no model has seen yet."""
        with self._run.driver.monitor:
            call = self._run.outlook.held_model_call()
        if call is None:
            return None
        number = len(self._history.model_calls) + 1
        fields = request_fields([call.settings, *call.messages])
        return views.ModelCall(number, number, call.task.name, call.model, **fields)

    @property
    def _history(self) -> History:
        return self._run.driver.history

    @property
    def _states(self) -> States:
        return States(self._resources, self._history, self._saver)

    def _snapshot(self, at: int | None) -> tuple[int, Event]:
        snapshots = self._history.snapshots
        index = len(snapshots) - 1 if at is None else at
        if not 0 <= index < len(snapshots):
            raise NotFoundError(f"This run has no snapshot {at}: it has {len(snapshots)}.")
        return index, snapshots[index]

    def _stack(self, snapshot: Event, level: int | None) -> tuple[list[Event], int]:
        stack = self._states.stack(snapshot)
        return stack, len(stack) - 1 if level is None else min(max(level, 0), len(stack) - 1)

    def _level(self, boundary: Event, snapshot: Event) -> views.Level:
        done = Counter(step["name"] for step in self._states.finished(boundary, snapshot.seq))
        upcoming = Counter(boundary["next"]) - done
        return views.Level(boundary.get("path", ""), boundary["superstep"], tuple(sorted(upcoming)))

    def _values_before(self, boundary: Event, index: int) -> dict[str, Any] | None:
        """The same graph's state at the snapshot before, if it had begun by then."""
        if not index:
            return None
        seq = self._history.snapshots[index - 1].seq
        earlier = last_by(self._history.boundaries[boundary["frame"]], seq)
        return None if earlier is None else self._states.values(earlier, seq)

    def _key(
        self,
        boundary: Event,
        snapshot: Event,
        name: str,
        reducer: str,
        values: dict[str, Any],
        before: dict[str, Any] | None,
    ) -> views.Key:
        shown = shown_name(name)
        changed = before is not None and not (
            (name in before) == (name in values) and same(before.get(name), values.get(name))
        )
        if name not in values:
            return views.Key(shown, reducer, is_set=False, changed=changed)
        value = values[name]
        is_messages = messages.is_conversation(value)
        preview, complete = (
            (messages.in_words(value, 80), False)
            if is_messages
            else one_line(value, _PREVIEW_LENGTH)
        )
        write = last_by(self._history.writers.get((boundary["frame"], name), ()), snapshot.seq)
        return views.Key(
            shown, reducer, True, preview, complete, is_messages, changed, writer_of(write)
        )

    def _effect(self, step: Event) -> views.StepEffect:
        states, boundaries = self._states, self._history.boundaries[step["frame"]]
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
            _write(key, reducers.get(key, "returned"), value)
            for key, value in states.writes(step)
            if key in step["wrote"] or key == channels.RETURN
        ]
        found, omitted = changes(_renamed(before), _renamed(after), _CHANGE_LIMIT)
        leads_to = tuple(target for _, target in step.get("edges", ()))
        return views.StepEffect(step_view(step), tuple(writes), found, omitted, leads_to)

    def _edit(self, fork: Event, index: int) -> views.StepEffect:
        boundaries = self._history.boundaries[fork["frame"]]
        before, after = (
            _renamed(self._states.values(boundaries[upto(boundaries, seq) - 1], seq))
            for seq in (fork.seq, self._history.snapshots[index].seq)
        )
        step = views.Step(fork.seq, "edit", "done", wrote=tuple(fork["edits"]), by_hand=True)
        leads_to = tuple(target for _, target in fork["edges"])
        return views.StepEffect(step, (), *changes(before, after, _CHANGE_LIMIT), leads_to)

    def _closes(self, step: Event, boundary: Event) -> bool:
        siblings = self._history.supersteps[step["frame"], step["checkpoint"]]
        return siblings[-1] is step and boundary["checkpoint"] != step["checkpoint"]


def page_of(text: str, page: int) -> views.Page:
    pages = max(1, math.ceil(len(text) / PAGE_CHARACTERS))
    page = min(max(page, 0), pages - 1)
    return views.Page(text[page * PAGE_CHARACTERS : (page + 1) * PAGE_CHARACTERS], page, pages)


def writer_of(write: Event | None) -> str:
    if write is None:
        return ""
    return {"entry": "input", "fork": "an edit"}.get(write.kind) or str(write["name"])


def _renamed(values: dict[str, Any]) -> dict[str, Any]:
    return {shown_name(name): value for name, value in values.items()}


def _write(key: str, reducer: str, value: object) -> views.Write:
    written = messages.written_messages(value, reducer)
    preview = messages.in_words(written, 80) if written else one_line(value, _WRITE_LENGTH)[0]
    shown = tuple(map(messages.message_view, written[-PAGE_MESSAGES:]))
    return views.Write(shown_name(key), reducer, preview, shown)
