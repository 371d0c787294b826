"""Which writes to long-term memory belong to a snapshot."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from graphstep.engine.history import History, upto
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Event
from graphstep.storage.store_log import BY_HAND, SEEN, Address, StoreWrite, writes_of


class StoreHistory(NamedTuple):
    inherited: list[tuple[str, int]]
    """The owners of the writes, each with the last that counts."""
    edits: list[StoreWrite]
    """Writes that count besides: later ones by hand, and what a watched program had."""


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
    own = writes_of(database, owner) if not forks and owner == history.events[0].run_id else []
    if any(write.data.get("by") == SEEN for write in own):
        return StoreHistory([], _as_the_program_had_it(own, snapshot.seq))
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
    edits = [write for write in later if write.data.get("by") in (BY_HAND, SEEN)]
    return StoreHistory(inherited, edits)


def _as_the_program_had_it(writes: list[StoreWrite], seq: int) -> list[StoreWrite]:
    """Each item that a watched run used, as it was at an event. Others are read as they are now.

    That is what the run next found there. An item that it next wrote is as the run had last known
    it, or else was not there.
    """
    known: dict[Address, StoreWrite] = {}
    settled: set[Address] = set()
    for write in writes:
        is_later = write.data.get("after", -1) >= seq
        if write.data.get("by") == BY_HAND:
            known[write.address] = write
            settled.add(write.address)
        elif write.address not in settled and "after" in write.data:
            if not (is_later and write.data["put"]):
                known[write.address] = write
            elif write.address not in known:
                known[write.address] = replace(write, value=Codec().dumps_typed(None))
            if is_later:
                settled.add(write.address)
    return list(known.values())
