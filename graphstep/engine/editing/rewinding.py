"""Where a fork has to begin, if going on from its snapshot could end otherwise than its source."""

from __future__ import annotations

from typing import NamedTuple

from graphstep.engine.editing.edit import Edit
from graphstep.engine.history import History, last_by, upto
from graphstep.engine.snapshot import snapshot_id


class Rewind(NamedTuple):
    snapshot: str
    level: int | None
    notice: str


def rewind_for(edit: Edit) -> Rewind | None:
    """The start of the enclosing task that cannot be resumed, if the edit can be made there."""
    past, found = edit.past, None
    while marks := past.unresumable_now():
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
