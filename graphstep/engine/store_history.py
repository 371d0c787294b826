"""Which writes to long-term memory belong to a snapshot."""

from __future__ import annotations

from typing import NamedTuple

from graphstep.engine.history import History, upto
from graphstep.storage.database import Database
from graphstep.storage.journal import Event
from graphstep.storage.store_log import BY_HAND, StoreWrite, writes_of


class StoreHistory(NamedTuple):
    inherited: list[tuple[str, int]]
    """The owners of the writes, each with the last that counts."""
    edits: list[StoreWrite]
    """Later writes by hand, which count too."""


def store_history(
    database: Database, history: History, first_owner: str, snapshot: Event
) -> StoreHistory:
    """The store as the step after a snapshot finds it.

    While a run rests, its memory may be edited, and other runs may write to the project's.
    """
    place = upto(history.snapshots, snapshot.seq)
    following = history.snapshots[place : place + 1]
    last = following[0]["store"] if following else None
    forks = history.forks[: upto(history.forks, snapshot.seq + 1)]
    inherited = [(owner, version) for owner, version in forks[-1]["store"]] if forks else []
    owner = forks[-1].run_id if forks else first_owner
    if forks and forks[-1].seq > snapshot.seq:
        # The fork began here, so the snapshot is its source's and knows nothing of its writes.
        later = writes_of(database, owner, 0, last)
    else:
        version, later = snapshot["store"], writes_of(database, owner, snapshot["store"], last)
        for write in later:
            if write.data.get("by", history.thread) == history.thread:
                break
            version = write.version
        inherited.append((owner, version))
        later = [write for write in later if write.version > version]
    return StoreHistory(inherited, [write for write in later if write.data.get("by") == BY_HAND])
