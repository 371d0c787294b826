"""Turning a database into what 0.2.0 would have stored, to have one of any graph and size."""

import re
from contextlib import closing

from graphstep.compat.serde import pack
from graphstep.storage import stock
from graphstep.storage.checkpoint_rows import CheckpointRows
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.schema import MIGRATIONS
from graphstep.storage.values.keeper import Keeper
from graphstep.storage.values.to_stock import StockThawer


def as_format_1(where):
    with closing(Database(where)) as database, database.transaction() as connection:
        put = stock._put_in_postgres if database.is_postgres else stock._put_in_sqlite
        journal, keeper = Journal(database), Keeper()
        for table in database.backend.checkpoint_sizes:
            database.change(f"DELETE FROM {table}")
        for (run_id,) in database.rows("SELECT id FROM graphstep_runs"):
            rows = CheckpointRows(database, run_id)
            for row in rows.all():
                whole = stock._as_stock(row, rows.contents(row), rows.writes(row.id), keeper)
                put(connection, run_id, whole)
            for event in (each for each in journal.events(run_id) if each.has_value):
                value = pack(StockThawer(rows.source, keeper).read(journal.value(event).node))
                database.change(
                    "UPDATE graphstep_events SET type = 'msgpack', value = ?"
                    " WHERE run_id = ? AND seq = ?",
                    [value, run_id, event.seq],
                )
        for statement in reversed(MIGRATIONS[1]):
            if made := re.match(r"CREATE (TABLE|INDEX) (\w+)", statement):
                database.change(f"DROP {made[1]} {made[2]}")
            elif added := re.match(r"(ALTER TABLE \w+) ADD COLUMN (\w+)", statement):
                database.change(f"{added[1]} DROP COLUMN {added[2]}")
        database.change("UPDATE graphstep_format SET version = 1")
