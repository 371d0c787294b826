"""LangGraph's stored values, read without the program that stored them.

Its own decoder imports and calls whatever a value names. Here a name is only ever compared
with the few below, and any other object is left as its content.
"""

from __future__ import annotations

import contextlib
import datetime
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import ormsgpack
from langchain_core.messages import messages_from_dict
from langgraph._internal._constants import ERROR, INTERRUPT, RESUME, TASKS
from langgraph.checkpoint.serde import jsonplus
from langgraph.types import Send

from graphstep.common.encoded import Encoded
from graphstep.compat import wire_format
from graphstep.compat.optional import Overwrite, is_absent
from graphstep.errors import StorageError

__all__ = ["ERROR", "INTERRUPT", "RESUME", "TASKS"]

CURRENT_FORMAT = 4
_DEPTH_LIMIT = 30
_PICKLE_MARK = b"\x80"
_GREGORIAN_SECONDS = 12_219_292_800

_PATHS = {"PosixPath": PurePosixPath, "WindowsPath": PureWindowsPath}
_BUILDERS: dict[str, Callable[[Any], object]] = {
    "langgraph.types.Send": lambda parts: Send(str(parts[0]), parts[1]),
    "langgraph.constants.Send": lambda parts: Send(str(parts[0]), parts[1]),
    "langgraph.types.Overwrite": lambda fields: (
        fields if is_absent(Overwrite) else Overwrite(fields["value"])
    ),
    "uuid.UUID": lambda digits: uuid.UUID(digits),
    "datetime.date": lambda parts: datetime.date(*parts),
    "datetime.timedelta": lambda parts: datetime.timedelta(*parts),
    # Python 3.13 has these classes in a module of its own.
    **{
        f"{module}.{name}": partial(lambda kind, parts: str(kind(*parts)), kind)
        for module in ("pathlib", "pathlib._local")
        for name, kind in _PATHS.items()
    },
    "pydantic.types.SecretStr": lambda _: "**********",
    "pydantic.types.SecretBytes": lambda _: "**********",
}


class UnreadableError(StorageError):
    """One row cannot be read. Its text goes on from "cannot be read: "."""


@dataclass(frozen=True)
class Stored:
    """A checkpoint, with each channel's value still to be decoded."""

    format: int
    id: str
    time: str
    values: dict[str, Encoded]
    versions: dict[str, Any]
    seen: dict[str, dict[str, Any]]
    """The versions that each node has read."""
    updated: list[str] | None

    def joined(self) -> Encoded:
        """As SQLite stores it. Its values must be in today's serialization."""
        checkpoint = {
            "v": self.format,
            "id": self.id,
            "ts": self.time,
            "channel_values": {key: _unpack(v, ormsgpack.Ext) for key, v in self.values.items()},
            "channel_versions": self.versions,
            "versions_seen": self.seen,
            "updated_channels": self.updated,
        }
        return _packed(checkpoint)


def decode(value: Encoded) -> Any:
    """A value for showing. Raises `UnreadableError`."""
    return _unpack(value, _object, _from_json)


def split_checkpoint(row: Encoded) -> Stored:
    """Raises `UnreadableError`."""
    parts = _unpack(row, ormsgpack.Ext)
    pack = _packed if row.type == "msgpack" else lambda v: Encoded("json", json.dumps(v).encode())
    try:
        values = dict(parts.get("channel_values") or {})
        if parts.get("pending_sends"):
            values[TASKS] = parts["pending_sends"]
        updated = parts.get("updated_channels")
        return Stored(
            int(parts["v"]),
            str(parts["id"]),
            str(parts["ts"]),
            {str(key): pack(value) for key, value in values.items()},
            _versions(parts["channel_versions"]),
            {str(node): _versions(seen) for node, seen in parts["versions_seen"].items()},
            None if updated is None else [str(key) for key in updated],
        )
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        raise UnreadableError("it is not a checkpoint") from None


def parse_metadata(data: bytes | None) -> dict[str, Any]:
    """Raises `UnreadableError`."""
    found = decode(Encoded("json", data)) if data else {}
    if not isinstance(found, dict):
        raise UnreadableError("it is not an object")
    return found


def time_of(checkpoint_id: str) -> float | None:
    """When a checkpoint was made: its id is a UUID of version 6."""
    digits = checkpoint_id.replace("-", "")
    with contextlib.suppress(ValueError):
        if len(digits) == 32 and digits[12] == "6":
            seconds = int(digits[:12] + digits[13:16], 16) / 1e7 - _GREGORIAN_SECONDS
            return seconds if seconds > 0 else None
    return None


def _versions(given: dict[Any, Any]) -> dict[str, Any]:
    if not all(isinstance(version, str | int | float) for version in given.values()):
        raise TypeError
    return {str(key): version for key, version in given.items()}


def _packed(value: object) -> Encoded:
    try:
        return Encoded("msgpack", ormsgpack.packb(value, option=ormsgpack.OPT_NON_STR_KEYS))
    except ormsgpack.MsgpackEncodeError:
        raise UnreadableError("it holds a number or a nesting that is too large") from None


def _unpack(value: Encoded, on_object: Any, on_dict: Any = None) -> Any:
    kind, data = value
    if kind == "pickle" or (kind == "json" and data.startswith(_PICKLE_MARK)):
        raise UnreadableError("it is pickled, and unpickling would run code")
    try:
        match kind:
            case "null":
                return None
            case "bytes" | "bytearray":
                return data
            case "json":
                return json.loads(data, object_hook=on_dict)
            case "msgpack":
                options = ormsgpack.OPT_NON_STR_KEYS
                return ormsgpack.unpackb(data, ext_hook=on_object, option=options)
    except (ValueError, TypeError, RecursionError):
        raise UnreadableError("it is damaged, or nested too deeply") from None
    if "+" in kind:
        raise UnreadableError("it is encrypted")
    raise UnreadableError(f"it is stored as {kind[:40]!r}, which is not a format of LangGraph's")


def _object(code: int, data: bytes, depth: int = 1) -> Any:
    if depth > _DEPTH_LIMIT:
        raise ValueError
    content = _unpack(Encoded("msgpack", data), partial(_object, depth=depth + 1))
    match code, content:
        case jsonplus.EXT_NUMPY_ARRAY, [kind, shape, *_]:
            return f"<array of {kind}, shape {shape}>"
        case wire_format.EXT_DELTA_SNAPSHOT, _:
            return content
        case _, [str(module), str(name), inside, *_]:
            return _built(f"{module}.{name}", inside)
    return content


def _from_json(fields: dict[str, Any]) -> Any:
    """Older versions and LangGraph.js write an object as the call that would make it."""
    match fields:
        case {"lc": 1 | 2, "type": "constructor", "id": [*names]}:
            inside = fields.get("kwargs") or fields.get("args")
            if isinstance(inside, list) and len(inside) == 1:
                inside = inside[0]
            if isinstance(inside, dict) and str(names[-1:]).endswith("Message']"):
                inside = {"type": str(names[-1]).removesuffix("Message").lower(), **inside}
            return _built(".".join(map(str, names)), inside)
    return fields


def _built(name: str, inside: Any) -> Any:
    # Whatever does not fit its name shows as it is.
    with contextlib.suppress(Exception):
        if name in _BUILDERS:
            return _BUILDERS[name](inside)
        if name.endswith(("Message", "MessageChunk")):
            return messages_from_dict([{"type": inside["type"], "data": inside}])[0]
    return inside
