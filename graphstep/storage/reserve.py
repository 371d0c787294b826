"""Room put aside while a disk is getting full, since SQLite must write in order to delete."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

_LOW, _FULL = 1_000_000_000, 1_000_000
_SIZE = 5_000_000
"""Enough for the database to take in its whole log."""


class Reserve:
    """A file beside the database, which holds nothing."""

    def __init__(self, database: str) -> None:
        self._file = Path(f"{database}-reserve")

    def adjust(self, *, opening: bool = False) -> None:
        """Have it if the disk is low. Just to open the database takes a little room too."""
        with suppress(OSError):
            free = shutil.disk_usage(self._file.parent).free
            if free > _LOW + _SIZE or (opening and free < _FULL):
                self.release()
            elif 3 * _FULL < free < _LOW and not self._file.exists():
                self._file.write_bytes(b"\xff" * min(_SIZE, free // 3))

    def release(self) -> None:
        with suppress(OSError):
            self._file.unlink(missing_ok=True)
