"""Noticing that data was changed in place, without copying it."""

from __future__ import annotations

import dataclasses
import operator
import pickle
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from types import CellType

import xxhash
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from pydantic import BaseModel

from graphstep.common.names import is_own_class
from graphstep.engine.values.arrays import is_bulk

INPUT_CHANGED = "gave a subgraph a value that was changed in place"

_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})


class Mutation:
    """Remembers what each container in a value holds. Clients and the like are not looked into."""

    def __init__(self, value: object) -> None:
        self._value = value
        self._before = _contents(value)

    def has_happened(self) -> bool:
        try:
            now = _contents(self._value)
        except RuntimeError:  # Another thread is changing it at this moment.
            return True
        return len(now) != len(self._before) or not all(map(operator.is_, now, self._before))


def _contents(value: object) -> list[object]:
    found: list[object] = []
    seen, waiting = set(), [value]
    while waiting:
        if id(each := waiting.pop()) not in seen:
            seen.add(id(each))
            parts = list(_parts(each))
            found += parts
            found.append(each)
            waiting += (part for part in parts if type(part) not in _SCALARS)
    return found


def _parts(value: object) -> Iterable[object]:
    if isinstance(value, dict):
        return (*value, *value.values())
    if isinstance(value, list | tuple | set | deque):
        return value
    if isinstance(value, BaseMessage):  # LangGraph gives messages their ids in place.
        return (value.content,)
    if isinstance(value, CellType):
        with suppress(ValueError):
            return (value.cell_contents,)
    if isinstance(value, Runnable | type):
        return ()
    if dataclasses.is_dataclass(value):
        return (getattr(value, field.name, None) for field in dataclasses.fields(value))
    if isinstance(value, bytearray) or is_bulk(value):
        with suppress(Exception):
            return (sys.intern(xxhash.xxh3_128_hexdigest(pickle.dumps(value))),)
    if isinstance(value, BaseModel) or is_own_class(type(value)):
        return tuple(getattr(value, "__dict__", {}).values())
    return ()
