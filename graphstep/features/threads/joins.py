"""Mending what a join had counted at a checkpoint.

LangGraph saves in the background, while the next step adds to the set that a join counts
its inputs in. So a checkpoint may count a node that had yet to run, and going on from it
would run the join too early, or never.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from itertools import pairwise
from typing import TYPE_CHECKING

from graphstep.compat.stock_tasks import Join, read_join
from graphstep.compat.stock_values import Stored, UnreadableError, decode
from graphstep.features.threads.tables import Tables

if TYPE_CHECKING:
    from graphstep.features.threads.thread import Point


class Joins:
    def __init__(self, tables: Tables, thread_id: str) -> None:
        self._tables = tables
        self._thread_id = thread_id
        self._arrivals: dict[tuple[str, str], dict[str, set[str]]] = {}

    def mend(self, point: Point, stored: Stored) -> None:
        for channel, value in stored.values.items():
            join = read_join(channel, value)
            if join and join.counted and (early := self._too_soon(point, channel, join)):
                stored.values[channel] = join.without(early)

    def _too_soon(self, point: Point, channel: str, join: Join) -> set[str]:
        """The nodes that it counts, although their writes came only from here on."""
        line, arrivals = [point, *point.ancestors()][::-1], self._arrived(point, channel)
        if line[0].source != "input" or not all(
            each.follows_directly or each.source == "input" for each in line
        ):
            return set()  # Writes that were not stored may have been counted.
        counted: set[str] = set()
        for earlier, following in pairwise(line):
            if not join.is_deferred and join.is_full(counted):
                counted = set()
            if following.follows_directly:
                counted |= arrivals.get(earlier.id, set())
        later = {name for at, names in arrivals.items() if at >= point.id for name in names}
        return (join.counted & later) - counted

    def _arrived(self, point: Point, channel: str) -> dict[str, set[str]]:
        """The nodes that wrote to a join after each checkpoint."""
        place = point.namespace, channel
        if place not in self._arrivals:
            found = self._arrivals[place] = defaultdict[str, set[str]](set)
            for checkpoint_id, value in self._tables.writes_to(self._thread_id, *place):
                with contextlib.suppress(UnreadableError):
                    found[checkpoint_id].add(str(decode(value)))
        return self._arrivals[place]
