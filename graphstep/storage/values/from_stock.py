"""Cutting what LangGraph's serializer wrote into parts, without making any of its objects."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from graphstep.common.encoded import Encoded
from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import Frozen, Part, array, extension, pack, unpack
from graphstep.storage.values.splitting import Cutter, ends_block, joined, spilled, weight_of

_REMEMBERED_BYTES = 200_000_000
_DEPTH_LIMIT = 30


def stock_node(value: Encoded) -> bytes:
    """LangGraph's MessagePack is a node as it is. Raises `ValueError` for a pickle."""
    match value.type:
        case "msgpack" | "node":
            return value.data
        case "null":
            return pack(None)
        case "bytes":
            return pack(value.data)
        case "bytearray":
            return extension(nodes.KIND, pack(["bytearray", value.data]))
        case "json":
            return pack(json.loads(value.data))
    raise ValueError(f"a value is stored as {value.type!r}")


class StockSplitter:
    """It remembers what it has cut, since each checkpoint repeats most of the one before."""

    def __init__(self) -> None:
        self._cutter = Cutter()
        self._seen: dict[bytes, tuple[bytes, list[Part]]] = {}
        self._size = 0

    def value(self, value: Encoded) -> Frozen:
        return self.data(unpack(stock_node(value)))

    def data(self, data: object) -> Frozen:
        """`data` is what `unpack` gives, with its extensions as they are."""
        parts: list[Part] = []
        return Frozen(self._node(data, parts, 0), parts)

    def channels(self, values: Mapping[str, Any]) -> dict[str, Frozen]:
        return {key: self.data(value) for key, value in values.items()}

    def _node(self, data: Any, parts: list[Part], depth: int) -> bytes:
        packed = pack(data)
        if len(packed) <= nodes.INLINE_LIMIT:
            return packed
        if (seen := self._seen.get(packed)) is None:
            own: list[Part] = []
            seen = spilled(self._long(data, packed, own, depth), own, 0), own
            self._size += len(packed)
            if self._size > _REMEMBERED_BYTES:
                self._seen, self._size = {}, 0
            self._seen[packed] = seen
        parts += seen[1]
        return seen[0]

    def _long(self, data: Any, packed: bytes, parts: list[Part], depth: int) -> bytes:
        if isinstance(data, str):
            return extension(nodes.TEXT, self._cutter.node(data.encode(), parts))
        if isinstance(data, list) and depth < _DEPTH_LIMIT:
            return self._list(data, parts, depth)
        if isinstance(data, dict) and depth < _DEPTH_LIMIT and all(type(k) is str for k in data):
            items = self._list((each for pair in data.items() for each in pair), parts, depth)
            return extension(nodes.KIND, array([pack("dict"), items]))
        return extension(nodes.STOCK, self._cutter.node(packed, parts))

    def _list(self, items: Iterable[Any], parts: list[Part], depth: int) -> bytes:
        blocks: list[Part] = []
        block: list[bytes] = []
        children: list[Part] = []
        size = 0
        for item in items:
            block.append(self._node(item, children, depth + 1))
            size += weight_of(block[-1])
            if ends_block(block[-1], size):
                blocks.append(Part(nodes.PART, array(block), children))
                block, children, size = [], [], 0
        if block:
            blocks.append(Part(nodes.PART, array(block), children))
        return joined(blocks, parts)
