"""Mending a list that went on growing while its checkpoint waited to be saved.

LangGraph saves in the background, while later steps add to the very list that a `Topic`
holds, or that a reducer extends in place. So a checkpoint may end with items that had yet to
be written, and going on from it would add them a second time.
"""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from graphstep.common.encoded import Encoded
from graphstep.compat.stock_tasks import is_state_key, is_update_write
from graphstep.compat.stock_values import Stored, UnreadableError
from graphstep.features.threads.stored_lists import items_of, list_of
from graphstep.features.threads.tables import Tables

if TYPE_CHECKING:
    from graphstep.features.threads.thread import Point


class Topics:
    def __init__(self, tables: Tables, thread_id: str) -> None:
        self._tables = tables
        self._thread_id = thread_id
        self._written: dict[tuple[str, str], dict[str, list[Encoded]]] = {}

    def mend(self, point: Point, stored: Stored) -> None:
        for key, value in stored.values.items():
            with contextlib.suppress(UnreadableError):  # It is marked where it is shown.
                items = items_of(value) if is_state_key(key) else None
                if items and (early := self._too_soon(point, key, items)):
                    stored.values[key] = list_of(items[:-early])

    def _too_soon(self, point: Point, key: str, items: list[Encoded]) -> int:
        """How many of the last items came only from here on, if the writes explain them all."""
        # This spares reading all the writes to a key that each of them replaces.
        if point.follows_directly and len(items) <= len(self._added_before(point, key)):
            return 0
        written = self._by_checkpoint(point, key)
        later = Counter(item for at, each in written.items() if at >= point.id for item in each)
        if items[-1] not in later:
            return 0
        earlier = Counter(self._items_by(point, key))
        kept, rest = items[: earlier.total()], items[earlier.total() :]
        return len(rest) if Counter(kept) == earlier and Counter(rest) <= later else 0

    def _items_by(self, point: Point, key: str) -> Iterator[Encoded]:
        """What had been added by a checkpoint, in no order."""
        for each in (point, *point.ancestors()):
            parent = each.parent
            if parent and each.follows_directly and len(parent.children) == 1:
                yield from self._by_checkpoint(each, key).get(parent.id, ())
            elif each.follows_directly:
                yield from self._added_before(each, key)
            else:
                # No stored write accounts for a change here, so its value has to be believed.
                stored = self._stored(each)
                before = self._stored(parent).versions.get(key) if parent else None
                if stored.versions.get(key) != before:
                    yield from (key in stored.values and items_of(stored.values[key])) or ()
                    return

    def _stored(self, point: Point) -> Stored:
        return self._tables.checkpoint(self._thread_id, point.namespace, point.id)

    def _added_before(self, point: Point, key: str) -> list[Encoded]:
        """By the superstep that led here. What `update_state` wrote went to another child."""
        at = point.parent.id if point.parent else ""
        writes = self._tables.writes_at(self._thread_id, point.namespace, at)
        return _flat(
            w.value for w in writes if w.channel == key and not is_update_write(w.task, at)
        )

    def _by_checkpoint(self, point: Point, key: str) -> dict[str, list[Encoded]]:
        place = point.namespace, key
        if place not in self._written:
            found = defaultdict[str, list[Encoded]](list)
            for checkpoint_id, value in self._tables.writes_to(self._thread_id, *place):
                found[checkpoint_id] += _flat([value])
            self._written[place] = found
        return self._written[place]


def _flat(writes: Iterable[Encoded]) -> list[Encoded]:
    """A `Topic` takes one item, or a list of them."""
    found: list[Encoded] = []
    for write in writes:
        items = items_of(write)
        found += [write] if items is None else items
    return found
