"""The journal: what happened in each run, in order. Events are added and never changed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

from typing_extensions import TypeVar

from graphstep.common.encoded import Encoded
from graphstep.storage.database import Database
from graphstep.storage.lineage import lineage
from graphstep.storage.parts import PartReader
from graphstep.storage.values.from_stock import stock_node
from graphstep.storage.values.nodes import Frozen

if TYPE_CHECKING:  # That module imports LangGraph, without which the journal can still be read.
    from graphstep.storage.events import Kind

Data = TypeVar("Data", default=Any, covariant=True)

_BATCH = 500


@dataclass(eq=False, slots=True)
class Event(Generic[Data]):
    """`Event[Step]` is one whose data is a `Step`. `storage/events.py` defines them all."""

    run_id: str
    seq: int
    """Its place in the run. A fork counts on from the snapshot that it began at."""
    kind: Kind
    data: Data
    has_value: bool = False

    def __getitem__(self, name: str) -> Any:
        return self.data[name]  # type: ignore[index]

    def get(self, name: str, default: Any = None) -> Any:
        return self.data.get(name, default)  # type: ignore[attr-defined]


class Journal:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, entries: Iterable[tuple[Event, Frozen | None]]) -> None:
        """The parts of the values are for the caller to store."""
        self._database.change_each(
            "INSERT INTO graphstep_events VALUES (?, ?, ?, ?, ?, ?)",
            [
                (event.run_id, event.seq, event.kind, json.dumps(event.data), *_columns(value))
                for event, value in entries
            ],
        )

    def events(self, run_id: str, upto: int | None = None, kind: Kind | None = None) -> list[Event]:
        """A run's own events, without those of its ancestors."""
        rows = self._database.rows(
            "SELECT seq, kind, data, type IS NOT NULL FROM graphstep_events WHERE run_id = ?"
            " AND seq <= coalesce(?, seq) AND kind = coalesce(?, kind) ORDER BY seq",
            [run_id, upto, kind],
        )
        try:
            # As one text they are read twice as fast, and share their keys.
            parsed = json.loads(f"[{','.join(row[2] for row in rows)}]")
            return [
                Event(run_id, seq, what, data, has)
                for (seq, what, _, has), data in zip(rows, parsed, strict=True)
            ]
        except (ValueError, TypeError) as error:
            raise self._database.damaged(f"an event of run {run_id}") from error

    def count(self, run_id: str, kind: Kind, upto: int | None = None) -> int:
        count: int = self._database.rows(
            "SELECT count(*) FROM graphstep_events"
            " WHERE run_id = ? AND kind = ? AND seq <= coalesce(?, seq)",
            [run_id, kind, upto],
        )[0][0]
        return count

    def last_seq(self, run_id: str) -> int | None:
        query = "SELECT max(seq) FROM graphstep_events WHERE run_id = ?"
        last: int | None = self._database.rows(query, [run_id])[0][0]
        return last

    def value(self, event: Event) -> Frozen:
        rows = self._database.rows(
            "SELECT type, value FROM graphstep_events WHERE run_id = ? AND seq = ?",
            [event.run_id, event.seq],
        )
        if not rows:
            raise self._database.damaged(f"event {event.seq} of run {event.run_id} is missing")
        try:
            node = stock_node(Encoded(*rows[0]))
        except ValueError as error:
            raise self._database.damaged(f"event {event.seq} of run {event.run_id}") from error
        return Frozen(node, source=PartReader(self._database, event.run_id))

    def add_texts(self, run_id: str, texts: Mapping[str, str]) -> None:
        """Keep texts by digest: each model request repeats the messages of the one before."""
        self._database.change_each(
            "INSERT INTO graphstep_texts VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            [(run_id, digest, text) for digest, text in texts.items()],
        )

    def texts(self, run_id: str, digests: list[str]) -> list[str]:
        """Those of a run's request, of which a fork's ancestors may hold some."""
        found = self._texts_of(run_id, digests)
        if missing := [digest for digest in digests if digest not in found]:
            for ancestor, _ in lineage(self._database, run_id)[:-1]:
                found |= self._texts_of(ancestor, missing)
        return [found[digest] for digest in digests if digest in found]

    def _texts_of(self, run_id: str, digests: list[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        for start in range(0, len(digests), _BATCH):
            batch = digests[start : start + _BATCH]
            query = "SELECT digest, text FROM graphstep_texts WHERE run_id = ? AND digest IN ({})"
            marks = ", ".join("?" * len(batch))
            found.update(self._database.rows(query.format(marks), [run_id, *batch]))
        return found


def _columns(value: Frozen | None) -> tuple[str | None, bytes | None]:
    return (None, None) if value is None else ("node", value.node)
