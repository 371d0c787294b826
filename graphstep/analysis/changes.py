"""The differences between two states. Messages are matched by id, never by place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from graphstep.analysis.messages import is_conversation, is_message, message_view
from graphstep.engine.values.arrays import is_frame
from graphstep.engine.values.equality import common_ends, same
from graphstep.engine.values.plain import attributes_of, fields_of
from graphstep.engine.values.spelling import one_line
from graphstep.engine.values.tables import first_rows
from graphstep.views import Change, Message, Table

_VALUE_LENGTH = 400
_DEPTH = 6
_CELLS = 10
_ABSENT: Any = object()

Difference = tuple[str, str, Any, Any]
"""A key, a place inside it, and the values there before and after."""


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Difference]:
    for key in {**after, **before}:
        for place, old, new in _compare("", before.get(key, _ABSENT), after.get(key, _ABSENT), 0):
            yield key, place, old, new


def changes(
    before: Mapping[str, Any], after: Mapping[str, Any], limit: int
) -> tuple[tuple[Change, ...], int]:
    """The first differences, and how many more there are."""
    found = list(differences(before, after))
    shown = tuple(
        Change(
            key,
            "added" if old is _ABSENT else "removed" if new is _ABSENT else "changed",
            place,
            _shown(old),
            _shown(new),
        )
        for key, place, old, new in found[:limit]
    )
    return shown, len(found) - len(shown)


def _shown(value: object) -> str | Message | Table | None:
    if value is _ABSENT:
        return None
    if is_message(value):
        return message_view(value)
    return first_rows(value) or one_line(value, _VALUE_LENGTH)[0]


def _compare(place: str, old: Any, new: Any, depth: int) -> Iterator[tuple[str, Any, Any]]:
    if same(old, new):
        return
    if old is _ABSENT and is_conversation(new):
        old = []
    if depth < _DEPTH and isinstance(old, list) and isinstance(new, list):
        for index, before, after in _paired(old, new):
            yield from _compare(f"{place}[{index}]", before, after, depth + 1)
    elif cells := _changed_cells(old, new):
        yield from ((place + cell, before, after) for cell, before, after in cells)
    elif depth < _DEPTH and (parts := _parts(old, new)):
        for key in {**parts[1], **parts[0]}:
            before, after = (side.get(key, _ABSENT) for side in parts)
            yield from _compare(f"{place}.{key}", before, after, depth + 1)
    else:
        yield place, old, new


def _changed_cells(old: Any, new: Any) -> list[tuple[str, Any, Any]]:
    """Of two DataFrames with the same rows and columns, if few enough differ to be listed."""
    if not (is_frame(old) and is_frame(new) and old.index.equals(new.index)):
        return []
    if not (old.columns.equals(new.columns) and old.dtypes.equals(new.dtypes)):
        return []
    cells = (
        (f".loc[{row!r}, {name!r}]", before, after)
        for (name, one), (_, other) in zip(old.items(), new.items(), strict=True)
        if not one.equals(other)
        for row, before, after in zip(old.index, one, other, strict=True)
        if not same(before, after)
    )
    found = list(islice(cells, _CELLS + 1))
    return found if len(found) <= _CELLS else []


def _parts(old: object, new: object) -> tuple[Mapping[Any, Any], Mapping[Any, Any]] | None:
    if type(old) is not type(new) or is_message(old):
        return None
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return old, new
    before, after = (attributes_of(side) or fields_of(side) for side in (old, new))
    return None if before is None or after is None else (before, after)


def _paired(old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[int, Any, Any]]:
    """The items that stand for each other in two lists, after their common start and end."""
    start, end = common_ends(old, new)
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    old_ids, new_ids = [_id(item) for item in gone], [_id(item) for item in come]
    if all(old_ids) and all(new_ids):
        by_id, kept = dict(zip(old_ids, gone, strict=True)), set(new_ids)
        if [name for name in old_ids if name in kept] == [n for n in new_ids if n in by_id]:
            for index, item in enumerate(gone, start):
                if _id(item) not in kept:
                    yield index, item, _ABSENT
            for index, item in enumerate(come, start):
                yield index, by_id.get(_id(item), _ABSENT), item
            return
    for offset in range(max(len(gone), len(come))):
        before = gone[offset] if offset < len(gone) else _ABSENT
        yield start + offset, before, come[offset] if offset < len(come) else _ABSENT


def _id(item: Any) -> str | None:
    if not is_message(item):
        return None
    found = item.get("id") if isinstance(item, Mapping) else item.id
    return found if isinstance(found, str) else None
