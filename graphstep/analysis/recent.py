"""The states that were last looked at. Each click shows a new one beside the one before."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

from graphstep.engine.states import States
from graphstep.storage.journal import Event


class RecentStates(States):
    """Its values are shared, and must not be changed."""

    def values(self, boundary: Event, seq: int, only: str | None = None) -> dict[str, Any]:
        # A subgraph that a node makes may turn up later, and with it the reducers of more keys.
        readable = len(self.layout(boundary).specs)
        place = _place_for((boundary, tuple(self.finished(boundary, seq)), readable, only))
        if not place:
            place.append(super().values(boundary, seq, only))
        return dict(place[0])


@lru_cache(maxsize=4)
def _place_for(state: Hashable) -> list[dict[str, Any]]:
    return []
