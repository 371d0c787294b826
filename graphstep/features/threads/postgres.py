"""Reading a Postgres database, in a transaction that the server keeps from writing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from graphstep.common.encoded import Encoded
from graphstep.common.locations import Location
from graphstep.compat.stock_values import Stored, UnreadableError, split_checkpoint
from graphstep.errors import InputError, StorageError
from graphstep.features.threads.tables import QUERY_SECONDS, Tables

T = TypeVar("T")

_DEFAULTS = {"connect_timeout": 10, "application_name": "graphstep"}


def read(location: Location, work: Callable[[Tables], T]) -> T:
    """Do some work on one consistent view of the database."""
    options = _options(location)
    try:
        # Without prepared statements, it also works through a pooler.
        with psycopg.connect(**options, prepare_threshold=None) as connection:
            connection.read_only = True
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            connection.execute(f"SET LOCAL statement_timeout = '{QUERY_SECONDS}s'")
            # Compiling a search would take longer than running it.
            connection.execute("SET LOCAL jit = off")
            return work(_Tables(connection, location.name))
    except psycopg.errors.QueryCanceled:
        reason = f"no answer came in {QUERY_SECONDS} s. Search by id, or narrow the search."
    except (psycopg.Error, UnicodeError) as error:
        reason = " ".join(str(error).split())
    # Raised out here, so that it does not carry the driver's error, which knows the password.
    if (password := options.get("password")) and password not in location.name:
        reason = reason.replace(password, "…")
    raise StorageError(f"{location.name} cannot be read: {reason}")


def _options(location: Location) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(location.url)
    except (psycopg.Error, UnicodeError):
        given = None  # Its message quotes the URL.
    if given is None:
        raise InputError(
            f"The URL of {location.name} has an unknown option, or a space or a `%` that is not"
            " written as `%20` or `%25`."
        )
    return _DEFAULTS | given | ({"password": location.password} if location.password else {})


class _Tables(Tables):
    quick_order = "id"

    def __init__(self, connection: psycopg.Connection[Any], name: str) -> None:
        self._connection = connection
        columns = set(
            self.rows(
                "SELECT relname, attname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid"
                " WHERE relkind IN ('r', 'p') AND pg_class.oid IN (to_regclass('checkpoints'),"
                " to_regclass('checkpoint_writes'), to_regclass('checkpoint_blobs'))"
            )
        )
        if not {("checkpoints", "checkpoint"), ("checkpoint_blobs", "blob")} <= columns:
            raise StorageError(
                f"{name} has no checkpoint tables of LangGraph's. If they are in another schema,"
                " add `?options=-csearch_path%3DSCHEMA` to the URL."
            )
        # The shallow saver keeps one checkpoint a thread, and one value a channel.
        self._shallow = ("checkpoints", "checkpoint_id") not in columns
        place = (
            "checkpoint ->> 'id' AS checkpoint_id, NULL AS parent_checkpoint_id"
            if self._shallow
            else "checkpoint_id, parent_checkpoint_id"
        )
        self.checkpoints = (
            f"(SELECT thread_id, checkpoint_ns, {place}, checkpoint,"
            " convert_to(metadata::text, 'UTF8') AS metadata FROM checkpoints)"
        )
        path = "task_path" if ("checkpoint_writes", "task_path") in columns else "''"
        self.writes = (
            f"(SELECT thread_id, checkpoint_ns, checkpoint_id, task_id, {path} AS task_path, idx,"
            " channel, type, blob AS value FROM checkpoint_writes)"
        )

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        cursor = self._connection.execute(query.replace("?", "%s"), parameters, binary=True)
        return cursor.fetchall()

    def checkpoint(self, thread_id: str, namespace: str, checkpoint_id: str) -> Stored:
        version = "" if self._shallow else " AND b.version = v.value"
        rows = self.rows(
            f"WITH c AS (SELECT * FROM {self.checkpoints} AS c"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?)"
            " SELECT NULL, 'json', convert_to(checkpoint::text, 'UTF8') FROM c"
            " UNION ALL SELECT v.key, b.type, b.blob FROM c, jsonb_each_text("
            "CASE jsonb_typeof(checkpoint -> 'channel_versions')"
            " WHEN 'object' THEN checkpoint -> 'channel_versions' END) AS v,"
            " LATERAL (SELECT type, blob FROM checkpoint_blobs AS b WHERE b.thread_id = c.thread_id"
            f" AND b.checkpoint_ns = c.checkpoint_ns AND b.channel = v.key{version} LIMIT 1) AS b"
            " WHERE b.type <> 'empty'",
            [thread_id, namespace, checkpoint_id],
        )
        values = {channel: Encoded(kind, data or b"") for channel, kind, data in rows}
        if None not in values:
            raise UnreadableError("its key is damaged")
        stored = split_checkpoint(values.pop(None))
        stored.values.update(values)
        return stored

    def _holds(self, column: str) -> str:
        return f"strpos(lower(encode({column}, 'escape')), lower(encode(?, 'escape'))) > 0"

    def _id_holds(self) -> str:
        return "strpos(lower(t.thread_id), lower(?)) > 0"

    def _state_holds(self) -> str:
        inline = "convert_to((s.checkpoint -> 'channel_values')::text, 'UTF8')"
        return (
            f"EXISTS (SELECT 1 FROM {self.checkpoints} AS s WHERE s.thread_id = t.thread_id"
            f" AND s.checkpoint_ns = '' AND s.checkpoint_id = {self._last_of_root()}"
            f" AND ({self._holds(inline)} OR {self._holds('s.metadata')} OR EXISTS"
            " (SELECT 1 FROM checkpoint_blobs AS b WHERE b.thread_id = s.thread_id"
            f" AND b.checkpoint_ns = '' AND {self._holds('b.blob')})))"
        )
