"""Runs in LangGraph's own tables and serialization, for `SqliteSaver` and `PostgresSaver` to open.

Our database keeps each run's latest state so. `save_stock` writes out all of a run's checkpoints.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from graphstep.common.collector import collector_paused
from graphstep.compat.serde import StockSerializer, can_pack
from graphstep.errors import StorageError
from graphstep.storage.checkpoint_rows import (
    CheckpointRow,
    CheckpointRows,
    Contents,
    WriteRow,
    lag_of,
)
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.lineage import lineage
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.losses import Loss
from graphstep.storage.values.nodes import Frozen
from graphstep.storage.values.to_stock import StockThawer

_SETTING_UP = "graphstep: setting up checkpoints"
_SQLITE_TABLES = (
    """CREATE TABLE IF NOT EXISTS checkpoints (
        thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '',
        checkpoint_id TEXT NOT NULL, parent_checkpoint_id TEXT, type TEXT, checkpoint BLOB,
        metadata BLOB, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id))""",
    """CREATE TABLE IF NOT EXISTS writes (
        thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '',
        checkpoint_id TEXT NOT NULL, task_id TEXT NOT NULL, task_path TEXT NOT NULL DEFAULT '',
        idx INTEGER NOT NULL, channel TEXT NOT NULL, type TEXT, value BLOB,
        PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx))""",
)
_SERDE = StockSerializer()
_set_up: WeakSet[object] = WeakSet()


class _Stock(NamedTuple):
    row: CheckpointRow
    checkpoint: dict[str, Any]
    metadata: dict[str, Any]
    writes: list[tuple[WriteRow, Any]]


def set_up_stock(database: Database) -> None:
    """Make LangGraph's tables, once however many graphs use the database."""
    if database.backend in _set_up:  # A watched program must not wait for the connection.
        return
    with database.reading() as connection:
        if database.backend in _set_up:
            return
        if database.is_postgres:
            # Its indexes are built concurrently, which would wait for ever on a waiting lock.
            while not database.claim(_SETTING_UP):
                time.sleep(0.05)
            try:
                _postgres_saver(connection).setup()
            finally:
                database.give_up(_SETTING_UP)
        elif not database.has_table("writes"):
            for statement in _SQLITE_TABLES:
                database.change(statement)
        _set_up.add(database.backend)


def keep_latest(database: Database, keeper: Keeper, run_id: str) -> None:
    """See that LangGraph's tables hold the run's present state, and no earlier one."""
    seq = Journal(database).last_seq(run_id)
    behind = "FROM graphstep_runs WHERE id = ? AND stock_seq <> ? AND deleted = 0"
    if not database.rows(f"SELECT 1 {behind}", [run_id, seq]):
        return
    latest = list(_latest(CheckpointRows(database, run_id), keeper))
    with database.transaction() as connection:
        # It may have been deleted meanwhile.
        update = f"UPDATE graphstep_runs SET stock_seq = ? WHERE id IN (SELECT id {behind})"
        if not database.change(update, [seq, run_id, seq]):
            return
        for table in database.backend.checkpoint_sizes:
            database.change(f"DELETE FROM {table} WHERE thread_id = ?", [run_id])
        put = _put_in_postgres if database.is_postgres else _put_in_sqlite
        for each in latest:
            put(connection, run_id, each)


def save_stock(database: Database, keeper: Keeper, run_id: str, file: Path) -> int:
    """Write a run's whole past into a new SQLite file, as a thread with the run's id.

    Returns how many checkpoints that is.
    """
    try:
        return _save(database, keeper, run_id, file)
    except sqlite3.Error as error:
        raise StorageError(f"The file cannot be written: {error}.") from error
    except ValueError as error:
        raise database.damaged(f"a value of run {run_id}") from error


def _save(database: Database, keeper: Keeper, run_id: str, file: Path) -> int:
    seen: set[tuple[str, str]] = set()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("PRAGMA journal_mode = OFF")
        for statement in _SQLITE_TABLES:
            connection.execute(statement)
        # A fork's own copy of a checkpoint has its edits, so that comes first.
        for member, upto in reversed(lineage(database, run_id)):
            rows = CheckpointRows(database, member)
            for row in rows.all():
                if row[:2] not in seen and row.seq <= (upto or row.seq):
                    seen.add(row[:2])
                    writes = [
                        each for each in rows.writes(row.id) if each.seq <= (upto or each.seq)
                    ]
                    stock = _as_stock(row, rows.contents(row), writes, keeper)
                    _put_in_sqlite(connection, run_id, stock)
    return len(seen)


def _latest(rows: CheckpointRows, keeper: Keeper) -> Iterator[_Stock]:
    for head in rows.heads():
        contents = rows.contents(head)
        yield _as_stock(head, contents, rows.writes(head.id), keeper)
        # A delta channel is rebuilt from earlier checkpoints, of which it needs nothing else.
        deltas = contents.metadata.get("counters_since_delta_snapshot") or {}
        for row in islice(rows.ancestors(head), lag_of(contents.metadata)):
            earlier = rows.contents(row)
            values = {key: value for key, value in earlier.values.items() if key in deltas}
            writes = [write for write in rows.writes(row.id) if write.channel in deltas]
            yield _as_stock(row, earlier._replace(values=values), writes, keeper)


@collector_paused()
def _as_stock(
    row: CheckpointRow, contents: Contents, writes: Iterable[WriteRow], keeper: Keeper
) -> _Stock:
    thawer = StockThawer(row.value.reader(), keeper)

    def thawed(value: Frozen) -> Any:
        stock = thawer.read(value.node)
        return stock if can_pack(stock) else Loss(type(stock).__name__, "plain").stand_in()

    values = {key: thawed(value) for key, value in contents.values.items()}
    checkpoint = contents.checkpoint | {"channel_values": values}
    return _Stock(row, checkpoint, contents.metadata, [(w, thawed(w.value)) for w in writes])


def _put_in_sqlite(connection: sqlite3.Connection, thread: str, stock: _Stock) -> None:
    place = thread, stock.row.ns, stock.row.id
    metadata = json.dumps(stock.metadata).encode()
    connection.execute(
        "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)",
        [*place, stock.row.parent, *_SERDE.dumps_typed(stock.checkpoint), metadata],
    )
    connection.executemany(
        "INSERT INTO writes (thread_id, checkpoint_ns, checkpoint_id, task_id, task_path, idx,"
        " channel, type, value) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (*place, row.task, row.path, row.idx, row.channel, *_SERDE.dumps_typed(value))
            for row, value in stock.writes
        ],
    )


def _put_in_postgres(connection: Any, thread: str, stock: _Stock) -> None:
    values = stock.checkpoint["channel_values"]
    for key, value in values.items():
        # Plain values go into JSON, which refuses NaN and the zero character, and rounds 1e22.
        if isinstance(value, float) or (isinstance(value, str) and "\0" in value):
            values[key] = _SERDE.as_blob(value)
    saver = _postgres_saver(connection)
    place = {"thread_id": thread, "checkpoint_ns": stock.row.ns, "checkpoint_id": stock.row.parent}
    versions = stock.checkpoint["channel_versions"]
    config = saver.put({"configurable": place}, stock.checkpoint, stock.metadata, versions)
    for (task, path), own in groupby(stock.writes, lambda write: (write[0].task, write[0].path)):
        saver.put_writes(config, [(row.channel, value) for row, value in own], task, path)


def _postgres_saver(connection: Any) -> Any:
    from langgraph.checkpoint.postgres import PostgresSaver

    return PostgresSaver(connection, serde=_SERDE)
