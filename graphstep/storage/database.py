"""One SQLite connection, shared by every thread, with errors that a user can act on."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from graphstep.errors import StorageError
from graphstep.storage.schema import MIGRATIONS

_LOCK_WAIT_SECONDS = 10
_DAMAGED = "is damaged, or is not an SQLite database. Move it away, or choose another file"
_READ_ONLY = "cannot be written. Check its permissions, or choose another file"
_CAUSES = {
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check its path and permissions",
    sqlite3.SQLITE_BUSY: "is locked by another program. Close that program, and try again",
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space, and try again",
}


def default_path() -> Path:
    """Where runs are kept unless the user names a file."""
    named = os.environ.get("GRAPHSTEP_DB")
    return Path(named) if named else platformdirs.user_data_path("graphstep") / "runs.sqlite"


class Database:
    """A graphstep database, created or migrated as it is opened."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._lock = threading.RLock()
        self._create_file()
        self._closed = False
        self._uri = self.path.absolute().as_uri()
        with self._explained():
            self.connection = self._connect(str(self.path))
        try:
            self._prepare()
        except BaseException:
            self.connection.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self.connection.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Also once it is closed, since a run is often looked at after its `with` block."""
        with self._lock, self._explained():
            if not self._closed:
                yield self.connection
                return
            with closing(self._connect(f"{self._uri}?mode=rw", uri=True)) as connection:
                connection.execute("PRAGMA query_only = ON")
                yield connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. One inside another joins it."""
        with self.reading() as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield connection
                connection.commit()
            except BaseException:
                connection.rollback()
                raise

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, parameters).fetchall()

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def shrink(self) -> None:
        """Give the space of deleted rows back to the disk."""
        with self.reading() as connection:
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def damaged(self, cause: object) -> StorageError:
        return StorageError(f"The database {self.path} holds a damaged record ({cause}).")

    def _connect(self, where: str, *, uri: bool = False) -> sqlite3.Connection:
        return sqlite3.connect(
            where,
            timeout=_LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=uri,
        )

    def _create_file(self) -> None:
        if str(self.path) == ":memory:" or self.path.exists():
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # Runs hold conversations: not for other users.
        except OSError as error:
            raise StorageError(
                f"The database {self.path} cannot be created: {error.strerror}."
            ) from error

    def _prepare(self) -> None:
        # The version is read first, so that a file which we refuse stays as it was.
        outdated = self._version() < len(MIGRATIONS)
        if outdated:
            self.rows("PRAGMA auto_vacuum = INCREMENTAL")
        self.rows("PRAGMA journal_mode = WAL")
        # A commit then outlives a killed process without waiting for the disk.
        self.rows("PRAGMA synchronous = NORMAL")
        if not outdated:
            return
        with self.transaction() as connection:
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute("CREATE TABLE IF NOT EXISTS graphstep_format (version INTEGER)")
            connection.execute("DELETE FROM graphstep_format")
            connection.execute("INSERT INTO graphstep_format VALUES (?)", [len(MIGRATIONS)])

    def _version(self) -> int:
        if not self.has_table("graphstep_format"):
            return 0
        version: int = self.rows("SELECT max(version) FROM graphstep_format")[0][0] or 0
        if version > len(MIGRATIONS):
            raise StorageError(
                f"The database {self.path} is from a newer graphstep (format {version}; this one"
                f" reads up to {len(MIGRATIONS)}). Upgrade graphstep, or choose another file."
            )
        return version

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            cause = _CAUSES.get(primary_code, f"reported an error: {error}")
            raise StorageError(f"The database {self.path} {cause}.") from error
