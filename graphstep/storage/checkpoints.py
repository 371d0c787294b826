"""A run's checkpoints, behind the interface of a LangGraph checkpointer."""

from __future__ import annotations

import builtins
import copy
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)

from graphstep.storage.checkpoint_rows import (
    CheckpointRow,
    CheckpointRows,
    Contents,
    WriteRow,
    lag_of,
    write_rows,
)
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.parts import PartWriter
from graphstep.storage.values.freezing import Freezer
from graphstep.storage.values.losses import Loss
from graphstep.storage.values.nodes import Frozen
from graphstep.storage.values.thawing import Thawer

_MOST_BYTES_KEPT = 16_000_000


class Reload(NamedTuple):
    """What a plain run would have read back through its checkpointer, and how."""

    before: float
    """All that was stored before this place in the journal."""
    through: Callable[[Any], Any]


def freeze_checkpoint(
    freezer: Freezer, checkpoint: Mapping[str, Any], metadata: Mapping[str, Any]
) -> tuple[Frozen, dict[str, list[Loss]]]:
    """A checkpoint as it is now, and by channel what of it is only kept in memory."""
    rest = dict(checkpoint)
    values, links, losses = freezer.freeze_each(rest.pop("channel_values"))
    return Contents(rest, dict(metadata), values, links).frozen(), losses


class Saver(BaseCheckpointSaver[str]):
    """Keeps a run's checkpoints under the run's id.

    The thread id in the graph's config is left as the user gave it, since nodes can read it.
    """

    def __init__(self, database: Database, codec: Codec) -> None:
        super().__init__()
        self.codec = codec
        self.rows = CheckpointRows(database, "")
        self._database = database
        self._namespace: str | None = None
        self._blank = False
        self._reload: Reload | None = None
        self._last_read: list[Mapping[bytes, bytes]] = [{}]
        """The parts of the state that it or a view of it read last. The next has most of them."""
        self.losses: list[tuple[str, Loss]] | None = None
        """For a view that `at` gave: what it could not bring back, with the channel."""

    def of_run(self, run_id: str) -> Self:
        bound = copy.copy(self)
        bound.rows = CheckpointRows(self._database, run_id)
        return bound

    def at(self, namespace: str, *, blank: bool = False, reload: Reload | None = None) -> Self:
        """A view that uses one namespace whatever it is asked; a blank one finds nothing."""
        bound = copy.copy(self)
        bound._namespace, bound._blank, bound._reload = namespace, blank, reload
        bound.losses = []
        return bound

    def address(self, namespace: str, checkpoint_id: str | None) -> RunnableConfig:
        place = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        return {"configurable": {"thread_id": self.rows.run_id, **place}}

    def require(self, namespace: str, checkpoint_id: str) -> CheckpointRow:
        """LangGraph would take a missing checkpoint for a graph that has not begun."""
        if row := self.rows.get(namespace, checkpoint_id):
            return row
        raise self.rows.damaged(" is missing")

    def read(
        self, namespace: str, checkpoint_id: str, only: str | None = None
    ) -> Checkpoint | None:
        """A checkpoint without its writes, with all its channels or just one."""
        row = self.rows.get(namespace, checkpoint_id)
        return row and self._thawed(row, self.rows.contents(row), only)

    def channel(self, namespace: str, checkpoint_id: str, name: str) -> Any:
        """One channel of a checkpoint, without the cost of reading the others."""
        row = self.require(namespace, checkpoint_id)
        return self._thawed(row, self.rows.contents(row), name)["channel_values"].get(name)

    def written(self, rows: Sequence[WriteRow]) -> builtins.list[tuple[str, Any]]:
        """The channel and value of each of these writes."""
        thawer = self.codec.thawer(self.rows.source)
        thawer.fetch([row.value.node for row in rows])
        return [(row.channel, self._value(thawer, row.channel, row.value, row.seq)) for row in rows]

    def frozen_checkpoint(self, namespace: str, checkpoint_id: str) -> Checkpoint:
        """A checkpoint whose values are left frozen, for `copy_from` to store as they were."""
        contents = self.rows.contents(self.require(namespace, checkpoint_id))
        return cast(Checkpoint, contents.checkpoint | {"channel_values": dict(contents.values)})

    def changed(self, row: CheckpointRow, checkpoint: Checkpoint) -> CheckpointRow:
        """A row with the content of a frozen checkpoint in which some values were replaced."""
        old, rest = self.rows.contents(row), dict[str, Any](checkpoint)
        values, _, _ = self.codec.freezer().freeze_each(rest.pop("channel_values"))
        before, after = list(old.values), list(values)
        places = {
            before.index(key): place
            for place, key in enumerate(after)
            if key in old.values and values[key].node == old.values[key].node
        }
        links = [
            [[places[path[0]], *path[1:]] for path in link]
            for link in old.links
            if all(path[0] in places for path in link)
        ]
        return row._replace(value=Contents(rest, old.metadata, values, links).frozen())

    def copy_from(self, source: Saver, row: CheckpointRow, writes: Sequence[WriteRow]) -> None:
        """Take over an ancestor's checkpoint with just these writes. No value is copied."""
        original = source.require(row.ns, row.id)
        # A delta channel is rebuilt from the writes since its last full copy.
        lag = lag_of(source.rows.contents(original).metadata)
        earlier = [*islice(source.rows.ancestors(original), lag)]
        self.rows.add([row, *earlier])
        self.rows.add_writes([*writes, *(w for e in earlier for w in source.rows.writes(e.id))])

    def _thawed(self, row: CheckpointRow, contents: Contents, only: str | None) -> Checkpoint:
        frozen = {key: value for key, value in contents.values.items() if only in (None, key)}
        thawer = self.codec.thawer(self.rows.source)
        thawer.at_hand = self._last_read[0]
        thawer.fetch([value.node for value in frozen.values()])
        values = {key: self._value(thawer, key, value, row.seq) for key, value in frozen.items()}
        if only is None and sum(map(len, thawer.fetched.values())) < _MOST_BYTES_KEPT:
            self._last_read[0] = thawer.fetched
        if only is None and not (self._reload and row.seq < self._reload.before):
            values = thawer.linked(values, contents.links)
        return cast(Checkpoint, contents.checkpoint | {"channel_values": values})

    def _value(self, thawer: Thawer, channel: str, frozen: Frozen, seq: int) -> Any:
        thawer.losses, thawer.met_stock = [], False
        value = self.codec.loads_typed(frozen, thawer)
        if self.losses is not None:
            self.losses += [(channel, loss) for loss in thawer.losses]
        # What LangGraph's serializer wrote has been through it once already.
        if self._reload and seq < self._reload.before and not thawer.met_stock:
            return self._reload.through(value)
        return value

    # LangGraph's side

    def get_next_version(self, current: str | None, channel: None) -> str:
        """As the stock savers count, without their random ending, which no part could share."""
        return f"{int(str(current or 0).partition('.')[0]) + 1:032}.0"

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        row = None if self._blank else self.rows.get(*self._place(config))
        return row and self._tuple(row)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        namespace, only = self._place(config or {})
        end = self._place(before)[1] if before else None
        rows = (
            row
            for row in reversed([*self.rows.all()])
            if row.ns == namespace and only in (None, row.id) and (end is None or row.id < end)
            if (filter or {}).items() <= self.rows.contents(row).metadata.items()
        )
        return map(self._tuple, islice(rows, limit))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """For a node's own `update_state`. The engine stores its checkpoints with their step."""
        namespace, parent = self._place(config)
        frozen, _ = freeze_checkpoint(self.codec.freezer(), checkpoint, metadata)
        with self._database.transaction():
            seq = self._store_parts([frozen])
            self.rows.add([CheckpointRow(namespace, checkpoint["id"], parent, seq, frozen)])
        return self.address(namespace, checkpoint["id"])

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        frozen = [(channel, self.codec.encode(value)[0]) for channel, value in writes]
        checkpoint_id = self._place(config)[1] or ""
        with self._database.transaction():
            seq = self._store_parts([value for _, value in frozen])
            self.rows.add_writes(write_rows(checkpoint_id, task_id, task_path, seq, frozen))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, Any]:
        """As the base class does it, but reading only these channels."""
        histories: dict[str, Any] = {channel: {} for channel in channels}
        waiting, found = set(channels), builtins.list[WriteRow]()
        target = self.rows.get(*self._place(config))
        for row in self.rows.ancestors(target) if target and channels else ():
            found += [each for each in self.rows.writes(row.id) if each.channel in waiting][::-1]
            contents = self.rows.contents(row)
            for channel in waiting & contents.values.keys():
                values = self._thawed(row, contents, channel)["channel_values"]
                histories[channel]["seed"] = values[channel]
                waiting.remove(channel)
            if not waiting:
                break
        writes = self._pending(found[::-1])
        for channel, history in histories.items():
            history["writes"] = [write for write in writes if write[1] == channel]
        return histories

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.get_tuple(config)

    async def alist(
        self, config: RunnableConfig | None, **options: Any
    ) -> AsyncIterator[CheckpointTuple]:
        for saved in self.list(config, **options):
            yield saved

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        return self.put(*arguments, **options)

    async def aput_writes(self, *arguments: Any, **options: Any) -> None:
        self.put_writes(*arguments, **options)

    async def aget_delta_channel_history(self, **options: Any) -> Mapping[str, Any]:
        return self.get_delta_channel_history(**options)

    def _place(self, config: RunnableConfig) -> tuple[str, str | None]:
        given = config.get("configurable", {})
        namespace = given.get("checkpoint_ns", "") if self._namespace is None else self._namespace
        return namespace, given.get("checkpoint_id")

    def _pending(self, rows: Sequence[WriteRow]) -> builtins.list[tuple[str, str, Any]]:
        return [(row.task, *write) for row, write in zip(rows, self.written(rows), strict=True)]

    def _tuple(self, row: CheckpointRow) -> CheckpointTuple:
        contents = self.rows.contents(row)
        return CheckpointTuple(
            self.address(row.ns, row.id),
            self._thawed(row, contents, None),
            cast(CheckpointMetadata, contents.metadata),
            self.address(row.ns, row.parent) if row.parent else None,
            self._pending(self.rows.writes(row.id)),
        )

    def _store_parts(self, values: Sequence[Frozen]) -> int:
        seq = Journal(self._database).last_seq(self.rows.run_id) or 0
        PartWriter(self._database, self.rows.run_id).write([(value, seq) for value in values])
        return seq
