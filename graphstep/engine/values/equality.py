"""Whether two values are the same, found quickly also where they are large."""

from __future__ import annotations

import datetime
import json
import operator
from collections.abc import Sequence
from typing import Any

from graphstep.common.encoded import pack_exactly
from graphstep.engine.values import arrays
from graphstep.engine.values.plain import attributes_of, essence, to_plain

_STRETCH = 200


def same(old: object, new: object) -> bool:
    """Equal and of one type, so that 1 differs from True and from 1.0."""
    if old is new:
        return True
    if type(old) is not type(new):
        return False
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) == common_start(old, new)
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and same([*old.values()], [new[key] for key in old])
    if isinstance(old, datetime.datetime) and isinstance(new, datetime.datetime):
        return (str(old), str(old.tzinfo)) == (str(new), str(new.tzinfo))
    if arrays.is_bulk(old):
        known = arrays.is_same_bulk(old, new)
        return same(arrays.as_lists(old), arrays.as_lists(new)) if known is None else known
    # Each snapshot has an object of its own, and such a class finds no two of them equal.
    if type(old).__eq__ is object.__eq__ and attributes_of(old) is not None:
        return bool(to_plain(old) == to_plain(new))
    try:
        return bool(old == new) or (old != old and new != new)
    except Exception:  # It may hold an array, and a class's own `__eq__` may raise.
        return bool(to_plain(old) == to_plain(new))


def alike(one: Any, other: Any) -> bool:
    """Whether two values differ at most in ids. Only what is not the same is spelled out."""
    if type(one) is type(other) is list:
        start = common_start(one, other)
        return len(one) == len(other) and all(map(alike, one[start:], other[start:]))
    if type(one) is type(other) is dict and one.keys() == other.keys() and "id" not in one:
        return all(alike(item, other[key]) for key, item in one.items())
    return same(one, other) or gist(one) == gist(other)


def gist(value: object) -> str:
    """A text that values share if they are alike."""
    return json.dumps(essence(value), sort_keys=True)


def common_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items are the same, from the first on."""
    shorter = min(len(old), len(new))
    for start in range(0, shorter, _STRETCH):
        end = min(start + _STRETCH, shorter)
        ours, theirs = old[start:end], new[start:end]
        if not (all(map(operator.is_, ours, theirs)) or pack_alike(ours, theirs)):
            for index in range(start, end):
                if not same(old[index], new[index]):
                    return index
    return shorter


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are the same at the start, and how many of the others at the end."""
    start = common_start(old, new)
    return start, common_start(old[start:][::-1], new[start:][::-1])


def pack_alike(old: object, new: object) -> bool:
    """A short way to yes. No says nothing: the keys may be in another order, for one."""
    try:
        return pack_exactly(old) == pack_exactly(new)
    except TypeError:
        return False
