"""The bytes of a stored value: MessagePack, whose extensions name parts that are stored apart."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final, NamedTuple, Protocol

import ormsgpack

LAST_STOCK_CODE: Final = 8
"""The codes up to this one are LangGraph's own, as in the values that 0.2.0 stored."""
PART: Final = 32
"""The digest of a part that is a node."""
BYTES: Final = 33
"""The digest of a part that is raw bytes."""
JOIN: Final = 34
"""A list of lists, or of bytes, that are one when put end to end."""
TEXT: Final = 35
"""Bytes that are UTF-8."""
PACKED: Final = 36
"""Bytes that are a node."""
KIND: Final = 37
"""The name of a standard type, and what it is made of."""
OBJECT: Final = 38
"""A class, its signature, a form, and the object's fields."""
PICKLE: Final = 39
"""A class, a signature, and the bytes that were signed."""
KEPT: Final = 40
"""A class, why the value was not stored, and the token under which it is kept in memory."""
PLAIN: Final = 41
"""A class, and the plain data that a run file carries in place of its object."""
SHARED: Final = 42
"""A value, and the pairs of places in it that hold one and the same object."""
STOCK: Final = 43
"""Bytes that LangGraph's serializer wrote."""

INLINE_LIMIT: Final = 256
"""A longer node becomes a part."""
DIGEST_SIZE: Final = 16


class Part:
    """Bytes that are named by their digest, and the parts that they name in turn."""

    __slots__ = ("children", "data", "digest", "reference")

    def __init__(self, code: int, data: bytes, children: Sequence[Part] = ()) -> None:
        self.data = data
        self.children = children
        self.digest = digest_of(data)
        self.reference = extension(code, self.digest)


class PartSource(Protocol):
    def __call__(self, digests: Collection[bytes], /) -> Mapping[bytes, bytes]:
        """The parts that it has, of those with these digests."""


class Frozen(NamedTuple):
    """A value as it was at one moment. Its parts come with it, or are read from `source`."""

    node: bytes
    parts: Sequence[Part] = ()
    source: PartSource | None = None

    def reader(self) -> PartSource:
        if self.source is not None:
            return self.source
        found = all_parts(self.parts)
        return lambda _: found


def all_parts(parts: Sequence[Part]) -> dict[bytes, bytes]:
    """The bytes of these parts and of all below them, by digest."""
    found: dict[bytes, bytes] = {}
    waiting = list(parts)
    while waiting:
        part = waiting.pop()
        if part.digest not in found:
            found[part.digest] = part.data
            waiting += part.children
    return found


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:DIGEST_SIZE]


def extension(code: int, data: bytes) -> bytes:
    return ormsgpack.packb(ormsgpack.Ext(code, data))


def array(nodes: Sequence[bytes]) -> bytes:
    """The node of a list, given those of its items."""
    return _header(0x90, b"\xdd", len(nodes)) + b"".join(nodes)


def mapping(nodes: Sequence[bytes]) -> bytes:
    """The node of a dict, given those of its keys and values in turn."""
    return _header(0x80, b"\xdf", len(nodes) // 2) + b"".join(nodes)


def pack(data: object) -> bytes:
    """The node of plain data, in which extensions may stand as `ormsgpack.Ext`."""
    return ormsgpack.packb(data, option=ormsgpack.OPT_NON_STR_KEYS)


def unpack(node: bytes, hook: Any = ormsgpack.Ext) -> Any:
    """A node's data. Unless `hook` makes something of them, its extensions stay as they are."""
    return ormsgpack.unpackb(node, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)


def _header(short: int, long: bytes, count: int) -> bytes:
    return bytes((short + count,)) if count < 16 else long + count.to_bytes(4)
