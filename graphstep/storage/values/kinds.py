"""The standard types: what each is made of, and how it is made again. None needs a pickle."""

from __future__ import annotations

import builtins
import datetime as dt
import ipaddress
import pathlib
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from langgraph.types import Send
from pydantic import SecretBytes, SecretStr

from graphstep.common.secrets import HIDDEN
from graphstep.compat.optional import DeltaSnapshot, is_absent, optional_class, takes
from graphstep.storage.values.losses import Withheld, is_stand_in

QUOTING = "quoting"
"""The kind of a text that has secrets in it."""

_FACTORIES = (list, dict, set, tuple, frozenset, int, float, str, bytes, bool)
_PLAIN_DTYPES = "biufcmMSU"
_TextAccessor = optional_class("langchain_core.messages.base", "TextAccessor")
_SEND_TIMES_OUT = takes(Send, "timeout")


class Items(NamedTuple):
    """The members of a collection, to be stored as a list."""

    members: list[Any]


class Kind(NamedTuple):
    name: str
    apart: Callable[[Any], Sequence[object] | None]
    """Gives None for a value that it cannot take apart exactly."""
    build: Callable[..., object]


def flat(value: dict[Any, Any]) -> list[Any]:
    """A dict's keys and values in turn."""
    now = dict(value)  # Another thread may be changing it.
    items: list[Any] = [None] * (len(now) * 2)
    items[::2], items[1::2] = now, now.values()
    return items


def pairs(items: list[Any]) -> Iterable[tuple[Any, Any]]:
    return zip(items[::2], items[1::2], strict=True)


def kind_of(value: object) -> Kind | None:
    kind = type(value)
    if kind.__module__ == "numpy" and (numpy := sys.modules.get("numpy")):
        if kind is numpy.ndarray:
            return _ARRAY
        return _SCALAR if isinstance(value, numpy.generic) else None
    return _BY_TYPE.get(kind)


def _members(value: Any) -> list[object]:
    return [Items(list(value))]


def _entries(value: Any) -> list[object] | None:
    return None if getattr(value, "__dict__", None) else [Items(flat(value))]


def _clock(value: dt.time | dt.datetime) -> list[object]:
    return [value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold]


def _timed(kind: Any) -> Kind:
    def build(text: str, zone: object, fold: int) -> object:
        return kind.fromisoformat(text).replace(tzinfo=zone, fold=fold)

    return Kind(kind.__name__, _clock, build)


def _spelt(kind: type) -> Kind:
    return Kind(kind.__name__, lambda value: [str(value)], kind)


def _path(kind: type[pathlib.PurePath]) -> Kind:
    def build(text: str) -> object:
        try:
            return kind(text)
        except NotImplementedError:  # It is of another operating system.
            return kind.__bases__[-1](text)

    return Kind(kind.__name__, lambda value: [str(value)], build)


def _defaultdict(factory: Any, items: list[Any]) -> object:
    return defaultdict(factory if callable(factory) else None, pairs(items))


def _builtin(name: str) -> object:
    if (found := getattr(builtins, name)) not in _FACTORIES:
        raise ValueError(f"{name} is no standard type")
    return found


def _send(node: str, arg: object, timeout: Any) -> Send:
    return Send(node, arg, **({"timeout": timeout} if timeout and _SEND_TIMES_OUT else {}))


def _delta(value: object) -> object:
    return value if is_absent(DeltaSnapshot) else DeltaSnapshot(value)


def _secret(kind: type) -> Kind:
    def build(secret: object) -> object:
        return secret if is_stand_in(secret) else kind(secret)

    return Kind(kind.__name__, lambda value: [Withheld(value.get_secret_value())], build)


def _quoting(*pieces: Any) -> str:
    """A text with its secrets put back, as far as they are known."""
    return "".join(HIDDEN if is_stand_in(piece) else piece for piece in pieces)


def _array_apart(value: Any) -> list[object] | None:
    if value.dtype.kind not in _PLAIN_DTYPES or value.dtype.metadata or not value.dtype.itemsize:
        return None
    order = "F" if value.flags.f_contiguous and not value.flags.c_contiguous else "C"
    shape = Items(list(value.shape))
    return [value.dtype.str, shape, order, value.tobytes(order), bool(value.flags.writeable)]


def array(dtype: str, shape: list[int], order: str, data: bytes, writable: bool = True) -> Any:
    """numpy refuses to make objects of bytes, so this runs nothing."""
    made = import_module("numpy").frombuffer(data, dtype).reshape(shape, order=order).copy("K")
    made.flags.writeable = writable
    return made


def _scalar_apart(value: Any) -> list[object] | None:
    return [value.dtype.str, value.tobytes()] if value.dtype.kind in "biufcmM" else None


_ARRAY = Kind("ndarray", _array_apart, array)
_SCALAR = Kind("numpy", _scalar_apart, lambda dtype, data: array(dtype, [1], "C", data)[0])
_ADDRESSES = [f"IPv{n}{kind}" for n in (4, 6) for kind in ("Address", "Interface", "Network")]
_PATHS = (pathlib.PosixPath, pathlib.WindowsPath, pathlib.PurePosixPath, pathlib.PureWindowsPath)

_BY_TYPE: dict[type, Kind] = {
    tuple: Kind("tuple", _members, tuple),
    set: Kind("set", _members, set),
    frozenset: Kind("frozenset", _members, frozenset),
    deque: Kind("deque", lambda value: [Items(list(value)), value.maxlen], deque),
    dict: Kind("dict", _entries, lambda items: dict(pairs(items))),
    OrderedDict: Kind("OrderedDict", _entries, lambda items: OrderedDict(pairs(items))),
    Counter: Kind("Counter", _entries, lambda items: Counter(dict(pairs(items)))),
    defaultdict: Kind("defaultdict", lambda v: [v.default_factory, Items(flat(v))], _defaultdict),
    SimpleNamespace: Kind("namespace", lambda v: [vars(v)], lambda d: SimpleNamespace(**d)),
    type: Kind("type", lambda value: [value.__name__] if value in _FACTORIES else None, _builtin),
    bytearray: Kind("bytearray", lambda value: [bytes(value)], lambda data: bytearray(b"" + data)),
    int: Kind("int", lambda value: [hex(value)], lambda text: int(text, 16)),
    complex: Kind("complex", lambda value: [value.real, value.imag], complex),
    range: Kind("range", lambda value: [value.start, value.stop, value.step], range),
    Fraction: Kind("Fraction", lambda value: value.as_integer_ratio(), lambda a, b: Fraction(a, b)),
    Decimal: _spelt(Decimal),
    UUID: _spelt(UUID),
    dt.datetime: _timed(dt.datetime),
    dt.time: _timed(dt.time),
    dt.date: Kind("date", lambda value: [value.isoformat()], dt.date.fromisoformat),
    dt.timedelta: Kind("timedelta", lambda v: [v.days, v.seconds, v.microseconds], dt.timedelta),
    dt.timezone: Kind("timezone", lambda value: value.__getinitargs__(), dt.timezone),
    ZoneInfo: Kind("ZoneInfo", lambda value: [value.key] if value.key else None, ZoneInfo),
    re.Pattern: Kind("Pattern", lambda value: [value.pattern, value.flags], re.compile),
    Send: Kind("Send", lambda v: [v.node, v.arg, getattr(v, "timeout", None)], _send),
    DeltaSnapshot: Kind("delta", lambda value: [value.value], _delta),
    _TextAccessor: _spelt(_TextAccessor),
    SecretStr: _secret(SecretStr),
    SecretBytes: _secret(SecretBytes),
    **{kind: _path(kind) for kind in _PATHS},
    **{kind: _spelt(kind) for kind in (getattr(ipaddress, name) for name in _ADDRESSES)},
}

BUILDERS = {kind.name: kind.build for kind in (*_BY_TYPE.values(), _ARRAY, _SCALAR)}
BUILDERS[QUOTING] = _quoting
