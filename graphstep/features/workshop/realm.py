"""A visitor's part of the database. This is what keeps visitors apart.

`Runs`, `Documents` and `open_store` put a database's `prefix` before every name that they store,
and find nothing without it. So no feature has to know of visitors, or can forget to check.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from graphstep.engine.event_loop import on_shared_loop
from graphstep.engine.lifecycle import LifecycleHook, add_hook
from graphstep.errors import UnavailableError
from graphstep.features.workshop.settings import MEGABYTE, Limits
from graphstep.features.workshop.visitors import Visitor
from graphstep.storage.database import Database, Parameters
from graphstep.storage.runs import Runs

# How often all that a visitor has stored is added up, as they fill their space.
_MEASUREMENTS = 20
_BURST_SECONDS = 2
_LONGEST_WAIT = 0.1
_OWN_SIZE = (
    "SELECT (SELECT coalesce(sum(length(text)), 0) FROM graphstep_documents"
    " WHERE kind BETWEEN :first AND :last)"
    " + (SELECT coalesce(sum(length(value)), 0) FROM graphstep_store"
    " WHERE owner BETWEEN :first AND :last)"
)


class Realm(Database):
    """The shared connection, under the visitor's name. Past a limit, it acts as a full disk does.

    The step or the document is refused whole, and what was stored before stays usable.
    """

    __slots__ = ("_due", "_limits", "_unmeasured", "largest_value", "prefix")

    def __init__(self, shared: Database, visitor: Visitor, limits: Limits) -> None:
        self.__dict__ = vars(shared)  # All but the slots is the shared one's.
        self.prefix = visitor.prefix
        self.largest_value = limits.unpacked_bytes * 10
        self._limits = limits
        self._due = 0.0
        """When all transactions so far would have been done, at the allowed pace."""
        self._unmeasured = 0
        """How many more bytes may be written before the next measurement."""

    def close(self) -> None:
        """The connection is everyone's."""

    def shrink(self) -> None:
        """Everyone would wait for it, and the space is used again anyway."""

    def transaction(self, *, alone: bool = False) -> AbstractContextManager[Any]:  # type: ignore[override]
        """Each step is one. On the loop that all share, the next task does the waiting."""
        if not self._in_transaction:
            now = time.monotonic()
            due = max(self._due, now - _BURST_SECONDS) + 1 / self._limits.steps_a_second
            self._due = min(due, now + _LONGEST_WAIT)
            if due > now and not on_shared_loop():
                time.sleep(self._due - now)
        return super().transaction(alone=alone)

    def seconds_ahead(self) -> float:
        return max(0.0, self._due - time.monotonic())

    def change(self, query: str, parameters: Parameters = ()) -> int:
        if query.startswith("INSERT"):
            self._check_size()
            self._unmeasured -= _size_of(parameters)
        return super().change(query, parameters)

    def change_each(self, query: str, rows: Iterable[Parameters]) -> None:
        rows = list(rows)
        self._unmeasured -= sum(map(_size_of, rows))
        super().change_each(query, rows)

    def allow_steps(self, steps: int) -> None:
        if steps > self._limits.steps:
            raise UnavailableError(
                f"In this workshop, a run may take {self._limits.steps:,} steps, and this one would"
                " take more. Start another, or fork it from an earlier step."
            )
        self._check_size()

    def size(self) -> int:
        # From its `x` to a `y`: letters sort alike in every collation, and the indexes serve.
        span = {"first": self.prefix[:-1], "last": f"{self.prefix[:-2]}y"}
        return int(self.rows(_OWN_SIZE, span)[0][0]) + Runs(self).size_between(*span.values())

    def _check_size(self) -> None:
        limit = self._limits.stored_mb * MEGABYTE
        with self.reading():
            if self._unmeasured > 0:
                return
            if (room := limit - self.size()) < 0:
                raise UnavailableError(
                    f"You have used your {self._limits.stored_mb} MB of this workshop's space."
                    " Delete some runs or experiments, and go on."
                )
            self._unmeasured = min(room, limit // _MEASUREMENTS)


class _Limits(LifecycleHook):
    """Holds each run that is stored in a visitor's realm to that visitor's limits."""

    def before_steps(self, database: Database, steps: int) -> None:
        if isinstance(database, Realm):
            database.allow_steps(steps)

    def seconds_before_task(self, database: Database) -> float:
        return database.seconds_ahead() if isinstance(database, Realm) else 0.0


add_hook(_Limits())


def _size_of(parameters: Parameters) -> int:
    values = parameters.values() if isinstance(parameters, Mapping) else parameters
    return sum(len(value) for value in values if isinstance(value, str | bytes))
