"""Following a node to its parts. What is made of the other extensions is up to a subclass."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import PartSource, unpack

# A guess, to fetch many parts at once. A wrong one costs a look-up, and a missed one another.
_REFERENCE = re.compile(
    rb"\xd8([%b])(.{%d})" % (re.escape(bytes((nodes.PART, nodes.BYTES))), nodes.DIGEST_SIZE), re.S
)
_BELOW = bytes((nodes.PART,))


class Reader:
    """It makes lists, dicts and texts. A missing or ill-formed part raises `ValueError`."""

    def __init__(self, source: PartSource) -> None:
        self._source = source
        self.fetched: dict[bytes, bytes] = {}
        self.at_hand: Mapping[bytes, bytes] = {}
        """What an earlier reader has `fetched`, and the source need not be asked for."""
        self._raised: BaseException | None = None

    def read(self, node: bytes) -> Any:
        self.fetch([node])
        return self.unpack(node)

    def fetch(self, level: Iterable[bytes]) -> None:
        """Get the parts below these nodes, with one request for each level."""
        while wanted := {
            digest: code
            for node in level
            for code, digest in _REFERENCE.findall(node)
            if digest not in self.fetched and digest not in self.at_hand and self.needs(digest)
        }:
            self.fetched.update(found := self._source(wanted))
            level = [found[d] for d, code in wanted.items() if code == _BELOW and d in found]

    def needs(self, digest: bytes) -> bool:
        """Whether a part is worth fetching ahead."""
        return True

    def part(self, digest: bytes) -> bytes:
        data = self.fetched.get(digest) or self.at_hand.get(digest)
        if data is None and (data := self._source([digest]).get(digest)) is None:
            raise ValueError("a part of a value is missing")
        self.fetched[digest] = data
        return data

    def unpack(self, node: bytes) -> Any:
        try:
            return unpack(node, self._hook)
        except ValueError:
            # ormsgpack hides what its hook raised, which may be a fault of the database.
            raised, self._raised = self._raised, None
            if raised is not None:
                raise raised from None
            raise

    def extension(self, code: int, data: bytes) -> Any:
        match code:
            case nodes.PART:
                return self.unpack(self.part(data))
            case nodes.BYTES:
                return self.part(data)
            case nodes.JOIN:
                pieces = self.unpack(data)
                if isinstance(pieces[0], bytes):
                    return b"".join(pieces)
                return list(chain.from_iterable(pieces))
            case nodes.TEXT:
                return self.unpack(data).decode(errors="surrogatepass")
            case nodes.PACKED:
                return self.read(self.unpack(data))
            case nodes.STOCK:
                return self.unpack(self.unpack(data))
        raise ValueError(f"a value has the unknown code {code}")

    def _hook(self, code: int, data: bytes) -> Any:
        try:
            return self.extension(code, data)
        except (TypeError, LookupError, AttributeError, RecursionError) as error:
            self._raised = ValueError(f"a value is ill-formed: {error}")
            raise
        except BaseException as error:
            self._raised = error
            raise


class PlainReader(Reader):
    """Reads a value's dicts, lists and texts, and gives None for anything else."""

    def extension(self, code: int, data: bytes) -> Any:
        if code == nodes.SHARED:
            return self.unpack(data)[0]
        if code == nodes.KIND:
            name, items, *_ = self.unpack(data)
            return dict(zip(items[::2], items[1::2], strict=True)) if name == "dict" else None
        is_plain = nodes.PART <= code <= nodes.PACKED
        return super().extension(code, data) if is_plain else None
