"""Working something out for each message of a conversation, and again only if that has changed."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from langchain_core.messages import BaseMessage

from graphstep.engine.values.plain import NESTING_LIMIT

NOT_SENT = frozenset({"id", "response_metadata", "usage_metadata", "artifact", "chunk_position"})
"""No provider is sent these parts of a message, and most of them differ from run to run."""

_EQUALS_NOTHING = object()
_Result = TypeVar("_Result")


class MessageCache(Generic[_Result]):
    """A long conversation comes again and again, and comparing costs far less than describing.

    `describe` may read all of a message that is sent. Any thread may use the cache.
    """

    def __init__(self, describe: Callable[[Any], _Result]) -> None:
        self._describe = describe
        self._known: dict[int, tuple[object, _Result, weakref.ref[BaseMessage]]] = {}
        self._last: tuple[list[object], list[_Result]] = [], []

    def of(self, messages: Sequence[Any]) -> list[_Result]:
        """They mostly begin with the whole of the last conversation, which one comparison shows."""
        copies, results = self._last
        try:
            is_continued = list(map(vars, messages[: len(copies)])) == copies
        except (TypeError, ValueError):  # One is no message, or holds an array.
            is_continued = False
        copies, results = (copies, results) if is_continued else ([], [])
        new = [self._entry(message) for message in messages[len(copies) :]]
        results = [*results, *(entry[1] for entry in new)]
        self._last = [*copies, *(entry[0] for entry in new)], results
        return results

    def _entry(self, message: Any) -> tuple[object, _Result, object]:
        key, known = id(message), self._known
        with suppress(ValueError):  # An array will not say whether it is equal.
            if (entry := known.get(key)) and entry[0] == vars(message):
                return entry
        if not isinstance(message, BaseMessage):
            return _EQUALS_NOTHING, self._describe(message), None
        fields = vars(message).items()
        copy = {name: value if name in NOT_SENT else _copy(value) for name, value in fields}
        alive = weakref.ref(message, lambda _: known.pop(key, None))
        known[key] = entry = copy, self._describe(message), alive
        return entry


def _copy(value: Any, depth: int = 0) -> object:
    """A copy that equals plain data until that changes. Any other object counts as changed."""
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    if depth < NESTING_LIMIT and isinstance(value, dict):
        return {key: _copy(item, depth + 1) for key, item in value.items()}
    if depth < NESTING_LIMIT and type(value) in (list, tuple):
        return type(value)([_copy(item, depth + 1) for item in value])
    return _EQUALS_NOTHING
