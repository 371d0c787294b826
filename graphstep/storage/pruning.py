"""Cutting a deleted run down to the past that its forks share with it."""

from __future__ import annotations

from collections.abc import Sequence

import ormsgpack

from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal

_WROTE = ("done", "cached", "handled")


def prune(database: Database, past: Sequence[Event], run_id: str, forks: Sequence[Event]) -> None:
    """Remove all of a run that came after `past`, which includes its ancestors' events.

    `forks` are the events with which its forks begin.
    """
    own = [event for event in past if event.run_id == run_id]
    database.change(
        "DELETE FROM graphstep_events WHERE run_id = ? AND seq > ?", [run_id, past[-1].seq]
    )
    inherited = [upto for fork in forks for owner, upto in fork["store"] if owner == run_id]
    database.change(
        "DELETE FROM graphstep_store WHERE owner = ? AND id > ?",
        [run_id, max(inherited, default=0)],
    )
    _prune_texts(database, run_id, own)
    _prune_checkpoints(database, run_id, own, past)


def _prune_texts(database: Database, run_id: str, own: Sequence[Event]) -> None:
    journal = Journal(database)
    unused = set(database.rows("SELECT digest FROM graphstep_texts WHERE run_id = ?", [run_id]))
    for call in (event for event in own if event.kind == "model"):
        value = ormsgpack.unpackb(journal.value(call).data, ext_hook=lambda *_: None)
        unused.difference_update((digest,) for digest in value["texts"])
    database.change_each(
        "DELETE FROM graphstep_texts WHERE run_id = ? AND digest = ?",
        [(run_id, digest) for (digest,) in unused],
    )


def _prune_checkpoints(
    database: Database, run_id: str, own: Sequence[Event], past: Sequence[Event]
) -> None:
    """In each namespace the last shared checkpoint stays, with the writes that it had by then."""
    writes = "checkpoint_writes" if database.is_postgres else "writes"
    last = {event["ns"]: event["checkpoint"] for event in own if event.kind == "boundary"}
    finished = {event["task"] for event in past if event.get("outcome") in _WROTE}
    place = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
    for table in ("checkpoints", writes):
        query = f"SELECT DISTINCT checkpoint_ns, checkpoint_id FROM {table} WHERE thread_id = ?"
        later = [row for row in database.rows(query, [run_id]) if row[1] > last.get(row[0], "")]
        database.change_each(f"DELETE FROM {table} WHERE {place}", [(run_id, *r) for r in later])
    for head in last.items():
        tasks = database.rows(f"SELECT task_id FROM {writes} WHERE {place}", [run_id, *head])
        database.change_each(
            f"DELETE FROM {writes} WHERE {place} AND task_id = ?",
            [(run_id, *head, task) for (task,) in set(tasks) if task not in finished],
        )
    if database.is_postgres:
        database.change(
            "DELETE FROM checkpoint_blobs AS blob WHERE thread_id = :id AND NOT EXISTS (SELECT 1"
            " FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions') AS used"
            " WHERE thread_id = :id AND checkpoint_ns = blob.checkpoint_ns"
            " AND used.key = blob.channel AND used.value = blob.version)",
            {"id": run_id},
        )
