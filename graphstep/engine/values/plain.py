"""Any value of a state as JSON data or text, for showing and never for reading back."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import fractions
import ipaddress
import json
import math
import pathlib
import uuid
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Send
from pydantic import BaseModel, SecretBytes, SecretStr, TypeAdapter

from graphstep.common.collector import collector_paused
from graphstep.common.names import is_own_class
from graphstep.common.secrets import is_secret
from graphstep.compat.optional import Overwrite
from graphstep.engine.values import arrays
from graphstep.storage.values.losses import STAND_IN, is_stand_in
from graphstep.views import Json

NESTING_LIMIT = 100
TOO_DEEP = "<nested too deeply to show>"
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_JSON: TypeAdapter[Any] = TypeAdapter(Any)
_KNOWN = (str, int, float, Mapping, list, tuple, set, frozenset, deque, enum.Enum, BaseException)
_AS_TEXT = (
    decimal.Decimal,
    uuid.UUID,
    pathlib.PurePath,
    datetime.timedelta,
    SecretStr,
    SecretBytes,
    complex,
    fractions.Fraction,
    datetime.tzinfo,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)


def to_plain(value: object) -> Json:
    if type(value) in _AS_THEY_ARE:
        return value
    with collector_paused():
        return _plain(value, set())


def essence(value: object) -> Json:
    """The value as JSON data, without what differs from run to run: message ids and metadata."""
    return _without_ids(to_plain(value))


def as_update(writes: Iterable[tuple[str, object]]) -> dict[str, Json]:
    """The essence of a task's writes, by key. Several to one key make a list."""
    by_key: dict[str, list[Json]] = {}
    for key, value in writes:
        by_key.setdefault(key, []).append(essence(value))
    return {key: values[0] if len(values) == 1 else values for key, values in by_key.items()}


def _without_ids(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_ids(item) for item in value]
    if not isinstance(value, dict):
        return value
    if not ("content" in value and "id" in value and ("type" in value or "role" in value)):
        return {key: _without_ids(item) for key, item in value.items()}
    message = {key: value[key] for key in ("type", "role", "content") if key in value}
    for name in ("tool_calls", "invalid_tool_calls"):
        if calls := value.get(name):
            message[name] = list(map(_call, calls)) if isinstance(calls, list) else calls
    return message | ({"status": "error"} if value.get("status") == "error" else {})


def _call(call: Json) -> Json:
    return {"name": call.get("name"), "args": call.get("args")} if isinstance(call, dict) else call


def to_json(value: object) -> str:
    """A value's JSON on one line, made quickly where it is plain data already."""
    try:
        return json.dumps(value, default=to_plain, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError):
        return json.dumps(to_plain(value), ensure_ascii=False)


def to_text(value: object) -> str:
    """A string as it is, and anything else as indented JSON."""
    if isinstance(value, str):
        return value
    plain = to_plain(value)
    try:
        return _JSON.dump_json(plain, indent=2).decode()  # `json` indents thirty times slower.
    except ValueError:  # Half a surrogate pair.
        return json.dumps(plain, indent=2, ensure_ascii=False)


def fields_of(value: object) -> dict[str, object] | None:
    """The fields of a pydantic model or a dataclass; None for anything else."""
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def attributes_of(value: object) -> dict[str, object] | None:
    """The public attributes of an object of the user's own plain class, if it has any."""
    if not is_own_class(type(value)) or fields_of(value) is not None or isinstance(value, _KNOWN):
        return None
    return {
        name: "<secret>" if is_secret(name, item) else item
        for name, item in getattr(value, "__dict__", {}).items()
        if not name.startswith("_")
    } or None


def _plain(value: object, around: set[int]) -> Json:
    top = opened(value)
    if not isinstance(top, dict | list):
        return top
    if id(value) in around or len(around) > NESTING_LIMIT:
        return TOO_DEEP
    around.add(id(value))
    if isinstance(top, list):
        top = [item if type(item) in _AS_THEY_ARE else _plain(item, around) for item in top]
    else:
        top = {
            key if type(key) is str else _key(key): (
                item if type(item) in _AS_THEY_ARE else _plain(item, around)
            )
            for key, item in top.items()
        }
    around.remove(id(value))
    return top


def opened(value: object) -> Any:
    """A value as a string, a number or None, or as a dict or list whose items are as they were."""
    if type(value) is list or (type(value) is dict and STAND_IN not in value):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, enum.Enum):
        return opened(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return f"<{value[STAND_IN]}, not stored>" if is_stand_in(value) else dict(value.items())
    if isinstance(value, list | tuple | deque):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=_order)
    if isinstance(value, BaseMessage):
        always = {"type": value.type, "content": value.content, "id": value.id, "tool_calls": []}
        return always | {key: item for key, item in value if item}
    if isinstance(value, Send):
        return {"send": value.node, "arg": value.arg}
    if isinstance(value, Overwrite):
        return {"overwrite": value.value}
    if (fields := fields_of(value)) is not None:
        return fields
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return f"<{len(value):,} bytes>"
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if arrays.is_bulk(value) or arrays.is_numpy_scalar(value):
        return opened(arrays.as_lists(value))
    if type(value).__name__ == "NAType":
        return "<NA>"
    attributes = attributes_of(value)
    return f"<{type(value).__name__}>" if attributes is None else attributes


def _order(member: object) -> str:
    """A set's members have none of their own."""
    return str(opened(member))


def _key(key: object) -> str:
    plain = to_plain(key)
    return plain if isinstance(plain, str) else json.dumps(plain)
