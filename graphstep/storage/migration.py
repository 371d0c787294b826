"""Moving the checkpoints of format 1, which were LangGraph's own, into parts.

Each transaction moves a few and frees their rows. So it needs little free space, and goes on where
it was after a kill or a full disk. What LangGraph's saver needs of a run's latest state stays.
"""

from __future__ import annotations

import json
import sys
import time
from contextlib import suppress
from typing import Any

from graphstep.common.encoded import Encoded
from graphstep.errors import StorageError, UnavailableError
from graphstep.storage.checkpoint_rows import heads_among, lag_of
from graphstep.storage.conversion import Converter, StockCheckpoint
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.runs import Runs
from graphstep.storage.values.from_stock import stock_node
from graphstep.storage.values.nodes import pack, unpack

_MIGRATING = "graphstep: migrating"
_WAITING = "SELECT id FROM graphstep_runs WHERE stock_seq = -1"
_PLACE = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
_TRANSACTION_SECONDS = 0.1
_REPORT_SECONDS = 1.0
_UNUSED_BLOBS = (
    "DELETE FROM checkpoint_blobs AS blob WHERE thread_id = :id AND NOT EXISTS (SELECT 1"
    " FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions') AS used"
    " WHERE thread_id = :id AND checkpoint_ns = blob.checkpoint_ns"
    " AND used.key = blob.channel AND used.value = blob.version)"
)


def migrate(database: Database) -> None:
    """One program does it, and others that open the database meanwhile wait."""
    if not database.claim(_MIGRATING):
        _say(f"Waiting for another graphstep to convert {database.name} to the new format.")
        while not database.claim(_MIGRATING):
            time.sleep(0.2)
    try:
        if runs := [run_id for (run_id,) in database.rows(_WAITING)]:
            _Migration(database).run(runs)
    except UnavailableError as error:
        raise UnavailableError(
            f"{error} Its conversion to the new format will go on where it stopped."
        ) from error
    finally:
        database.give_up(_MIGRATING)


class _Migration:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._writes = "checkpoint_writes" if database.is_postgres else "writes"
        self._done = self._total = 0
        self._reported = time.monotonic()

    def run(self, runs: list[str]) -> None:
        database = self._database
        if has_checkpoints := database.has_table("checkpoints"):
            query = f"SELECT count(*) FROM checkpoints WHERE thread_id IN ({_WAITING})"
            self._total = database.rows(query)[0][0]
        _say(f"Converting {database.name} to the new format: {self._total:,} checkpoints.")
        for run_id in runs:
            if has_checkpoints:
                self._move(run_id)
            if run_id == runs[-1]:  # While one is marked, a kill leaves this to be done again.
                Runs(database).finish_deleting()
                database.shrink()
            last = Journal(database).last_seq(run_id) or 0
            database.change("UPDATE graphstep_runs SET stock_seq = ? WHERE id = ?", [last, run_id])
        _say("Converted.")

    def _move(self, run_id: str) -> None:
        database = self._database
        query = "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id FROM checkpoints"
        rows = database.rows(f"{query} WHERE thread_id = ?", [run_id])
        parents = {(namespace, checkpoint): parent for namespace, checkpoint, parent in rows}
        staying = self._latest(run_id, parents)
        converter = Converter(database, run_id, self._events(run_id))
        waiting = sorted(parents, key=lambda place: place[1], reverse=True)
        while waiting:
            with database.transaction():
                deadline = time.monotonic() + _TRANSACTION_SECONDS
                while waiting and time.monotonic() < deadline:
                    place = waiting.pop()
                    # A damaged one stays where it is, and its run says so when it is opened.
                    with suppress(ValueError, TypeError):
                        converter.store(self._read(run_id, place, parents[place]))
                        for table in ("checkpoints", self._writes) if place not in staying else ():
                            database.change(f"DELETE FROM {table} WHERE {_PLACE}", [run_id, *place])
                    self._done += 1
            self._report()
        if database.is_postgres:
            database.change(_UNUSED_BLOBS, {"id": run_id})

    def _events(self, run_id: str) -> list[Event]:
        try:
            return Journal(self._database).events(run_id)
        except UnavailableError:
            raise
        except StorageError:  # One damaged run must not keep the others from opening.
            return []

    def _latest(self, run_id: str, parents: dict[tuple[str, str], Any]) -> set[tuple[str, str]]:
        """The last checkpoints, and those that their delta channels are rebuilt from."""
        found = set()
        for namespace, checkpoint in heads_among(dict(sorted(parents))):
            lag = 0
            with suppress(ValueError, TypeError, AttributeError):
                lag = lag_of(self._metadata(run_id, (namespace, checkpoint)))
            for _ in range(min(lag, len(parents)) + 1):
                found.add((namespace, checkpoint))
                checkpoint = parents.get((namespace, checkpoint), "")
        return found

    def _metadata(self, run_id: str, place: tuple[str, str]) -> Any:
        query = f"SELECT metadata FROM checkpoints WHERE {_PLACE}"
        (metadata,) = self._database.rows(query, [run_id, *place])[0]
        return metadata if self._database.is_postgres else json.loads(metadata)

    def _read(self, run_id: str, place: tuple[str, str], parent: str | None) -> StockCheckpoint:
        database, values = self._database, [run_id, *place]
        column = "blob" if database.is_postgres else "value"
        writes = database.rows(
            f"SELECT task_id, task_path, channel, type, {column} FROM {self._writes}"
            f" WHERE {_PLACE} ORDER BY task_id, idx < 0, idx",
            values,
        )
        if database.is_postgres:
            content = self._joined(values)
        else:
            query = f"SELECT type, checkpoint FROM checkpoints WHERE {_PLACE}"
            content = Encoded(*database.rows(query, values)[0])
        listed = [(task, path, channel, Encoded(*value)) for task, path, channel, *value in writes]
        return StockCheckpoint(*place, parent, content, self._metadata(run_id, place), listed)

    def _joined(self, values: list[str]) -> Encoded:
        """Postgres keeps the plain channels in a checkpoint's JSON, and each other by itself."""
        database = self._database
        (checkpoint,) = database.rows(f"SELECT checkpoint FROM checkpoints WHERE {_PLACE}", values)[
            0
        ]
        blobs = database.rows(
            "SELECT channel, type, blob FROM checkpoint_blobs"
            " JOIN jsonb_each_text(CAST(? AS JSONB)) AS used"
            " ON channel = used.key AND version = used.value"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND type <> 'empty'",
            [json.dumps(checkpoint.get("channel_versions", {})), *values[:2]],
        )
        apart = {channel: unpack(stock_node(Encoded(*blob))) for channel, *blob in blobs}
        checkpoint["channel_values"] = (checkpoint.get("channel_values") or {}) | apart
        return Encoded("msgpack", pack(checkpoint))

    def _report(self) -> None:
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported = time.monotonic()
            _say(f"  {self._done:,} of {self._total:,} ({self._done / self._total:.0%})")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
