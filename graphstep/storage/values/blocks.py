"""The items of a list in blocks, of which only those that have changed are made again."""

from __future__ import annotations

import enum
import pickle
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from operator import is_
from typing import Any

from graphstep.common.encoded import pack_exactly
from graphstep.common.secrets import Secrets
from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import INLINE_LIMIT, Part, array
from graphstep.storage.values.splitting import ends_block, ends_group, grouped, joined, weight_of
from graphstep.storage.values.watch import Trace

DEPTH_LIMIT = 40
"""What lies deeper is pickled, which leaves room on the stack to read it back."""
FEW = 32
SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_ROWS = frozenset({dict, list})
_LONGEST_ROW = 1024
_LONGEST_PLAIN = dict.fromkeys(SCALARS, INLINE_LIMIT) | dict.fromkeys(_ROWS, _LONGEST_ROW)
_BYTES_MARK = re.compile(rb"[\xc4-\xc6]")


class Within(enum.IntEnum):
    DATA = enum.auto()
    OBJECT = enum.auto()
    """Here, a value with the name of a secret is withheld."""
    MESSAGE = enum.auto()
    """Here, shared objects are not looked for."""


@dataclass(slots=True)
class _Block:
    """A stretch of a list's items, as they were last stored."""

    items: list[Any]
    nodes: list[bytes]
    trace: Trace
    height: int
    is_closed: bool
    part: Part | None = None
    has_distinct_ids: bool = False


_NO_BLOCK = _Block([], [], Trace(), 0, is_closed=False)


class Blocks(ABC):
    """The part of a freezer that remembers. A subclass says what the node of an item is."""

    def __init__(self, outer: Blocks | None, secrets: Secrets) -> None:
        self._secrets = secrets
        self._known: dict[object, Any] = dict(outer._known) if outer else {}
        self._used: dict[object, Any] = {}
        self._trace = Trace()
        self._open: set[int] = set()
        """The ids of the values that the present one is inside of."""
        self._within = Within.DATA
        self._deepest = 0
        self._making = 0
        """How many blocks are being made, one inside the other."""

    def forget(self) -> None:
        """Let go of what was not met since the last call."""
        self._known, self._used = self._used, {}

    @abstractmethod
    def _node(self, value: Any) -> bytes: ...

    def _blocks(self, items: list[Any]) -> bytes | list[bytes]:
        """The nodes of a few items, or else the one node that joins their blocks."""
        trace, first = self._trace, len(self._trace.parts)
        groups: list[Part] = []
        blocks: dict[object, _Block] = {}
        pieces: list[Part] = []
        start, before = 0, b""
        group_key: object = None
        while start < len(items):
            key: Any = (before, self._within, *map(id, items[start : start + 2]))
            group_key = group_key if blocks else (key,)
            if not blocks and (group := self._unchanged(group_key, items, start)):
                self._use(group_key, group, is_new=False)
                start, before = start + len(group.items), group.nodes[0]
                groups += trace.parts[first:]
                del trace.parts[first:]
                continue
            block = self._block(key, items, start)
            if len(block.items) == len(items):
                return block.nodes
            block.part = block.part or Part(nodes.PART, array(block.nodes), trace.parts[first:])
            del trace.parts[first:]
            start, before = start + len(block.items), block.part.digest
            blocks[key] = block
            pieces.append(block.part)
            if block.is_closed and ends_group(pieces):
                groups.append(grouped(pieces))
                self._remember(group_key, _group(blocks, groups[-1], before))
                blocks, pieces = {}, []
        return joined(groups + pieces, trace.parts)

    def _block(self, key: object, items: list[Any], start: int) -> _Block:
        """The block that begins at `start`: as it was last time, or that with more items."""
        block = self._unchanged(key, items, start)
        if block and (block.is_closed or start + len(block.items) == len(items)):
            return self._use(key, block, is_new=False)
        return self._use(key, self._extended(block or _NO_BLOCK, items, start), is_new=True)

    def _unchanged(self, key: object, items: list[Any], start: int) -> _Block | None:
        block: _Block | None = self._used.get(key) or self._known.get(key)
        if (
            block
            and (end := start + len(block.items)) <= len(items)
            and len(self._open) + block.height < DEPTH_LIMIT
            and all(map(is_, items[start:end], block.items))
            and block.trace.is_unchanged()
        ):
            return block
        return None

    def _use(self, key: object, block: _Block, *, is_new: bool) -> _Block:
        if not is_new and self._making:
            self._trace.add(block.trace)
        elif not is_new:
            self._trace.add_unwatched(block.trace, has_distinct_ids=block.has_distinct_ids)
        is_large = len(block.trace.members) + len(block.items) >= FEW // 2 or block.trace.parts
        if block.is_closed or is_large or block.trace.checks:
            self._remember(key, block)
        self._deepest = max(self._deepest, len(self._open) + block.height)
        return block

    def _remember(self, key: object, entry: object) -> None:
        self._used[key] = entry
        self._trace.reusable.append((key, entry))

    def _extended(self, block: _Block, items: list[Any], start: int) -> _Block:
        trace, depth, deepest = self._trace, len(self._open), self._deepest
        marks = trace.marks()
        if block.items:
            trace.add(block.trace)
        made, end, is_closed = block.nodes[:], start + len(block.items), False
        size = sum(map(weight_of, made))
        self._deepest, self._making = depth + block.height, self._making + 1
        # The rows of a long table are packed whole, and packed again to see if they have changed.
        has_rows = len(items) > FEW * 2 and self._within is not Within.OBJECT
        try:
            if has_rows and (plain := self._plain_items(items, end, size)):
                made, end, is_closed = made + plain[0], end + len(plain[0]), plain[1]
            while end < len(items) and not is_closed:
                item = items[end]
                if has_rows and type(item) in _ROWS and (node := self._row(item)):
                    self._watch_rows([item], node)
                elif alone := self._unchanged((b"", self._within, id(item)), items, end):
                    # A task has just written it in a list of its own, for a reducer to append.
                    trace.add(alone.trace)
                    self._deepest = max(self._deepest, depth + alone.height)
                    node = alone.nodes[0]
                else:
                    node = self._node(item)
                made.append(node)
                end, size = end + 1, size + weight_of(node)
                is_closed = ends_block(node, size)
            height = self._deepest - depth
        finally:
            self._deepest, self._making = deepest, self._making - 1
        return _Block(items[start:end], made, trace.since(marks), height, is_closed)

    def _plain_items(
        self, items: list[Any], start: int, size: int
    ) -> tuple[list[bytes], bool] | None:
        """The rest of a block that has only rows and scalars, and whether that closes it."""
        made, is_closed = [], False
        try:
            for item in map(items.__getitem__, range(start, len(items))):
                longest = _LONGEST_PLAIN.get(type(item))
                if not longest or len(node := pack_exactly(item)) > longest:
                    return None
                made.append(node)
                if is_closed := ends_block(node, size := size + len(node)):
                    break
        except TypeError:
            return None
        taken = items[start : start + len(made)]
        if not self._can_store(taken, b"".join(made)):
            return None
        if any(are_rows := list(map(_ROWS.__contains__, map(type, taken)))):
            self._watch_rows([*compress(taken, are_rows)], b"".join(compress(made, are_rows)))
        return made, is_closed

    def _row(self, value: object) -> bytes | None:
        """The node of a little plain data, which is made in one call."""
        try:
            node = pack_exactly(value)
        except TypeError:
            return None
        return node if len(node) <= _LONGEST_ROW and self._can_store(value, node) else None

    def _can_store(self, plain: object, packed: bytes) -> bool:
        # ormsgpack takes a `bytearray` for bytes.
        with suppress(TypeError):  # It takes a `memoryview` too, which has no pickle.
            is_exact = not _BYTES_MARK.search(packed) or b"bytearray" not in pickle.dumps(plain, 4)
            return is_exact and not self._secrets.occur_in(packed)
        return False

    def _watch_rows(self, rows: list[Any], packed: bytes) -> None:
        self._trace.rows += rows
        self._trace.packed.append(packed)
        if self._within is not Within.MESSAGE:
            self._trace.ids += map(id, rows)


def _group(blocks: dict[object, _Block], part: Part, last: bytes) -> _Block:
    """Several blocks as one, to check with less work. Its one node is the last block's digest."""
    trace = Trace()
    for block in blocks.values():
        trace.add(block.trace)
    trace.parts[:] = [part]
    trace.reusable += blocks.items()
    items = [item for block in blocks.values() for item in block.items]
    height = max(block.height for block in blocks.values())
    is_distinct = len(set(trace.ids)) == len(trace.ids)
    return _Block(items, [last], trace, height, is_closed=True, has_distinct_ids=is_distinct)
