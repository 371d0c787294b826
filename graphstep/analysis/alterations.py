"""How a value that has been through a serializer differs from the one that went in."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from graphstep.common.names import is_own_class, name_of
from graphstep.engine.values import arrays
from graphstep.engine.values.equality import pack_alike, same
from graphstep.engine.values.plain import NESTING_LIMIT, attributes_of
from graphstep.storage.values.losses import is_stand_in

Kind = Literal[
    "refused", "zone", "tuple", "class", "default", "type", "maxlen", "keys", "read-only", "value"
]


class Alteration(NamedTuple):
    kind: Kind
    place: str
    """Where inside the value, such as `[2].due`; empty for all of it."""
    before: object
    after: object
    """For one that is refused, the error."""


Trip = Callable[[Any], object]
"""Writes a value and reads it back."""


def alterations(
    value: object, trip: Trip, as_read: Callable[[object], object] = lambda value: value
) -> Iterator[Alteration]:
    """`as_read` is what happens to a value on its way to a node, with or without the trip."""
    try:
        after = trip(value)
    except Exception as error:
        yield from _refusals("", value, error, trip, 0)
    else:
        yield from _compare("", as_read(value), as_read(after), 0)


def _refusals(
    place: str, value: object, error: Exception, trip: Trip, depth: int
) -> Iterator[Alteration]:
    """The smallest parts that cannot be written or read."""
    is_inside = False
    for step, part in (_parts(value) or {}).items() if depth < NESTING_LIMIT else ():
        try:
            trip(part)
        except Exception as inner:
            is_inside = True
            yield from _refusals(place + step, part, inner, trip, depth + 1)
    if not is_inside:
        yield Alteration("refused", place, value, error)


def _compare(place: str, old: Any, new: Any, depth: int) -> Iterator[Alteration]:
    if old is new or is_stand_in(old) or depth > NESTING_LIMIT or pack_alike(old, new):
        return
    if _was_loaded_by_path(type(old)):
        return
    kind = _kind(old, new)
    if kind:
        yield Alteration(kind, place, old, new)
    if kind not in (None, "tuple", "default", "maxlen"):
        return
    before, after = _parts(old), _parts(new)
    if before is None or after is None:
        if not _is_equal(old, new):
            yield Alteration("value", place, old, new)
        return
    for step, part in before.items():
        if step in after:
            yield from _compare(place + step, part, after[step], depth + 1)
        else:
            yield Alteration("value", place + step, part, None)
    if after.keys() - before.keys():
        yield Alteration("value", place, old, new)


def _kind(old: Any, new: Any) -> Kind | None:
    # By name, since a project's module may have been loaded anew.
    if name_of(type(old)) != name_of(type(new)):
        return _other_type(old, new)
    if isinstance(old, datetime.datetime) and _has_rules(old) and not _has_rules(new):
        return "zone"
    if isinstance(old, deque) and old.maxlen != new.maxlen:
        return "maxlen"
    if isinstance(old, dict) and old.keys() != new.keys():
        return "keys"
    if arrays.is_array(old) and old.flags.writeable and not new.flags.writeable:
        return "read-only" if same(old, new) else "value"
    return None


def _other_type(old: Any, new: Any) -> Kind | None:
    if type(old) is tuple and type(new) is list:
        return "tuple"
    if isinstance(old, defaultdict) and type(new) is dict:
        return "default"
    if isinstance(old, BaseModel | enum.Enum) or dataclasses.is_dataclass(old):
        return "class"
    # Such as the text of a message, which LangChain gives as a subclass of `str`.
    is_text = isinstance(old, str) and type(new) is str and not is_own_class(type(old))
    return None if is_text and old == new else "type"


def _was_loaded_by_path(kind: type) -> bool:
    """Then nothing can import it here, which says nothing of how the graph is deployed."""
    return kind.__module__ not in sys.modules and kind.__qualname__.isidentifier()


def _has_rules(moment: datetime.datetime) -> bool:
    """Whether its zone is more than a fixed offset."""
    return moment.tzinfo is not None and moment.tzinfo.utcoffset(None) is None


def _is_equal(old: Any, new: Any) -> bool:
    if isinstance(old, datetime.datetime):
        return (old.isoformat(), old.utcoffset()) == (new.isoformat(), new.utcoffset())
    if isinstance(old, str | set | frozenset):
        return bool(old == new)
    # Of an object that equals only itself, nothing can be told.
    equality: object = type(old).__eq__
    return same(old, new) or (equality is object.__eq__ and not attributes_of(old))


def _parts(value: Any) -> dict[str, object] | None:
    """What a container or a model holds, by the Python that leads there."""
    if isinstance(value, Mapping):
        return {f"[{key!r}]": item for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if isinstance(value, BaseModel):
        fields = dict(value) | (value.__pydantic_private__ or {})
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value)}
    else:
        return None
    return {f".{name}": item for name, item in fields.items()}
