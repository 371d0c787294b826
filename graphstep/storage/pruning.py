"""Removing a run's rows: all of them, or all but the past that its forks share with it.

It goes a few rows at a time, so it blocks nobody and needs next to no free space.
"""

from __future__ import annotations

from collections.abc import Sequence

from graphstep.errors import UnavailableError
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.values.reading import PlainReader

_BATCH = 256
# Each table's column for the run, and the rest of its key.
_PLACED = {
    "graphstep_events": ("run_id", "seq"),
    "graphstep_checkpoints": ("run_id", "ns, id"),
    "graphstep_writes": ("run_id", "checkpoint, task, idx"),
    "graphstep_parts": ("run_id", "digest"),
}
_UNPLACED = {"graphstep_texts": ("run_id", "digest"), "graphstep_store": ("owner", "id")}


def remove(database: Database, run_ids: Sequence[str]) -> None:
    """Remove all that these runs hold, but not their rows in the list of runs."""
    _remove_stock(database, run_ids)
    for table, (owner, key) in (_PLACED | _UNPLACED).items():
        for start in range(0, len(run_ids), _BATCH):
            some = run_ids[start : start + _BATCH]
            condition = f"{owner} IN ({', '.join('?' * len(some))})"
            _delete(database, table, f"{owner}, {key}", condition, some)


def prune(database: Database, run_id: str, upto: int, forks: Sequence[Event]) -> None:
    """Remove all of a run that came after its event `upto`.

    `forks` are the events with which its forks begin.
    """
    _remove_stock(database, [run_id])
    for table, (_, key) in _PLACED.items():
        _delete(database, table, f"run_id, {key}", "run_id = ? AND seq > ?", [run_id, upto])
    inherited = [last for fork in forks for owner, last in fork["store"] if owner == run_id]
    later = [run_id, max(inherited, default=0)]
    _delete(database, "graphstep_store", "id", "owner = ? AND id > ?", later)
    stored = database.rows("SELECT digest FROM graphstep_texts WHERE run_id = ?", [run_id])
    unused = {digest for (digest,) in stored} - texts_used(database, run_id, upto)
    for digest in unused:
        database.change_anyway(
            "DELETE FROM graphstep_texts WHERE run_id = ? AND digest = ?", [run_id, digest]
        )


def texts_used(database: Database, run_id: str, upto: int | None) -> set[str]:
    """The digests of the texts that a run's model requests had by an event."""
    journal, used = Journal(database), set()
    for call in journal.events(run_id, upto, kind="model"):
        value = journal.value(call)
        used.update(PlainReader(value.reader()).read(value.node)["texts"])
    return used


def _remove_stock(database: Database, run_ids: Sequence[str]) -> None:
    for table in filter(database.has_table, database.backend.checkpoint_sizes):
        for run_id in run_ids:
            database.change_anyway(f"DELETE FROM {table} WHERE thread_id = ?", [run_id])


def _delete(
    database: Database, table: str, key: str, condition: str, values: Sequence[object]
) -> None:
    size = _BATCH
    query = f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE {condition}"
    while True:
        try:
            if database.change_anyway(f"{query} LIMIT {size})", values) < size:
                return
        except UnavailableError as error:
            if size == 1 or not database.backend.is_full(error.__cause__):
                raise
            size //= 4
