"""Any value of a state as JSON data or text, for showing and never for reading back."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import math
import pathlib
import uuid
from collections import deque
from collections.abc import Iterable, Mapping

from langchain_core.messages import BaseMessage
from langgraph.types import Overwrite, Send
from pydantic import BaseModel, SecretBytes, SecretStr

from graphstep.storage.codec import STAND_IN, is_stand_in
from graphstep.views import Json

NESTING_LIMIT = 100
_AS_TEXT = (
    decimal.Decimal,
    uuid.UUID,
    pathlib.PurePath,
    datetime.timedelta,
    SecretStr,
    SecretBytes,
)


def to_plain(value: object) -> Json:
    return _plain(value, ())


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
    if calls := value.get("tool_calls"):
        message["tool_calls"] = [
            {"name": call.get("name"), "args": call.get("args")} for call in calls
        ]
    return message | ({"status": "error"} if value.get("status") == "error" else {})


def to_text(value: object) -> str:
    """A string as it is, and anything else as indented JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(to_plain(value), indent=2, ensure_ascii=False)


def one_line(value: object, limit: int) -> tuple[str, bool]:
    """The start of a value's JSON, and whether that is all of it."""
    # Each item takes at least two characters, so the rest of a long list cannot show.
    start = value[:limit] if type(value) in (list, tuple, str) else value  # type: ignore[index]
    text = json.dumps(to_plain(start), ensure_ascii=False)
    return (text, True) if len(text) <= limit else (text[: limit - 1] + "…", False)


def fields_of(value: object) -> dict[str, object] | None:
    """The fields of a pydantic model or a dataclass; None for anything else."""
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _plain(value: object, around: tuple[int, ...]) -> Json:
    if isinstance(value, enum.Enum):
        return _plain(value.value, around)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if id(value) in around or len(around) > NESTING_LIMIT:
        return "<nested too deeply to show>"
    around = (*around, id(value))
    if isinstance(value, Mapping):
        if is_stand_in(value):
            return f"<{value[STAND_IN]}, not stored>"
        return {_key(key): _plain(item, around) for key, item in value.items()}
    if isinstance(value, list | tuple | deque):
        return [_plain(item, around) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((_plain(item, around) for item in value), key=str)
    if isinstance(value, BaseMessage):
        always = {"type": value.type, "content": value.content, "id": value.id, "tool_calls": []}
        return _plain(always | {key: item for key, item in value if item}, around)
    if isinstance(value, Send):
        return {"send": value.node, "arg": _plain(value.arg, around)}
    if isinstance(value, Overwrite):
        return {"overwrite": _plain(value.value, around)}
    if (fields := fields_of(value)) is not None:
        return _plain(fields, around)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return f"<{len(value):,} bytes>"
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return _plain(value.tolist(), around)
    return f"<{type(value).__name__}>"


def _key(key: object) -> str:
    plain = to_plain(key)
    return plain if isinstance(plain, str) else json.dumps(plain)
