"""Decoding checkpoints for display, without building the same message twice."""

from __future__ import annotations

import threading
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

_CACHED_BYTES = 8_000_000


class _Messages:
    lock = threading.Lock()
    by_bytes: dict[bytes, BaseMessage] = {}  # noqa: RUF012
    size = 0


def share_messages(serde: JsonPlusSerializer) -> None:
    """Make a serializer return one object for equal messages, which must not be changed.

    Each checkpoint holds the whole conversation. This way a long one is read in the time
    that its new messages take, and two are compared by identity.
    """
    decode = serde._unpack_ext_hook

    def shared(code: int, data: bytes) -> Any:
        if (value := _Messages.by_bytes.get(data)) is None:
            value = decode(code, data)
            if isinstance(value, BaseMessage):
                _remember(data, value)
        return value

    serde._unpack_ext_hook = shared


def _remember(data: bytes, message: BaseMessage) -> None:
    with _Messages.lock:
        if _Messages.size > _CACHED_BYTES:
            _Messages.by_bytes, _Messages.size = {}, 0
        _Messages.by_bytes[data] = message
        _Messages.size += len(data)
