"""The log of writes to long-term memory. A write's number is a version of every store."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from graphstep.common.encoded import Encoded
from graphstep.storage.database import Database

Address = tuple[tuple[str, ...], str]
"""An item's namespace and key."""
BY_HAND = ""
"""Stands for the writer of an edit that no node made."""
SEEN = "the program"
"""Stands for the writer of an item that a watched program read or wrote in its own store.

Such a write also says whether it was a `put`, and `after` which event of the run it came.
"""

_UNKNOWN_TIME = datetime.fromtimestamp(0, UTC).isoformat()


@dataclass(frozen=True)
class StoreWrite:
    version: int
    text: str
    value: Encoded

    @cached_property
    def data(self) -> dict[str, Any]:
        """`namespace`, `key` and `index`; where known also `created`, `updated` and `by`."""
        data: dict[str, Any] = json.loads(self.text)
        return data

    @property
    def address(self) -> Address:
        return tuple(self.data["namespace"]), self.data["key"]

    def time(self, name: str) -> datetime:
        return datetime.fromisoformat(self.data.get(name, _UNKNOWN_TIME))


def store_version(database: Database) -> int:
    """The number of the last write to any store."""
    version: int = database.rows("SELECT coalesce(max(id), 0) FROM graphstep_store")[0][0]
    return version


def log_write(database: Database, owner: str, text: str, value: Encoded) -> int:
    """Returns the write's number."""
    # Alone, so that writes are stored in the order of their numbers.
    with database.transaction(alone=True):
        database.change(
            "INSERT INTO graphstep_store (owner, data, type, value) VALUES (?, ?, ?, ?)",
            [owner, text, *value],
        )
        return store_version(database)


def copy_writes(database: Database, owner: str, writes: Iterable[StoreWrite]) -> None:
    for write in writes:
        log_write(database, owner, write.text, write.value)


def writes_of(
    database: Database, owner: str | None, after: int = 0, upto: int | None = None
) -> list[StoreWrite]:
    rows = database.rows(
        "SELECT id, data, type, value FROM graphstep_store"
        " WHERE owner = ? AND id > ? AND id <= coalesce(?, id) ORDER BY id",
        [owner, after, upto],
    )
    return [StoreWrite(version, text, Encoded(*value)) for version, text, *value in rows]
