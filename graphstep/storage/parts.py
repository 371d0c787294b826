"""The table of parts. Each belongs to the run, and the place in its journal, that first needed it.

A fork uses the parts that its ancestors had by the time it left them, and no others. So a deleted
run is cut down to its shared past by position alone, with no search for what is still in use.
"""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import zstandard

from graphstep.storage.database import Database
from graphstep.storage.lineage import lineage
from graphstep.storage.values.nodes import Frozen, Part, digest_of

_BATCH = 400
_FEW = 8
_RAW, _COMPRESSED = b"\0", b"\1"


class _Zstandard(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstandard = _Zstandard()


class PartReader:
    """Finds the parts of a run's values, which may be its ancestors'."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._run_id = run_id

    def __call__(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        found = self._of([self._run_id], list(digests))
        if len(found) < len(digests) and self._ancestors:
            found |= self._of(self._ancestors, [each for each in digests if each not in found])
        return found

    @cached_property
    def _ancestors(self) -> list[str]:
        return [member for member, _ in lineage(self._database, self._run_id)[:-1]]

    def _of(self, owners: list[str], digests: list[bytes]) -> dict[bytes, bytes]:
        rows = _select(self._database, "digest, data", owners, digests)
        return {digest: self._opened(digest, data) for digest, data in rows}

    def _opened(self, digest: bytes, stored: bytes) -> bytes:
        try:
            data = _zstandard.decompress(stored[1:]) if stored[:1] == _COMPRESSED else stored[1:]
            if digest_of(data) == digest:
                return data
        except (zstandard.ZstdError, TypeError, MemoryError):
            pass
        raise self._database.damaged(f"a value of run {self._run_id}")


class PartWriter:
    """Stores the parts of a run's values. After a transaction has failed, make a new one."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._run_id = run_id
        self._stored: dict[bytes, int] = {}

    def write(self, values: Sequence[tuple[Frozen, int]]) -> int:
        """Each value comes with the place of the event that it belongs to. Returns the bytes."""
        rows: list[tuple[str, bytes, int, bytes]] = []
        for value, seq in values:
            level = value.parts
            while level and (level := self._missing(level, seq)):
                rows += [(self._run_id, part.digest, seq, _packed(part.data)) for part in level]
                level = [child for part in level for child in part.children]
        if rows:
            self._database.change_each(
                "INSERT INTO graphstep_parts VALUES (?, ?, ?, ?) ON CONFLICT (run_id, digest)"
                " DO UPDATE SET seq = excluded.seq WHERE excluded.seq < graphstep_parts.seq",
                rows,
            )
        return sum(len(row[3]) for row in rows)

    @cached_property
    def _line(self) -> dict[str, int | None]:
        return dict(lineage(self._database, self._run_id))

    def _missing(self, parts: Sequence[Part], seq: int) -> list[Part]:
        """Where a part is there, so are all below it."""
        stored = self._stored
        new = {part.digest: part for part in parts if stored.get(part.digest, seq + 1) > seq}
        stored.update(dict.fromkeys(new, seq))
        if len(new) > _FEW or (new and len(self._line) > 1):
            rows = _select(self._database, "digest, run_id, seq", list(self._line), list(new))
            for digest, owner, first in rows:
                if first <= (seq if owner == self._run_id else self._line[owner]):
                    new.pop(digest, None)
        return list(new.values())


def _select(
    database: Database, columns: str, owners: list[str], digests: list[bytes]
) -> Iterator[Any]:
    for start in range(0, len(digests), _BATCH):
        batch = digests[start : start + _BATCH]
        yield from database.rows(
            f"SELECT {columns} FROM graphstep_parts WHERE run_id IN ({_marks(owners)})"
            f" AND digest IN ({_marks(batch)})",
            [*owners, *batch],
        )


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def _packed(data: bytes) -> bytes:
    compressed = _zstandard.compress(data)
    return _COMPRESSED + compressed if len(compressed) < len(data) * 0.8 else _RAW + data
