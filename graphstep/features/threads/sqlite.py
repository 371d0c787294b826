"""Reading a SQLite file that another program may be writing, and leaving no trace."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from graphstep.common.encoded import Encoded
from graphstep.compat.stock_values import Stored, UnreadableError, split_checkpoint
from graphstep.errors import StorageError
from graphstep.features.threads.tables import QUERY_SECONDS, Tables

T = TypeVar("T")

_UNLOCKED_TRIES = 3
_LOCK_SECONDS = 5.0
_DAMAGED = "is damaged or cut short. If it is a copy, copy its `-wal` file with it."


def read(file: str, work: Callable[[Tables], T]) -> T:
    """Do some work on one consistent view of the file. The work may be repeated.

    Even a read-only connection creates `-wal` and `-shm` files, and cannot remove them. So
    a file that nobody has open is read as immutable, and again if it changed meanwhile.
    """
    path = Path(os.path.realpath(file))
    for _ in range(_UNLOCKED_TRIES):
        if (before := _at_rest(path)) is None:
            break
        try:
            result = _read(path, "mode=ro&immutable=1", work)
        except Exception:
            if _at_rest(path) == before:
                raise
        else:
            if _at_rest(path) == before:
                return result
    return _read(path, "mode=ro", work)


def _at_rest(path: Path) -> tuple[int, ...] | None:
    """A fingerprint of the file, unless a journal beside it may hold a part of its contents."""
    if any(os.path.exists(f"{path}-{kind}") for kind in ("wal", "journal")):
        return None
    try:
        status = path.stat()
    except OSError as error:
        raise StorageError(f"{path} cannot be read: {error.strerror}.") from None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read(path: Path, options: str, work: Callable[[Tables], T]) -> T:
    try:
        connection = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True, timeout=_LOCK_SECONDS)
        with closing(connection):
            connection.text_factory = lambda text: text.decode(errors="replace")
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.execute("BEGIN")
            return work(_Tables(connection, path))
    except sqlite3.Error as error:
        raise StorageError(f"{path} {_trouble(error)}") from None


def _trouble(error: sqlite3.Error) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_NOTADB:
            return "is not a SQLite database, or is encrypted."
        case sqlite3.SQLITE_CORRUPT:
            return _DAMAGED
        case sqlite3.SQLITE_BUSY:
            return "is locked by its owner. Try again."
        case sqlite3.SQLITE_INTERRUPT:
            return f"gave no answer in {QUERY_SECONDS} s. Search by id, or narrow the search."
        case _:
            return f"cannot be read: {error}. Check the permissions of the file and its folder."


def _text(column: str) -> str:
    return f"coalesce(CAST({column} AS TEXT), '') AS {column}"


class _Tables(Tables):
    quick_order = "newest"

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection, self._path = connection, path
        columns = self._columns("checkpoints")
        if {"checkpoint_id", "checkpoint"} <= columns:
            place = "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type"
        elif {"thread_ts", "checkpoint"} <= columns:  # before LangGraph 0.2
            place = (
                "'' AS checkpoint_ns, thread_ts AS checkpoint_id,"
                " parent_ts AS parent_checkpoint_id, 'json' AS type"
            )
        else:
            raise StorageError(f"{path} has no `checkpoints` table of LangGraph's.")
        metadata = "CAST(metadata AS BLOB)" if "metadata" in columns else "NULL"
        self.checkpoints = (
            f"(SELECT rowid AS written, thread_id, {place},"
            f" CAST(checkpoint AS BLOB) AS checkpoint, {metadata} AS metadata FROM checkpoints)"
        )
        self.writes = self._writes(self._columns("writes"))

    def _columns(self, table: str) -> set[str]:
        """A view has none here: it would be a program of the file's."""
        query = (
            "SELECT c.name FROM sqlite_master AS m, pragma_table_info(m.name) AS c"
            " WHERE m.name = ? AND m.type = 'table' AND m.rootpage"
        )
        return {name for (name,) in self.rows(query, [table])}

    def _writes(self, columns: set[str]) -> str:
        # SQLite lets any column hold a value of any type, and a damaged file has some.
        path = _text("task_path") if "task_path" in columns else "'' AS task_path"
        rest = (
            f"thread_id, {_text('task_id')}, {path}, coalesce(CAST(idx AS INTEGER), 0) AS idx,"
            f" {_text('channel')}, CAST(value AS BLOB) AS value"
        )
        if "checkpoint_id" in columns:
            return f"(SELECT checkpoint_ns, checkpoint_id, type, {rest} FROM writes)"
        source = (
            "writes"
            if "thread_ts" in columns
            else "(SELECT 0 thread_id, 0 thread_ts, 0 task_id, 0 idx, 0 channel, 0 value LIMIT 0)"
        )
        place = "'' AS checkpoint_ns, thread_ts AS checkpoint_id, 'json' AS type"
        return f"(SELECT {place}, {rest} FROM {source})"

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        return self._timed(query, parameters).fetchall()

    def _timed(self, query: str, parameters: Sequence[object]) -> sqlite3.Cursor:
        deadline = time.monotonic() + QUERY_SECONDS
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        try:
            return self._connection.execute(query, parameters)
        except UnicodeDecodeError:  # SQLite's own error quotes the damaged bytes.
            raise StorageError(f"{self._path} {_DAMAGED}") from None

    def checkpoint(self, thread_id: str, namespace: str, checkpoint_id: str) -> Stored:
        for kind, data in self.rows(
            f"SELECT type, checkpoint FROM {self.checkpoints}"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?",
            [thread_id, namespace, checkpoint_id],
        ):
            return split_checkpoint(Encoded(str(kind), data or b""))
        raise UnreadableError("its key is damaged")

    def _newest(
        self, wanted: str, parameters: list[object], after: str | None, limit: int
    ) -> list[tuple[str, str]]:
        """Rows are numbered as they are written, so only the end of the table is read."""
        cursor = self._timed(
            f"SELECT thread_id, written FROM {self.checkpoints}"
            " WHERE written < coalesce(?, 1e30) ORDER BY written DESC",
            [None if after is None else int(after)],
        )
        check = (
            f"SELECT 1 FROM (SELECT ? AS thread_id) AS t WHERE ? = (SELECT max(+written) FROM"
            f" {self.checkpoints} AS c WHERE c.thread_id = t.thread_id) AND {wanted}"
        )
        found: list[tuple[str, str]] = []
        seen = set()
        for thread_id, written in cursor:
            if thread_id not in seen:
                seen.add(thread_id)
                if self._connection.execute(check, [thread_id, written, *parameters]).fetchall():
                    found.append((str(thread_id), str(written)))
                if len(found) == limit:
                    break
        return found

    def _holds(self, column: str) -> str:
        return f"instr(CAST(lower({column}) AS BLOB), CAST(lower(?) AS BLOB))"

    def _id_holds(self) -> str:
        return self._holds("t.thread_id")

    def _state_holds(self) -> str:
        return (
            f"EXISTS (SELECT 1 FROM {self.checkpoints} AS s WHERE s.thread_id = t.thread_id"
            f" AND s.checkpoint_ns = '' AND s.checkpoint_id = {self._last_of_root()}"
            f" AND ({self._holds('s.checkpoint')} OR {self._holds('s.metadata')}))"
        )
