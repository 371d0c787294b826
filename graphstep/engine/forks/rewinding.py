"""Where a fork has to begin, if going on from its snapshot could end otherwise than its source."""

from __future__ import annotations

from itertools import takewhile
from typing import NamedTuple

from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.history import ACTS, History, last_by, upto
from graphstep.engine.mutation import INPUT_CHANGED
from graphstep.engine.snapshot import snapshot_id
from graphstep.storage.journal import Event


class Rewind(NamedTuple):
    snapshot: str
    level: int | None
    notice: str


def rewind_for(edit: CheckedEdit) -> Rewind | None:
    """The start of the enclosing task that cannot be resumed, if the edit can be made there."""
    past, found = edit.past, None
    while marks := past.unresumable_now() + _later_marks(edit.driver.history, past):
        mark = min(marks, key=lambda mark: past.first_entered[mark["key"]])
        start = last_by(past.snapshots, past.first_entered[mark["key"]])
        if start is None or (edit.keys and start.seq < edit.boundary.seq):
            break
        found = Rewind(
            snapshot_id(start),
            edit.states.stack(edit.snapshot).index(edit.boundary) if edit.keys else None,
            f"This fork begins at the start of `{mark['name']}`, and not inside it, since that"
            f" {mark['unresumable']}. The steps inside it run again.",
        )
        past = History(past.events[: upto(past.events, start.seq)])
    return found


def _later_marks(source: History, past: History) -> list[Event]:
    """A subgraph resumes with copies, so its caller would also miss the changes still to come."""
    inside = {event["key"] for event in past.unfinished() if not event["direct"]}
    later = source.events[len(past.events) :] if inside else []
    return [
        event
        for event in takewhile(lambda event: event.kind not in ACTS, later)
        if event.get("unresumable") == INPUT_CHANGED and event["key"] in inside
    ]
