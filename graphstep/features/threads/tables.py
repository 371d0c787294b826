"""The checkpoint tables of either kind of database, within one read-only transaction."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphstep.common.encoded import Encoded
from graphstep.compat.stock_values import ERROR, INTERRUPT, Stored
from graphstep.features.threads.views import Order, Search

QUERY_SECONDS = 30


class StoredWrite(NamedTuple):
    task: str
    path: str
    channel: str
    value: Encoded


class Tables(ABC):
    """A subclass gives its tables the columns of today's schema, as subqueries."""

    checkpoints: str
    writes: str
    quick_order: Order

    @abstractmethod
    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Parameters are marked `?`."""

    @abstractmethod
    def checkpoint(self, thread_id: str, namespace: str, checkpoint_id: str) -> Stored:
        """Raises `UnreadableError`."""

    @abstractmethod
    def _holds(self, column: str) -> str:
        """A test that a column of bytes has those of a parameter, in either ASCII case."""

    @abstractmethod
    def _state_holds(self) -> str:
        """The same of the last state of thread `t`. It may mark the parameter many times."""

    @abstractmethod
    def _id_holds(self) -> str: ...

    def threads(self, search: Search, after: str | None, limit: int) -> list[tuple[str, str]]:
        """The ids that match, each with the `after` that goes on from it."""
        wanted, parameters = self._wanted(search)
        if (search.order or self.quick_order) == "newest":
            return self._newest(wanted, parameters, after, limit)
        # Each next id is one look into the primary key, however long the threads are.
        first = f"SELECT min(thread_id) FROM {self.checkpoints} AS c"
        start = first if after is None else f"{first} WHERE thread_id > ?"
        found = self.rows(
            f"WITH RECURSIVE t(thread_id) AS ({start}"
            f" UNION ALL SELECT ({first} WHERE c.thread_id > t.thread_id) FROM t"
            " WHERE t.thread_id IS NOT NULL)"
            f" SELECT thread_id FROM t WHERE thread_id IS NOT NULL AND {wanted} LIMIT {limit}",
            [*([] if after is None else [after]), *parameters],
        )
        return [(str(thread_id), str(thread_id)) for (thread_id,) in found]

    def _newest(
        self, wanted: str, parameters: list[object], after: str | None, limit: int
    ) -> list[tuple[str, str]]:
        """A checkpoint's id begins with its time."""
        return self.rows(
            "SELECT thread_id, last FROM (SELECT thread_id, max(checkpoint_id) || thread_id AS last"
            f" FROM {self.checkpoints} AS c GROUP BY thread_id ORDER BY last DESC) AS t"
            f" WHERE {wanted}{'' if after is None else ' AND last < ?'}"
            f" ORDER BY last DESC LIMIT {limit}",
            [*parameters, *([] if after is None else [after])],
        )

    def extent(self, thread_id: str) -> tuple[int, str | None, str | None, str | None]:
        """A thread's number of checkpoints, its newest, and the first and last of its root."""
        root = "CASE WHEN checkpoint_ns = '' THEN checkpoint_id END"
        found: tuple[int, str | None, str | None, str | None] = self.rows(
            f"SELECT count(*), max(checkpoint_id), min({root}), max({root})"
            f" FROM {self.checkpoints} AS c WHERE thread_id = ?",
            [thread_id],
        )[0]
        return found

    def outline(self, thread_id: str) -> list[tuple[str, str, str | None, bytes | None]]:
        """The namespace, id, parent and metadata of each checkpoint."""
        return self.rows(
            "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id, metadata"
            f" FROM {self.checkpoints} AS c WHERE thread_id = ?",
            [thread_id],
        )

    def writes_at(self, thread_id: str, namespace: str, checkpoint_id: str) -> list[StoredWrite]:
        """In the order that they apply."""
        rows = self.rows(
            f"SELECT task_path, task_id, idx, channel, type, value FROM {self.writes} AS w"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?",
            [thread_id, namespace, checkpoint_id],
        )
        return [
            StoredWrite(task, path, channel, Encoded(str(kind), value or b""))
            for path, task, _, channel, kind, value in sorted(rows, key=lambda row: row[:3])
        ]

    def writes_to(
        self, thread_id: str, namespace: str, channel: str
    ) -> Iterator[tuple[str, Encoded]]:
        """All writes to a channel, each with its checkpoint, in the order that they apply."""
        rows = self.rows(
            f"SELECT task_path, task_id, idx, checkpoint_id, type, value FROM {self.writes} AS w"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND channel = ?",
            [thread_id, namespace, channel],
        )
        for *_, checkpoint_id, kind, value in sorted(rows, key=lambda row: row[:3]):
            yield checkpoint_id, Encoded(str(kind), value or b"")

    def _last_of_root(self) -> str:
        return (
            f"(SELECT max(checkpoint_id) FROM {self.checkpoints} AS l"
            " WHERE l.thread_id = t.thread_id AND l.checkpoint_ns = '')"
        )

    def _wanted(self, search: Search) -> tuple[str, list[object]]:
        """A test of thread `t`, and its parameters."""
        tests = ["1 = 1"]
        parameters: list[object] = []
        own_writes = f"SELECT 1 FROM {self.writes} AS w WHERE w.thread_id = t.thread_id"
        if search.only:
            wrote = (
                f"EXISTS ({own_writes} AND w.checkpoint_ns = '' AND w.channel = ?"
                f" AND w.checkpoint_id = {self._last_of_root()})"
            )
            # A question stays stored when its node fails on the answer.
            tests.append(wrote if search.only == "failed" else f"{wrote} AND NOT {wrote}")
            parameters += [ERROR] if search.only == "failed" else [INTERRUPT, ERROR]
        text = search.text.strip().encode(errors="replace")
        if text and search.within == "id":
            tests.append(self._id_holds())
            parameters.append(text.decode().replace("\0", "\N{REPLACEMENT CHARACTER}"))
        elif text:
            test = f"(EXISTS ({own_writes} AND {self._holds('w.value')}) OR {self._state_holds()})"
            tests.append(test)
            parameters += [text] * test.count("?")
        return " AND ".join(tests), parameters
