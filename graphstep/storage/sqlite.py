"""A database in an SQLite file."""

from __future__ import annotations

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphstep.errors import StorageError
from graphstep.storage.locks import set_lock
from graphstep.storage.reserve import Reserve

_LOCK_WAIT_SECONDS = 10
_LOG_BYTES = 4_200_000
_SHRINK_PAGES = 256
_MANY_PAGES = 25_000
_RESERVE_EVERY = 500
_DAMAGED = "is damaged, or is not an SQLite database. Move it away, or choose another file"
_CAUSES = {
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_READONLY: "cannot be written. Check its permissions, or choose another file",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its path and permissions",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program, and try again",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space, and try again",
}


class Sqlite:
    error: type[Exception] = sqlite3.Error
    unavailable: type[Exception] = sqlite3.OperationalError
    types = {  # noqa: RUF012
        "bytes": "BLOB",
        "time": "REAL",
        "serial": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "by_key": "WITHOUT ROWID",
    }
    checkpoint_sizes = {  # noqa: RUF012
        "checkpoints": "length(checkpoint) + length(metadata)",
        "writes": "length(value)",
    }

    def __init__(self, path: str | os.PathLike[str]) -> None:
        file = Path(path).expanduser()
        self.name = str(file)
        self.place = os.path.realpath(file)
        """The same for all names of one database."""
        self._uri = file.absolute().as_uri()
        if self.name != ":memory:" and not file.exists():
            try:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)  # Runs hold conversations: not for other users.
            except OSError as error:
                raise StorageError(
                    f"The database {file} cannot be created: {error.strerror}."
                ) from error
        self._reserve = None if self.name == ":memory:" else Reserve(self.place)
        self._transactions = 0
        if self._reserve:
            self._reserve.adjust(opening=True)

    def connect(self, *, read_only: bool = False) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._uri}?mode=rw" if read_only else self.name,
            timeout=_LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=read_only,
        )
        if read_only:
            connection.execute("PRAGMA query_only = ON")
        return connection

    def is_lost(self, connection: Any) -> bool:
        return False

    def tune(self, connection: sqlite3.Connection, *, is_new: bool) -> None:
        if is_new:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        connection.execute("PRAGMA journal_mode = WAL")
        # A commit then outlives a killed process without waiting for the disk.
        connection.execute("PRAGMA synchronous = NORMAL")
        # A deleted row is wiped from its page. `shrink` drops the pages that are wholly free.
        connection.execute("PRAGMA secure_delete = FAST")
        # The log of one large step is cut back afterwards.
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    def sql(self, query: str) -> str:
        return query

    def begin(self, connection: sqlite3.Connection, *, alone: bool) -> None:
        self._transactions += 1
        if self._reserve and not self._transactions % _RESERVE_EVERY:
            self._reserve.adjust()
        connection.execute("BEGIN IMMEDIATE")

    def has_table(self, connection: sqlite3.Connection, name: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = ?"
        return bool(connection.execute(query, [name]).fetchall())

    def shrink(self, connection: sqlite3.Connection) -> None:
        """A few pages at a time need little room for the log, but take quadratic time."""
        step = _SHRINK_PAGES
        _reuse_log(connection)
        if _free_pages(connection) > _MANY_PAGES:
            with suppress(sqlite3.OperationalError):  # Turning it on drops all at once.
                connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        while step and (before := _free_pages(connection)):
            try:
                connection.executescript(f"PRAGMA incremental_vacuum({step})")
            except sqlite3.OperationalError as error:
                if not self.is_full(error):
                    raise
                self.make_room(connection)
                step //= 2
            else:
                step = step if _free_pages(connection) < before else 0
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def make_room(self, connection: sqlite3.Connection) -> None:
        """On a full disk, for a change that will free more."""
        if self._reserve:
            self._reserve.release()
        _reuse_log(connection)

    def is_full(self, error: object) -> bool:
        return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL

    def cause(self, error: Exception) -> str:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_IOERR_SHMSIZE:
            return _CAUSES[sqlite3.SQLITE_FULL]
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return _CAUSES.get(primary_code, f"reported an error: {error}")

    def lock(self, connection: Any, name: str, *, on: bool) -> bool:
        return self.name == ":memory:" or set_lock(Path(self.place), name, on=on)


def _free_pages(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA freelist_count").fetchone()[0])


def _reuse_log(connection: sqlite3.Connection) -> None:
    """Have the next writes overwrite the log from its start, if the file can take it in."""
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
