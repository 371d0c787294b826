"""Serialized values."""

from __future__ import annotations

from typing import NamedTuple

import ormsgpack

_ONLY_PLAIN = (
    ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)


class Encoded(NamedTuple):
    """A value as LangGraph's serializers give it, and as databases hold it."""

    type: str
    data: bytes


def pack_exactly(value: object) -> bytes:
    """MessagePack of lists, dicts and scalars. Any other type raises `TypeError`."""
    return ormsgpack.packb(value, option=_ONLY_PLAIN)
