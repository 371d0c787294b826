"""Turning a database into what 0.2.0 would have stored, to have one of any graph and size."""

from contextlib import closing

from graphstep.compat.serde import pack
from graphstep.storage import stock
from graphstep.storage.checkpoint_rows import CheckpointRows
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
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
        for statement in (
            *(f"DROP TABLE graphstep_{table}" for table in ("parts", "checkpoints", "writes")),
            *(f"DROP INDEX graphstep_runs_to_{what}" for what in ("migrate", "purge")),
            "ALTER TABLE graphstep_runs DROP COLUMN stock_seq",
            "UPDATE graphstep_format SET version = 1",
        ):
            database.change(statement)
