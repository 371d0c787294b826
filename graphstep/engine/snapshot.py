"""A snapshot: a place in a run that can be looked at, and forked from."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

from graphstep.storage.journal import Event

if TYPE_CHECKING:
    from graphstep.engine.states import States


def snapshot_id(event: Event) -> str:
    return f"{event.run_id}:{event.seq}"


class Snapshot:
    def __init__(self, event: Event, states: States) -> None:
        self.id = snapshot_id(event)
        self._event = event
        self._states = states

    @property
    def next(self) -> list[str]:
        """The tasks that were still to run, sorted."""
        return sorted(Counter(self._event["next"]).elements())

    @property
    def subgraph(self) -> str:
        """The node whose graph `values` belongs to; empty for the root graph."""
        return str(self._states.stack(self._event)[-1].get("path", ""))

    @cached_property
    def values(self) -> Any:
        """The state of the innermost graph. It is read when first asked for."""
        boundary = self._states.stack(self._event)[-1]
        return self._states.layout(boundary).whole(self._states.values(boundary, self._event.seq))

    def __repr__(self) -> str:
        return f"<Snapshot {self.id} next={self.next}>"
