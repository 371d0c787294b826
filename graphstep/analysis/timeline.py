"""A run's journal as the moments of a timeline."""

from __future__ import annotations

from collections.abc import Sequence

from graphstep.engine.history import History, upto
from graphstep.engine.snapshot import snapshot_id
from graphstep.storage.journal import Event
from graphstep.views import Moment, Step, Timeline

_NOTES = {"input": "new input", "answer": "answered", "retry": "retried", "fork": "forked"}
_NOTES["inside"] = "forked at a layer"


def timeline(history: History, since: int) -> Timeline:
    snapshots = history.snapshots
    moments = tuple(_moment(history, index) for index in range(max(since, 0), len(snapshots)))
    tail = history.steps[upto(history.steps, snapshots[-1].seq) :]
    return Timeline(moments, tuple(map(step_view, tail)))


def leading_to(history: History, index: int) -> Sequence[Event]:
    """The events between a snapshot and the one before it."""
    snapshots, events = history.snapshots, history.events
    start = upto(events, snapshots[index - 1].seq) if index else 0
    return events[start : upto(events, snapshots[index].seq)]


def step_view(step: Event) -> Step:
    return Step(
        id=step.seq,
        name="input" if step.kind == "entry" else step["name"],
        outcome=step["outcome"],
        seconds=step["seconds"],
        retries=tuple(step.get("retries", ())),
        error=step.get("error", ""),
        wrote=tuple(step["wrote"]),
        notes=tuple(step.get("notes", ())),
        by_hand=bool(step.get("by_hand")),
        unknown_keys=tuple(step.get("unknown_keys", ())),
        **step.get("usage", {}),
    )


def _moment(history: History, index: int) -> Moment:
    snapshot, events = history.snapshots[index], leading_to(history, index)
    depth, frame = 0, snapshot["frame"]
    while outer := history.boundaries[frame][0].get("outer"):
        depth, frame = depth + 1, outer
    notes = [
        "forked and edited" if event.get("edits") or event.get("action") else _NOTES[event.kind]
        for event in events
        if event.kind in _NOTES and (event.kind != "answer" or event.has_value)
    ]
    return Moment(
        index=index,
        id=snapshot_id(snapshot),
        next=dict(snapshot["next"]),
        steps=tuple(step_view(event) for event in events if event.kind == "step"),
        edges=tuple((a, b) for event in events for a, b in event.get("edges", ())),
        dropped=tuple((a, b) for event in events for a, b in event.get("dropped", ())),
        depth=depth,
        note=notes[-1] if notes and index else "",
    )
