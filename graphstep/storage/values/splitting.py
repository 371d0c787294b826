"""Cutting long lists and long bytes into parts, at places that their content decides.

An item that is added or removed then moves no other cut, so all other parts stay as they were.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from zlib import crc32

from graphstep.storage.values.nodes import (
    BYTES,
    INLINE_LIMIT,
    JOIN,
    PART,
    Part,
    array,
    extension,
    pack,
)

_SMALLEST_BLOCK, _USUAL_BLOCK, _LARGEST_BLOCK = 512, 1024, 2560
_NARROWEST_JOIN, _USUAL_JOIN, _WIDEST_JOIN = 4, 8, 48
_REFERENCE_MARK = 0xD8
_SHORTEST_CUT = 2048
_SAMPLE = 128
_SAMPLES_KEPT = 20_000
# Each byte stands for one bit, and a cut follows wherever those bits spell the start of the mark.
_BITS = bytes(48 + (byte & 1) for byte in hashlib.shake_128(b"graphstep").digest(256))
_MARK = b"0110100011101011000010111"


def weight_of(node: bytes) -> int:
    """A growing list's last block is stored again and again, and a digest does not compress."""
    return len(node) * 3 if node[0] == _REFERENCE_MARK else len(node)


def ends_block(node: bytes, size: int) -> bool:
    """Whether a block of a list's items, of this weight by now, ends with this item."""
    return size >= _SMALLEST_BLOCK and (
        size >= _LARGEST_BLOCK or crc32(node) % _USUAL_BLOCK < weight_of(node)
    )


def ends_group(pieces: Sequence[Part]) -> bool:
    """Whether a join of these pieces takes no more."""
    is_cut = len(pieces) >= _NARROWEST_JOIN and not pieces[-1].digest[0] % _USUAL_JOIN
    return is_cut or len(pieces) == _WIDEST_JOIN


def grouped(pieces: Sequence[Part]) -> Part:
    return Part(PART, _join(pieces), pieces)


def joined(pieces: Sequence[Part], parts: list[Part]) -> bytes:
    """The node of all these pieces end to end. Those that it names are added to `parts`."""
    while len(pieces) > _NARROWEST_JOIN * 2:
        pieces = list(map(grouped, _groups(pieces)))
    parts += pieces
    return _join(pieces)


def spilled(node: bytes, parts: list[Part], start: int) -> bytes:
    """A long node becomes a part, whose children are the `parts` from `start` on."""
    if len(node) <= INLINE_LIMIT:
        return node
    part = Part(PART, node, parts[start:])
    parts[start:] = [part]
    return part.reference


def cut(data: bytes, parts: list[Part]) -> bytes:
    """The node of bytes, in chunks that their next version will share."""
    return joined([Part(BYTES, chunk) for chunk in _chunks(data)], parts)


class Cutter:
    """Stores bytes whole, since that reads fastest, unless they revise some that it has seen."""

    def __init__(self) -> None:
        self._ends: dict[bytes, bytes] = {}

    def node(self, data: bytes, parts: list[Part]) -> bytes:
        if len(data) <= INLINE_LIMIT:
            return pack(data)
        whole = Part(BYTES, data)
        if len(data) > _SHORTEST_CUT and self._is_revision(whole):
            return cut(data, parts)
        parts.append(whole)
        return whole.reference

    def _is_revision(self, part: Part) -> bool:
        """Whether other bytes began or ended alike. The answer for the same bytes never changes."""
        if len(self._ends) > _SAMPLES_KEPT:
            self._ends.clear()
        samples = part.data[:_SAMPLE], part.data[-_SAMPLE:]
        return any([self._ends.setdefault(end, part.digest) != part.digest for end in samples])  # noqa: C419


def _chunks(data: bytes) -> Iterator[bytes]:
    """About a kilobyte each, or more where there would be many thousands."""
    width = max(9, len(data).bit_length() - 13)
    bits, mark, usual = data.translate(_BITS), _MARK[:width], 1 << width
    start = 0
    while start < len(data):
        found = bits.find(mark, start + usual // 2, start + usual * 6)
        end = found + width if found >= 0 else start + usual * 6
        yield data[start:end]
        start = end


def _groups(pieces: Sequence[Part]) -> Iterator[Sequence[Part]]:
    group: list[Part] = []
    for piece in pieces:
        group.append(piece)
        if ends_group(group):
            yield group
            group = []
    if group:
        yield group


def _join(pieces: Sequence[Part]) -> bytes:
    return extension(JOIN, array([piece.reference for piece in pieces]))
