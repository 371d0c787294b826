"""Values as text for a person: JSON where they are JSON, and else with the names of their types."""

from __future__ import annotations

import datetime
import enum
import json
import pathlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage

from graphstep.engine.values import arrays
from graphstep.engine.values.plain import (
    NESTING_LIMIT,
    TOO_DEEP,
    attributes_of,
    fields_of,
    opened,
    to_text,
)
from graphstep.engine.values.tables import table_as_text

_JSON_SCALARS = frozenset({str, int, float, bool, type(None)})
_SHORT_BYTES = 24


class _Container(NamedTuple):
    opening: str
    items: dict[Any, Any] | list[Any]
    closing: str


def one_line(value: object, limit: int) -> tuple[str, bool]:
    """The start of a value's text, and whether that is all of it. The rest is not looked at."""
    text = ""
    for piece in _pieces(value, limit, ()):
        text += piece
        if len(text) > limit:
            return text[: limit - 1] + "…", False
    return text, True


def in_full(value: object) -> str:
    """A string as it is, and anything else with an item on each line."""
    if _is_json(value, 0):
        return to_text(value)
    return "".join(_pieces(value, None, ()))


def _is_json(value: object, depth: int) -> bool:
    """Messages count, since their JSON says what they are."""
    if type(value) in _JSON_SCALARS or isinstance(value, BaseMessage):
        return value == value or not isinstance(value, float)
    if type(value) is dict and all(type(key) is str for key in value):
        value = list(value.values())
    return (
        type(value) is list
        and depth < NESTING_LIMIT
        and all(type(item) is str or _is_json(item, depth + 1) for item in value)
    )


def _pieces(value: object, limit: int | None, around: tuple[int, ...]) -> Iterator[str]:
    """With a limit, on one line and with strings cut there."""
    indent = "" if limit else "\n" + "  " * len(around)
    if not limit and (table := table_as_text(value)):
        yield table.replace("\n", indent + "  ")
        return
    top = _spelled(value, limit)
    if isinstance(top, str):
        yield top
        return
    if id(value) in around or len(around) > NESTING_LIMIT:
        yield json.dumps(TOO_DEEP)
        return
    inside = (*around, id(value))
    if not limit and arrays.is_bulk(value):
        indent = ""
    before = indent and indent + "  "
    yield top.opening
    for number, item in enumerate(top.items):
        yield ("," + (before or " ")) if number else before
        if isinstance(top.items, dict):
            yield from _pieces(item, limit or 2**31, inside)
            yield ": "
            item = top.items[item]
        yield from _pieces(item, limit or (None if indent else 2**31), inside)
    yield (indent if top.items else "") + top.closing


def _spelled(value: Any, limit: int | None) -> str | _Container:
    kind, name = type(value), type(value).__name__
    if kind in _JSON_SCALARS:
        return json.dumps(value[:limit] if kind is str else value, ensure_ascii=False)
    if isinstance(value, enum.Enum):
        return f"{name}.{value.name}" if value.name else f"{name}({value.value})"
    if arrays.is_bulk(value):
        label = f"{'array' if name == 'ndarray' else name} ({arrays.measure(value)}) "
        return _labelled(label, arrays.head(value, limit or value.size + 1))
    if isinstance(value, datetime.date | datetime.time):
        zone = getattr(getattr(value, "tzinfo", None), "key", "")
        return "NaT" if value != value else f"{name}({value}{zone and ' '}{zone})"
    if isinstance(value, bytes | bytearray):
        return repr(value) if len(value) <= _SHORT_BYTES else f"<{len(value):,} bytes>"
    if isinstance(value, datetime.timedelta | complex) or arrays.is_numpy_scalar(value):
        return f"{name}({str(value).strip('()')})"
    if (attributes := attributes_of(value)) is not None:
        return _labelled(f"{name} ", attributes)
    top = opened(value)
    if isinstance(top, dict | list):
        return _container(value, top)
    if isinstance(value, BaseException) or (top is not value and str(top).startswith("<")):
        return str(top)  # It names its type already.
    name = "Path" if isinstance(value, pathlib.Path) else name
    return f"{name}({json.dumps(top[:limit] if isinstance(top, str) else top, ensure_ascii=False)})"


def _container(value: Any, items: dict[Any, Any] | list[Any]) -> str | _Container:
    kind, label = type(value), type(value).__name__
    if kind is tuple:
        return _Container("(", items, ",)" if len(items) == 1 else ")")
    if isinstance(value, set | frozenset):
        return _Container(f"{label} {{", items, "}")
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        items = dict(zip(value._fields, value, strict=False))
    elif isinstance(value, deque) and value.maxlen is not None:
        label += f" (maxlen {value.maxlen})"
    elif isinstance(value, defaultdict):
        label += f" ({getattr(value.default_factory, '__name__', value.default_factory)})"
    elif kind in (list, dict) or isinstance(value, BaseMessage):
        label = ""
    elif not isinstance(value, Mapping | list | tuple | deque) and fields_of(value) is None:
        label = ""  # A `Send` or an `Overwrite`, whose keys say so.
    return _labelled(label and f"{label} ", items)


def _labelled(label: str, items: Any) -> str | _Container:
    if not isinstance(items, dict | list):
        return label + one_line(items, 2**31)[0]
    opening, closing = "{}" if isinstance(items, dict) else "[]"
    return _Container(label + opening, items, closing)
