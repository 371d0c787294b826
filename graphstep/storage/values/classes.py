"""Stored names of classes, also of those that a function or a type argument makes."""

from __future__ import annotations

import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from graphstep.common.names import find, name_of

_labels: WeakKeyDictionary[type, str] = WeakKeyDictionary()
_unnamed: WeakValueDictionary[str, type] = WeakValueDictionary()
_lock = threading.Lock()


def label_of(kind: type) -> str:
    """`module:Name`. If that does not lead to the class, a mark follows that does, in this process.

    The label of a generic model goes on with those of its origin and arguments, a line each.
    """
    name = name_of(kind)
    if find(name) is kind:
        return name
    with _lock:
        label = _labels.get(kind)
    if label is None:
        generic = getattr(kind, "__pydantic_generic_metadata__", None) or {}
        made_of = [generic["origin"], *generic["args"]] if generic.get("origin") else []
        lines = [name_of(each) if isinstance(each, type) else "?" for each in made_of]
        label = "\n".join([f"{name}#{uuid.uuid4().hex[:8]}", *lines])
        with _lock:
            label = _labels.setdefault(kind, label)
            _unnamed[label] = kind
    return label


def class_at(label: str, *, may_import: bool) -> type | None:
    """The class with this label, or else the one that has taken its place since."""
    if kind := _unnamed.get(label):
        return kind
    first, *made_of = label.split("\n")
    name, mark, _ = first.partition("#")
    module = name.partition(":")[0]
    if may_import and module not in sys.modules:
        with suppress(Exception):
            import_module(module)
    found = find(name)
    if not isinstance(found, type) and mark:
        found = _newest(name) or _generic(made_of, may_import)
        if found:
            _unnamed[label] = found
    return found if isinstance(found, type) else None


def stock_name(label: str) -> tuple[str, str]:
    """The module and the name under which LangGraph's serializer knows the class."""
    module, _, path = label.partition("#")[0].partition(":")
    outer, bracket, arguments = path.partition("[")
    return module, outer.rpartition(".")[2] + bracket + arguments


def _generic(made_of: list[str], may_import: bool) -> Any:
    if not made_of:
        return None
    origin, *arguments = (class_at(f"{name}#", may_import=may_import) for name in made_of)
    if not hasattr(origin, "__pydantic_generic_metadata__"):
        return None
    with suppress(TypeError):
        return origin[tuple(arguments)] if all(arguments) else origin  # type: ignore[index]
    return origin


def _newest(name: str) -> type | None:
    module, _, path = name.partition(":")
    alike = [k for k in _all_classes() if k.__qualname__ == path and k.__module__ == module]
    return alike[-1] if alike else None


def _all_classes() -> Iterator[type]:
    level: list[type] = [object]
    seen: set[int] = set()
    while level:
        below: list[type] = [*chain.from_iterable(map(type.__subclasses__, level))]
        level = [kind for kind in below if id(kind) not in seen]
        seen.update(map(id, level))
        yield from level
