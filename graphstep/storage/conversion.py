"""Taking over checkpoints in LangGraph's own format: 0.2.0's, and those of copied threads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from graphstep.common.encoded import Encoded
from graphstep.storage.checkpoint_rows import CheckpointRow, CheckpointRows, Contents, write_rows
from graphstep.storage.database import Database
from graphstep.storage.journal import Event
from graphstep.storage.parts import PartWriter
from graphstep.storage.values.from_stock import StockSplitter, stock_node
from graphstep.storage.values.nodes import Frozen, unpack

StockWrite = tuple[str, str, str, Encoded]
"""A task's id and path, a channel, and the value."""


class StockCheckpoint(NamedTuple):
    namespace: str
    id: str
    parent: str | None
    content: Encoded
    metadata: Any
    writes: Sequence[StockWrite]


class Converter:
    """Stores them for one run, whose `events` say at which place of the journal each belongs."""

    def __init__(self, database: Database, run_id: str, events: Iterable[Event]) -> None:
        self._rows = CheckpointRows(database, run_id)
        self._parts = PartWriter(database, run_id)
        self._splitter = StockSplitter()
        self._reached: dict[str, int] = {}
        self._ended: dict[str, int] = {}
        for event in events:
            if event.kind == "boundary":
                self._reached.setdefault(event.get("checkpoint", ""), event.seq)
            elif event.kind in ("entry", "step"):
                self._ended[event.get("task", "")] = event.seq

    def store(self, stock: StockCheckpoint) -> None:
        """Raises `ValueError` for a damaged one, before anything is stored."""
        checkpoint = unpack(stock_node(stock.content))
        if not isinstance(checkpoint, dict) or type(checkpoint.get("channel_values")) is not dict:
            raise ValueError("no checkpoint")
        values = self._splitter.channels(checkpoint.pop("channel_values"))
        seq = self._reached.get(stock.id, 0)
        frozen = Contents(checkpoint, stock.metadata, values).frozen()
        by_task: dict[tuple[str, str], list[tuple[str, Frozen]]] = defaultdict(list)
        for task, path, channel, value in stock.writes:
            by_task[task, path].append((channel, self._splitter.value(value)))
        writes = [
            row
            for (task, path), each in by_task.items()
            for row in write_rows(stock.id, task, path, self._ended.get(task, seq), each)
        ]
        self._parts.write([(frozen, seq), *((row.value, row.seq) for row in writes)])
        self._rows.add([CheckpointRow(stock.namespace, stock.id, stock.parent, seq, frozen)])
        self._rows.add_writes(writes)
