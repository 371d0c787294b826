"""Variations on LangGraph's serializer, which all keep to its format."""

from __future__ import annotations

import dataclasses
import enum
import threading
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import ormsgpack
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic import BaseModel, ValidationError

from graphstep.common.names import find
from graphstep.compat.optional import DeltaSnapshot, is_absent, optional
from graphstep.compat.wire_format import EXT_DELTA_SNAPSHOT, is_strict

_CACHED_BYTES = 8_000_000
_CLASS_CODES = (
    jsonplus.EXT_PYDANTIC_V2,
    jsonplus.EXT_CONSTRUCTOR_KW_ARGS,
    jsonplus.EXT_CONSTRUCTOR_SINGLE_ARG,
)

_COMMON_MESSAGES = {
    kind: (kind.__module__, kind.__name__)
    for kind in (AIMessage, HumanMessage, SystemMessage, ToolMessage)
}
_ONLY_PLAIN = jsonplus._option | ormsgpack.OPT_PASSTHROUGH_SUBCLASS

_local_classes: WeakValueDictionary[str, type] = WeakValueDictionary()


class _Messages:
    lock = threading.Lock()
    by_bytes: ClassVar[dict[bytes, object]] = {}
    size = 0


def pack(value: object) -> bytes:
    """What LangGraph's serializer makes of a value, in less time for messages and `Send`s."""
    return ormsgpack.packb(value, default=_pack_object, option=jsonplus._option)


def _pack_object(value: Any) -> object:
    # Of a message that holds only plain data, the slow `model_dump` just makes a copy.
    if (name := _COMMON_MESSAGES.get(type(value))) and not value.__pydantic_extra__:
        try:
            content = ormsgpack.packb(
                (*name, vars(value), "model_validate_json"), None, _ONLY_PLAIN
            )
        except TypeError:
            pass
        else:
            return ormsgpack.Ext(jsonplus.EXT_PYDANTIC_V2, content)
    # LangGraph knows a `Send` by a protocol, which takes longer to check than a step to store.
    if type(value) is Send and getattr(value, "timeout", None) is None:
        content = pack((Send.__module__, Send.__name__, (value.node, value.arg)))
        return ormsgpack.Ext(jsonplus.EXT_CONSTRUCTOR_POS_ARGS, content)
    return jsonplus._msgpack_default(value)


def note_classes(value: object, depth: int = 6) -> None:
    """Remember the classes in a value that LangGraph could not import to read it back.

    Such as one defined in a function. Its instances would come back as dicts in a fork.
    """
    kind = type(value)
    if not depth or kind in (str, int, float, bool) or isinstance(value, BaseMessage):
        return
    parts: Any = ()
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple):
        parts = value[:20]
    elif isinstance(value, Send):
        parts = [value.arg]
    elif isinstance(value, BaseModel | enum.Enum) or dataclasses.is_dataclass(kind):
        name = f"{kind.__module__}:{kind.__name__}"
        if find(name) is kind:
            _local_classes.pop(name, None)
        else:
            _local_classes[name] = kind
        parts = () if isinstance(value, enum.Enum) else getattr(value, "__dict__", {}).values()
    for part in parts:
        note_classes(part, depth - 1)


class _AnyType(set[tuple[str, ...]]):
    """Allows what LangGraph allows by default, without its warning for each class."""

    def __contains__(self, _: object) -> bool:
        return True


def know_classes(serde: JsonPlusSerializer, graph: object = None) -> None:
    """Have a serializer read local classes; under `LANGGRAPH_STRICT_MSGPACK`, the graph's only."""
    allowed = set(getattr(graph, "_serde_allowlist", None) or ()) if is_strict() else _AnyType()
    limited = optional(jsonplus.__name__, "_create_msgpack_ext_hook")
    decode = limited(allowed) if limited else serde._unpack_ext_hook

    def knowing(code: int, data: bytes) -> Any:
        if not _local_classes or b"langchain_core." in data[:20]:
            return decode(code, data)
        # LangGraph's hook calls itself for what is inside, so the containers are opened here.
        if code in (jsonplus.EXT_CONSTRUCTOR_POS_ARGS, *_CLASS_CODES):
            module, name, content, *_ = _unpack(data, knowing)
            if (module, name) == (Send.__module__, Send.__name__):
                node, arg, *timeout = content
                return Send(node, arg, **({"timeout": timeout[0]} if timeout else {}))
            if code in _CLASS_CODES and (kind := _local_classes.get(f"{module}:{name}")):
                return _construct(kind, content)
        return decode(code, data)

    serde._unpack_ext_hook = knowing


def share_messages(serde: JsonPlusSerializer) -> None:
    """Make a serializer return one object for equal messages, which must not be changed.

    Each checkpoint holds the whole conversation. This way a long one is read in the time
    that its new messages take, and two are compared by identity. So too for `Send`s, which
    are read again at each of their steps.
    """
    decode = serde._unpack_ext_hook

    def shared(code: int, data: bytes) -> Any:
        if (value := _Messages.by_bytes.get(data)) is None:
            value = decode(code, data)
            if isinstance(value, BaseMessage | Send):
                _remember(data, value)
        return value

    serde._unpack_ext_hook = shared


def forget_messages() -> None:
    """Let go of the shared messages. Those still wanted are decoded again."""
    with _Messages.lock:
        _Messages.by_bytes, _Messages.size = {}, 0


def leave_objects_encoded(serde: JsonPlusSerializer) -> None:
    """Make a serializer build no object, so that what it read is written back to the byte."""
    serde._unpack_ext_hook = ormsgpack.Ext


def channels_apart(data: bytes) -> Any:
    """An encoded checkpoint as a dict, in which only a delta channel's marker is an object."""

    def hook(code: int, content: bytes) -> object:
        is_delta = code == EXT_DELTA_SNAPSHOT and not is_absent(DeltaSnapshot)
        return DeltaSnapshot(_unpack(content, hook)) if is_delta else ormsgpack.Ext(code, content)

    return _unpack(data, hook)


def _unpack(data: bytes, hook: Any) -> Any:
    return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)


def _construct(kind: type, content: Any) -> object:
    if issubclass(kind, enum.Enum):
        return kind(content)
    try:
        return kind(**content)
    except ValidationError:
        return kind.model_construct(**content)  # type: ignore[attr-defined]


def _remember(data: bytes, message: object) -> None:
    if _Messages.size > _CACHED_BYTES:
        forget_messages()
    with _Messages.lock:
        _Messages.by_bytes[data] = message
        _Messages.size += len(data)
