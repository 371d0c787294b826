"""Values as they go into a run file and come out of one: with no pickle, signature or token."""

from __future__ import annotations

from typing import Any, NamedTuple

from ormsgpack import Ext

from graphstep.errors import InputError
from graphstep.storage.values import nodes, objects
from graphstep.storage.values.classes import class_at, stock_name
from graphstep.storage.values.freezing import Freezer
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.losses import Loss
from graphstep.storage.values.nodes import Frozen, Part, PartSource, pack, unpack
from graphstep.storage.values.reading import Reader
from graphstep.storage.values.thawing import Thawer
from graphstep.storage.values.to_stock import plain_form

LARGEST_VALUE = 4_000_000_000
"""In bytes of memory, roughly. Parts that name each other many times could make any size."""
_BYTES_AN_ITEM = 8


class _Done(NamedTuple):
    reference: Ext
    parts: list[Part]
    size: int
    inexact: list[Loss]


class Rewriter(Reader):
    """It reads each part once, and names it anew by its digest, whatever the source calls it.

    With a `keeper`, the user's own pickles become plain data. Without, a pickle is refused.
    """

    def __init__(self, source: PartSource, keeper: Keeper | None, limit: int) -> None:
        super().__init__(source)
        self._keeper = keeper
        self._limit = limit
        self._done: dict[tuple[int, bytes], _Done] = {}
        self._parts: list[Part] = []
        self._size = 0
        self._inexact: list[Loss] = []

    def rewrite(self, node: bytes) -> tuple[Frozen, list[Loss]]:
        """The value, and what it no longer holds exactly."""
        self._parts, self._size, self._inexact = [], 0, []
        self.fetch([node])
        return Frozen(self._node(node), self._parts), self._inexact

    def needs(self, digest: bytes) -> bool:
        return (nodes.PART, digest) not in self._done and (nodes.BYTES, digest) not in self._done

    def extension(self, code: int, data: bytes) -> Any:
        match code:
            case nodes.PART | nodes.BYTES | nodes.PICKLE:
                return self._once(code, data)
            case nodes.OBJECT:
                label, _, form, *fields = self.unpack(data)
                kind = class_at(label, may_import=False)
                if form == "object" or (kind and not objects.needs_no_signature(kind)):
                    self._inexact.append(Loss(stock_name(label)[1], "plain"))
                return Ext(code, pack([label, b"", form, *fields]))
            case nodes.KEPT:
                name, why, _ = self.unpack(data)
                self._inexact.append(Loss(name, why))
                return Ext(code, pack([name, why, ""]))
            case nodes.PLAIN:
                self._inexact.append(Loss(unpack(data)[0], "plain"))
            case _ if code <= nodes.LAST_STOCK_CODE:
                return Ext(code, data)
            case _ if code == nodes.PACKED or not nodes.PART <= code <= nodes.STOCK:
                raise ValueError(f"a value has the unknown code {code}")
        return Ext(code, self._node(data))

    def _node(self, node: bytes) -> bytes:
        self._grow(len(node) * _BYTES_AN_ITEM)
        return pack(self.unpack(node))

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > self._limit:
            raise InputError(f"A run file may hold no value of over {self._limit // 10**6:,} MB.")

    def _once(self, code: int, data: bytes) -> Ext:
        if (done := self._done.get((code, data))) is None:
            around = self._parts, self._size, self._inexact
            self._parts, self._size, self._inexact = [], 0, []
            node = self._plain(data) if code == nodes.PICKLE else self._part(code, data)
            done = _Done(unpack(node), self._parts, self._size, list(dict.fromkeys(self._inexact)))
            self._done[code, data] = done
            self._parts, self._size, self._inexact = around
        self._parts += done.parts
        self._inexact += done.inexact
        self._grow(done.size)
        return done.reference

    def _part(self, code: int, name: bytes) -> bytes:
        data = self.part(name)
        if code == nodes.BYTES:
            self._grow(len(data))
            part = Part(code, data)
        else:
            part = Part(code, self._node(data), self._parts)
        self._parts = [part]
        return part.reference

    def _plain(self, data: bytes) -> bytes:
        if self._keeper is None:
            raise InputError("A value is stored as a pickle, which is not safe to read.")
        thawer = Thawer(self._source, self._keeper)
        name, signature, content = thawer.read(data)
        plain = plain_form(thawer.pickle(name, signature, content))
        frozen, _ = Freezer(self._keeper).freeze(plain)
        self._parts += frozen.parts
        self._inexact.append(Loss(name, "plain"))
        self._grow(len(content))
        return nodes.extension(nodes.PLAIN, nodes.array([pack(name), frozen.node]))
