"""Making a stored value from elsewhere safe to decode.

LangGraph's decoder imports and calls whatever a value names, such as `os.system`.
"""

from __future__ import annotations

import dataclasses
import enum
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde import jsonplus
from pydantic import BaseModel, SecretBytes, SecretStr

from graphstep.common.collector import collector_paused
from graphstep.common.encoded import Encoded
from graphstep.common.names import find, is_own_class
from graphstep.compat.wire_format import EXT_DELTA_SNAPSHOT, SAFE_METHODS, SAFE_TYPES
from graphstep.errors import InputError

_NAMING_CODES = (
    jsonplus.EXT_CONSTRUCTOR_SINGLE_ARG,
    jsonplus.EXT_CONSTRUCTOR_POS_ARGS,
    jsonplus.EXT_CONSTRUCTOR_KW_ARGS,
    jsonplus.EXT_PYDANTIC_V1,
    jsonplus.EXT_PYDANTIC_V2,
)
_SAFE_TYPES = SAFE_TYPES | {(kind.__module__, kind.__name__) for kind in (SecretStr, SecretBytes)}
_BUNDLE = Path(__file__).parents[1] / "bundle"
_DEPTH_LIMIT = 100
_REMEMBERED = 10_000
"""So many objects, of up to so many bytes: each checkpoint repeats those of the one before."""


class Vetter:
    """Keeps what names LangGraph's safe types, or data classes of the loaded project.

    Any other object is left as its plain content. One vetter remembers what it has seen.
    """

    def __init__(self) -> None:
        self._seen: dict[tuple[int, bytes], Any] = {}
        self._depth = 0
        self.defused: set[str] = set()
        """The classes whose objects were left as their plain content."""

    @collector_paused()
    def vet(self, value: Encoded, check: Callable[[Any], None] = lambda _: None) -> Encoded:
        """Raises `InputError` for a pickle or a damaged value. `check` sees objects encoded."""
        if value.type in ("null", "bytes", "bytearray"):
            if not isinstance(value.data, bytes | None):
                raise InputError("A stored value is damaged (it is not bytes).")
            check(value.data)
            return value
        if value.type not in ("json", "msgpack"):
            raise InputError(f"A value is stored as {value.type!r}, which is not safe to read.")
        try:
            content = json.loads(value.data) if value.type == "json" else self._unpack(value.data)
            vetted = Encoded("msgpack", _pack(content))
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(f"A stored value is damaged ({error}).") from None
        check(content)
        return vetted

    def _unpack(self, data: bytes) -> Any:
        if self._depth > _DEPTH_LIMIT:
            raise ValueError("nested too deeply")
        self._depth += 1
        try:
            return ormsgpack.unpackb(data, ext_hook=self._object, option=ormsgpack.OPT_NON_STR_KEYS)
        finally:
            self._depth -= 1

    def _object(self, code: int, data: bytes) -> Any:
        if (code, data) in self._seen:
            return self._seen[code, data]
        content = self._unpack(data)
        if code in _NAMING_CODES:
            module, name, payload, *_ = content
            allowed = (module, name) in _SAFE_TYPES or (
                "." not in name and is_data_class(find(f"{module}:{name}"))
            )
            allowed = allowed and not _is_broken_message(module, name, payload)
            if not allowed:
                self.defused.add(f"{module}.{name}")
        elif code == jsonplus.EXT_METHOD_SINGLE_ARG:
            module, name, payload, method = content
            allowed = (module, name, method) in SAFE_METHODS
        else:
            payload, allowed = (
                content,
                code in (EXT_DELTA_SNAPSHOT, jsonplus.EXT_NUMPY_ARRAY),
            )
        vetted = ormsgpack.Ext(code, _pack(content)) if allowed else payload
        if len(data) < _REMEMBERED:
            if len(self._seen) == _REMEMBERED:
                self._seen.clear()
            self._seen[code, data] = vetted
        return vetted


def _pack(value: object) -> bytes:
    return ormsgpack.packb(value, option=ormsgpack.OPT_NON_STR_KEYS)


def _is_broken_message(module: str, name: str, fields: object) -> bool:
    """LangGraph would build it unchecked, and nothing could then read it."""
    kind = find(f"{module}:{name}")
    if not (isinstance(kind, type) and issubclass(kind, BaseMessage)):
        return False
    required = {name for name, field in kind.model_fields.items() if field.is_required()}
    return not (isinstance(fields, dict) and required <= fields.keys())


def is_data_class(kind: object) -> bool:
    """A library's models are left out: building one may open a connection or a shell."""
    if not isinstance(kind, type):
        return False
    is_data = issubclass(kind, BaseModel | enum.Enum) or dataclasses.is_dataclass(kind)
    is_old_model = any(base.__module__ == "pydantic.v1.main" for base in kind.__mro__)
    return issubclass(kind, BaseMessage) or ((is_data or is_old_model) and not is_library(kind))


def is_library(kind: type) -> bool:
    """Whether a class is Python's, ours or an installed package's, and not the project's own."""
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
    is_ours = kind.__module__.startswith("graphstep.")
    return (is_ours or not is_own_class(kind)) and not file.is_relative_to(_BUNDLE)
