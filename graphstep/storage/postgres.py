"""A database on a Postgres server, which several machines may share."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from graphstep.common.locations import locate
from graphstep.errors import StorageError

try:
    import psycopg
    from psycopg import errors
except ImportError:
    raise StorageError(
        'Postgres needs an extra. In graphstep\'s folder, run: pip install ".[postgres]"'
    ) from None

_WAIT_SECONDS = 10
_CAUSES: dict[type[Exception], str] = {
    errors.DiskFull: "cannot grow, as the disk is full. Free some space, and try again",
    errors.ReadOnlySqlTransaction: "is read-only. Choose one that can be written",
    errors.InsufficientPrivilege: "cannot be written by this user. Check its permissions",
    errors.LockNotAvailable: "is locked by another program. Try again when that has finished",
}


class Postgres:
    error: type[Exception] = psycopg.Error
    unavailable: type[Exception] = psycopg.OperationalError
    types = {  # noqa: RUF012
        "bytes": "BYTEA",
        "time": "DOUBLE PRECISION",
        "serial": "BIGSERIAL PRIMARY KEY",
        "by_key": "",
    }
    checkpoint_sizes = {  # noqa: RUF012
        "checkpoints": "pg_column_size(checkpoint)",
        "checkpoint_blobs": "pg_column_size(blob)",
        "checkpoint_writes": "pg_column_size(blob)",
    }

    def __init__(self, url: str) -> None:
        location = locate(url)
        self.name, self._url = location.name, location.url
        self.place = self.name

    def connect(self, *, read_only: bool = False) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._url, autocommit=True, connect_timeout=_WAIT_SECONDS)
        connection.execute(f"SET lock_timeout = '{_WAIT_SECONDS}s'")
        if read_only:
            connection.execute("SET default_transaction_read_only = on")
        return connection

    def is_lost(self, connection: psycopg.Connection[Any]) -> bool:
        return connection.closed

    def tune(self, connection: Any, *, is_new: bool) -> None:
        """The server's own settings hold."""

    def sql(self, query: str) -> str:
        return _with_percent_marks(query)

    def begin(self, connection: psycopg.Connection[Any], *, alone: bool) -> None:
        connection.execute("BEGIN")
        if alone:
            connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('graphstep', 0))")

    def has_table(self, connection: psycopg.Connection[Any], name: str) -> bool:
        # Not `to_regclass`, whose cache misses a table made while this waited for a lock.
        query = "SELECT 1 FROM pg_class WHERE relname = %s AND pg_table_is_visible(oid)"
        return bool(connection.execute(query, [name]).fetchall())

    def shrink(self, connection: Any) -> None:
        """The server's own vacuum does that."""

    def make_room(self, connection: Any) -> None:
        """The server's disk is its own affair."""

    def is_full(self, error: object) -> bool:
        return False

    def cause(self, error: Exception) -> str:
        if type(error) in _CAUSES:
            return _CAUSES[type(error)]
        if isinstance(error, psycopg.ProgrammingError) and error.sqlstate is None:
            return "has a URL that cannot be read"  # libpq's own words may quote the password.
        said = str(error).partition("\n")[0].rstrip(".")
        is_down = isinstance(error, psycopg.OperationalError)
        return f"cannot be reached: {said}" if is_down else f"reported an error: {said}"

    def lock(self, connection: psycopg.Connection[Any], name: str, *, on: bool) -> bool:
        """The server frees it if the connection ends."""
        function = "pg_try_advisory_lock" if on else "pg_advisory_unlock"
        query = f"SELECT {function}(hashtextextended(%s, 0))"
        return bool(connection.execute(query, [name]).fetchall()[0][0])


@cache
def _with_percent_marks(query: str) -> str:
    return re.sub(r":([a-z_]+)\b", r"%(\1)s", query.replace("%", "%%").replace("?", "%s"))
