"""The rows of a run's checkpoints and writes, with their values left frozen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import ormsgpack

from graphstep.errors import StorageError
from graphstep.storage.database import Database
from graphstep.storage.parts import PartReader
from graphstep.storage.values import nodes
from graphstep.storage.values.nodes import Frozen, Part, array, extension, mapping, pack, unpack
from graphstep.storage.values.reading import Reader
from graphstep.storage.values.splitting import cut

# As in LangGraph's savers: each of these has one place for a task, and the last one counts.
_SPECIAL_PLACES = {"__error__": -1, "__scheduled__": -2, "__interrupt__": -3, "__resume__": -4}
_LONGEST_WHOLE = 6000
_BATCH = 100


class CheckpointRow(NamedTuple):
    ns: str
    id: str
    parent: str | None
    seq: int
    """The place in the journal at which it was first stored."""
    value: Frozen


class WriteRow(NamedTuple):
    checkpoint: str
    task: str
    idx: int
    path: str
    channel: str
    seq: int
    value: Frozen


class Contents(NamedTuple):
    """What a checkpoint's row holds."""

    checkpoint: dict[str, Any]
    """LangGraph's checkpoint, without its `channel_values`."""
    metadata: dict[str, Any]
    values: Mapping[str, Frozen]
    links: Sequence[Any] = ()
    """The places in the values that hold one object."""

    def frozen(self) -> Frozen:
        channels = [node for key, value in self.values.items() for node in (pack(key), value.node)]
        head = [ormsgpack.packb(each, str, ormsgpack.OPT_NON_STR_KEYS) for each in self[:2]]
        record = array([*head, mapping(channels), pack(self.links)])
        return packed(record, [part for value in self.values.values() for part in value.parts])


def packed(record: bytes, parts: list[Part]) -> Frozen:
    """A graph of many nodes has long lists of versions, of which a step changes a few."""
    if len(record) > _LONGEST_WHOLE:
        node = cut(record, parts)
    else:
        parts.append(Part(nodes.BYTES, record))
        node = parts[-1].reference
    return Frozen(extension(nodes.PACKED, node), parts)


def contents_of(value: Frozen, reader: Reader | None = None) -> Contents:
    """Raises `ValueError` for what is no checkpoint."""
    source = value.reader()
    try:
        record = (reader or Reader(source)).read(unpack(value.node, lambda _, data: data))
        checkpoint, metadata, values, links = unpack(record)
        channels = {key: Frozen(pack(node), source=source) for key, node in values.items()}
        return Contents(dict(checkpoint), dict(metadata), channels, links)
    except (TypeError, AttributeError) as error:
        raise ValueError("no checkpoint") from error


def write_rows(
    checkpoint: str, task: str, path: str, seq: int, writes: Iterable[tuple[str, Frozen]]
) -> list[WriteRow]:
    """The rows of one task's writes."""
    return [
        WriteRow(checkpoint, task, _SPECIAL_PLACES.get(channel, idx), path, channel, seq, value)
        for idx, (channel, value) in enumerate(writes)
    ]


class CheckpointRows:
    """Those of one run. The parts of what is added are for the caller to store."""

    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self.run_id = run_id

    @cached_property
    def source(self) -> PartReader:
        return PartReader(self._database, self.run_id)

    def add(self, rows: Iterable[CheckpointRow]) -> None:
        self._database.change_each(
            "INSERT INTO graphstep_checkpoints VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT"
            " (run_id, ns, id) DO UPDATE SET seq = excluded.seq, node = excluded.node",
            [(self.run_id, *row[:-1], row.value.node) for row in rows],
        )

    def add_writes(self, rows: Iterable[WriteRow]) -> None:
        self._database.change_each(
            "INSERT INTO graphstep_writes VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT"
            " (run_id, checkpoint, task, idx) DO UPDATE SET seq = excluded.seq,"
            " node = excluded.node WHERE excluded.idx < 0",
            [(self.run_id, *row[:-1], row.value.node) for row in rows],
        )

    def get(self, namespace: str, checkpoint_id: str | None) -> CheckpointRow | None:
        """With no id, the namespace's latest."""
        if checkpoint_id:
            return next(iter(self._where("ns = ? AND id = ?", namespace, checkpoint_id)), None)
        return next(iter(self._where("ns = ? ORDER BY id DESC LIMIT 1", namespace)), None)

    def contents(self, row: CheckpointRow, reader: Reader | None = None) -> Contents:
        try:
            return contents_of(row.value, reader)
        except ValueError as error:
            raise self.damaged() from error

    def all(self) -> Iterator[CheckpointRow]:
        """A few at a time, so that neither memory nor the database is held for long."""
        after = "", ""
        while rows := self._where(f"(ns, id) > (?, ?) ORDER BY ns, id LIMIT {_BATCH}", *after):
            yield from rows
            after = rows[-1][:2]

    def ancestors(self, row: CheckpointRow) -> Iterator[CheckpointRow]:
        """Its parent, and so on for as long as the run has them."""
        query = f"ns = ? AND id < ? ORDER BY id DESC LIMIT {_BATCH}"
        known: dict[str | None, CheckpointRow] = {}
        while row.parent:
            if row.parent not in known:
                known = {each.id: each for each in self._where(query, row.ns, row.id)}
            if not (parent := known.get(row.parent) or self.get(row.ns, row.parent)):
                return
            if parent.id >= row.id:
                raise self.damaged()
            yield (row := parent)

    def heads(self) -> list[CheckpointRow]:
        """The last checkpoint of the root graph, and of each subgraph that may still be read."""
        query = "SELECT ns, max(id) FROM graphstep_checkpoints WHERE run_id = ? GROUP BY ns"
        places = heads_among(dict(self._database.rows(query, [self.run_id])))
        return [row for place in places if (row := self.get(*place))]

    def writes(self, checkpoint_id: str, task: str | None = None) -> list[WriteRow]:
        """A checkpoint's writes, or one task's, in the order that they apply."""
        if task:
            rows = self._writes_where("checkpoint = ? AND task = ?", checkpoint_id, task)
        else:
            rows = self._writes_where("checkpoint = ?", checkpoint_id)
        return sorted(rows, key=lambda row: (row.path, row.task, row.idx))

    def all_writes(self) -> Iterator[WriteRow]:
        key, after = "checkpoint, task, idx", ("", "", 0)
        query = f"({key}) > (?, ?, ?) ORDER BY {key} LIMIT {_BATCH}"
        while rows := self._writes_where(query, *after):
            yield from rows
            after = rows[-1][:3]

    def damaged(self, how: str = "") -> StorageError:
        return self._database.damaged(f"a checkpoint of run {self.run_id}{how}")

    def _where(self, condition: str, *values: object) -> list[CheckpointRow]:
        query = "SELECT ns, id, parent, seq, node FROM graphstep_checkpoints WHERE run_id = ? AND "
        rows = self._database.rows(query + condition, [self.run_id, *values])
        return [CheckpointRow._make((*row, Frozen(node, (), self.source))) for *row, node in rows]

    def _writes_where(self, condition: str, *values: object) -> list[WriteRow]:
        query = "SELECT checkpoint, task, idx, path, channel, seq, node FROM graphstep_writes"
        rows = self._database.rows(
            f"{query} WHERE run_id = ? AND {condition}", [self.run_id, *values]
        )
        return [WriteRow._make((*row, Frozen(node, (), self.source))) for *row, node in rows]


def heads_among(last: Mapping[str, str]) -> list[tuple[str, str]]:
    """Of the last checkpoint in each namespace, those that going on may read.

    A subgraph's counts until a graph around it has a later one. A namespace without task ids
    keeps its history between calls.
    """

    def is_open(namespace: str, checkpoint_id: str) -> bool:
        steps = namespace.split("|")
        around = ("|".join(steps[:count]) for count, step in enumerate(steps) if ":" in step)
        return all(checkpoint_id > last.get(outer, "") for outer in around)

    return [place for place in last.items() if is_open(*place)]


def lag_of(metadata: Mapping[str, Any]) -> int:
    """How many earlier checkpoints the delta channels of a checkpoint are rebuilt from."""
    counters = metadata.get("counters_since_delta_snapshot") or {}
    return max((supersteps for _, supersteps in counters.values()), default=0)
