"""One connection to SQLite or Postgres, shared by every thread, with errors to act on.

Queries are written once, in the SQL that both understand, with `?` or `:name` for values.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import platformdirs

from graphstep.common.blocking import may_block
from graphstep.errors import StorageError, UnavailableError
from graphstep.storage.schema import MIGRATIONS
from graphstep.storage.sqlite import Sqlite

if TYPE_CHECKING:
    from graphstep.storage.postgres import Postgres

Parameters = Sequence[object] | Mapping[str, object]

# A process cannot lock a name against itself.
_held: set[tuple[str, str]] = set()
_holding = threading.Lock()


def is_url(where: object) -> bool:
    return isinstance(where, str) and bool(re.match(r"postgres(ql)?(\+\w+)?://", where, re.I))


def default_path() -> Path | str:
    """Where runs are kept unless the user names a place: a file, or a Postgres URL."""
    named = os.environ.get("GRAPHSTEP_DB")
    if not named:
        return platformdirs.user_data_path("graphstep") / "runs.sqlite"
    return named if is_url(named) else Path(named)


class Database:
    """A graphstep database, created or migrated as it is opened."""

    prefix = ""
    """What the names of its projects, documents and stores begin with. Nothing is found without
    it, so subclasses with different prefixes share a database and cannot see one another."""

    largest_value = 0
    """If not 0, how many bytes one value of a run file may take once it is put together."""

    def __init__(self, where: str | os.PathLike[str]) -> None:
        self.is_postgres = is_url(where)
        self.backend: Sqlite | Postgres
        if self.is_postgres:
            from graphstep.storage import postgres

            self.backend = postgres.Postgres(str(where))
        else:
            self.backend = Sqlite(where)
        self.name = self.backend.name
        """Its path, or its URL without the password."""
        self._lock = threading.RLock()
        self._closed = self._in_transaction = False
        try:
            self._connection: Any = self.backend.connect()
        except self.backend.error as error:
            self._explain(error)
        try:
            self._prepare()
        except BaseException:
            self._connection.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """Also once it is closed, since a run is often looked at after its `with` block."""
        with self._lock, may_block():
            try:
                if self._closed:
                    with closing(self.backend.connect(read_only=True)) as connection:
                        yield connection
                    return
                if not self._in_transaction and self.backend.is_lost(self._connection):
                    self._connection = self.backend.connect()
                yield self._connection
            except self.backend.error as error:
                self._explain(error)

    @contextmanager
    def transaction(self, *, alone: bool = False) -> Iterator[Any]:
        """All or nothing. One inside another joins it. With `alone`, none runs beside it."""
        with self.reading() as connection:
            if self._in_transaction:
                yield connection
                return
            self.backend.begin(connection, alone=alone)
            self._in_transaction = True
            try:
                yield connection
                connection.commit()
            except BaseException:
                with suppress(self.backend.error):
                    connection.rollback()
                raise
            finally:
                self._in_transaction = False

    def rows(self, query: str, parameters: Parameters = ()) -> list[Any]:
        with self.reading() as connection:
            rows: list[Any] = connection.execute(self.backend.sql(query), parameters).fetchall()
            return rows

    def change(self, query: str, parameters: Parameters = ()) -> int:
        """Returns how many rows it changed."""
        with self.transaction() as connection:
            return int(connection.execute(self.backend.sql(query), parameters).rowcount)

    def change_anyway(self, query: str, parameters: Parameters = ()) -> int:
        """For a change that frees space. On a full disk, room is made for it."""
        try:
            return self.change(query, parameters)
        except UnavailableError as error:
            if self._in_transaction or not self.backend.is_full(error.__cause__):
                raise
        with self.reading() as connection:
            self.backend.make_room(connection)
        return self.change(query, parameters)

    def change_each(self, query: str, rows: Iterable[Parameters]) -> None:
        with self.transaction() as connection:
            connection.cursor().executemany(self.backend.sql(query), rows)

    def has_table(self, name: str) -> bool:
        with self.reading() as connection:
            return self.backend.has_table(connection, name)

    def shrink(self) -> None:
        """Give the space of deleted rows back to the disk."""
        with self.reading() as connection:
            if not self._in_transaction:
                self.backend.shrink(connection)

    def claim(self, name: str) -> bool:
        """Take a name that no other holder has, in any process. It ends with the process."""
        with self.reading() as connection, _holding:
            held = self.backend.place, name
            if held in _held or not self.backend.lock(connection, name, on=True):
                return False
            _held.add(held)
            return True

    def give_up(self, name: str) -> None:
        try:
            with suppress(StorageError), self.reading() as connection, _holding:
                self.backend.lock(connection, name, on=False)
        finally:
            _held.discard((self.backend.place, name))

    def damaged(self, cause: object) -> StorageError:
        return StorageError(f"The database {self.name} holds a damaged record ({cause}).")

    def _prepare(self) -> None:
        # The version is read first, so that a database which we refuse stays as it was.
        version = self._version()
        with self.reading() as connection:
            self.backend.tune(connection, is_new=not version)
        if version < len(MIGRATIONS):
            self._make_tables()
        if self.rows("SELECT 1 FROM graphstep_runs WHERE stock_seq = -1 LIMIT 1"):
            from graphstep.storage.migration import migrate

            migrate(self)

    def _make_tables(self) -> None:
        with self.transaction(alone=True):
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration:
                    self.change(statement.format(**self.backend.types))
            self.change("CREATE TABLE IF NOT EXISTS graphstep_format (version INTEGER)")
            self.change("DELETE FROM graphstep_format")
            self.change("INSERT INTO graphstep_format VALUES (?)", [len(MIGRATIONS)])

    def _version(self) -> int:
        if not self.has_table("graphstep_format"):
            return 0
        version: int = self.rows("SELECT max(version) FROM graphstep_format")[0][0] or 0
        if version > len(MIGRATIONS):
            raise StorageError(
                f"The database {self.name} is from a newer graphstep (format {version}; this one"
                f" reads up to {len(MIGRATIONS)}). Upgrade graphstep, or choose another one."
            )
        return version

    def _explain(self, error: Exception) -> NoReturn:
        # A server's error may hold the URL, so it stays out of tracebacks too.
        cause = None if self.is_postgres else error
        kind = UnavailableError if isinstance(error, self.backend.unavailable) else StorageError
        raise kind(f"The database {self.name} {self.backend.cause(error)}.") from cause
