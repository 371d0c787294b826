"""One object in two places of a value stays one object, so that a change in place shows in both."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Send

from graphstep.storage.values.objects import attributes_of, form_of, set_attribute

Path = list[int | str]
"""Positions in lists and dicts, and names of attributes."""
Link = Sequence[Path]
"""A place, and the earlier place whose object it holds."""

_MOST_OBJECTS = 10_000
_LEAVES = frozenset({str, int, float, bool, bytes, type(None)})


class LinkFinder:
    """Finds the links in a series of values. Lists of ids that stay are looked through once."""

    def __init__(self) -> None:
        self._lists: dict[int, list[int]] = {}
        self._ids: set[int] = set()

    def links_in(self, value: object, ids: list[int], more: list[list[int]]) -> list[Link]:
        """`ids` and `more` are those of the value's changeable objects."""
        changeable = set(ids)
        if len(changeable) == len(ids) and (not more or self._are_distinct(more, changeable)):
            return []
        return _links_in(value, changeable.union(*more))

    def _are_distinct(self, lists: list[list[int]], others: set[int]) -> bool:
        old, self._lists = self._lists, dict(zip(map(id, lists), lists, strict=True))
        self._ids.difference_update(*(old[key] for key in old.keys() - self._lists.keys()))
        self._ids.update(*(self._lists[key] for key in self._lists.keys() - old.keys()))
        if len(self._ids) == sum(map(len, lists)):
            return self._ids.isdisjoint(others)
        self._lists, self._ids = {}, set()  # Taking one list out would take ids of another along.
        return False


def _links_in(value: object, changeable: set[int]) -> list[Link]:
    """The outermost objects are looked at first."""
    # Each object comes with the place in this list of the one that holds it, and its step there.
    found: list[tuple[object, int, int | str]] = [(value, 0, 0)]
    firsts: dict[int, int] = {}
    repeats: list[tuple[int, int]] = []
    for place, (item, _, _) in enumerate(found):
        if (key := id(item)) in changeable and firsts.setdefault(key, place) != place:
            repeats.append((place, firsts[key]))
        elif len(found) < _MOST_OBJECTS and not isinstance(item, BaseMessage):
            inner = (
                (each, place, step) for step, each in _inside(item) if type(each) not in _LEAVES
            )
            found += islice(inner, _MOST_OBJECTS - len(found))

    def path_to(place: int) -> Path:
        path: Path = []
        while place:
            _, place, step = found[place]
            path.append(step)
        return path[::-1]

    links = [(path_to(place), path_to(first)) for place, first in repeats]
    # A cycle is stored as one pickle, which has its own links.
    return [(path, first) for path, first in links if path[: len(first)] != first]


def linked(value: Any, links: Iterable[Link]) -> Any:
    """The value with its links. A place that it has lost, with its class, is left out."""
    for path, first in links:
        try:
            shared = value
            for step in first:
                shared = _at(shared, step)
            value = _with(value, path, shared)
        except (LookupError, TypeError):
            continue
    return value


def _inside(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return enumerate(list(value.values()))
    if isinstance(value, list | tuple | deque):
        return enumerate(list(value))
    has_fields = type(value) is Send or form_of(type(value)) in ("model", "dataclass", "object")
    return attributes_of(value).items() if has_fields else ()


def _at(value: Any, step: int | str) -> Any:
    if isinstance(step, str):
        return dict(_inside(value))[step]
    return value[list(value)[step]] if isinstance(value, dict) else value[step]


def _with(value: Any, path: Path, shared: object) -> Any:
    if not path:
        return shared if type(value) is type(shared) else value
    step = path[0]
    old = _at(value, step)
    if (new := _with(old, path[1:], shared)) is old:
        return value
    if isinstance(step, str):
        set_attribute(value, step, new)
    elif isinstance(value, tuple):
        return tuple.__new__(type(value), [*value[:step], new, *value[step + 1 :]])
    else:
        value[list(value)[step] if isinstance(value, dict) else step] = new
    return value
