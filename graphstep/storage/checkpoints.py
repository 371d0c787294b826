"""A run's checkpoints, which LangGraph's own saver keeps in its own format."""

from __future__ import annotations

import builtins
import copy
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.constants import TASKS

from graphstep.compat.channels import supersteps_to_replay
from graphstep.compat.serde import leave_objects_encoded
from graphstep.errors import StorageError
from graphstep.storage.codec import Codec, EncodedCheckpoint
from graphstep.storage.database import Database
from graphstep.storage.journal import Encoded
from graphstep.storage.stock import stock_of

Write = tuple[str, str, str, Encoded]
"""A task's id and path, a channel, and the value."""
Pending = list[tuple[str, str, Encoded]]
"""The same for each write of a checkpoint, without the paths."""

_OBJECTLESS = JsonPlusSerializer()
leave_objects_encoded(_OBJECTLESS)


class _Undecoding(JsonPlusSerializer):
    def loads_typed(self, data: tuple[str, bytes]) -> Encoded:
        return Encoded(*data)


class Packed(NamedTuple):
    """A checkpoint, to be stored again in any database."""

    namespace: str
    id: str
    parent: str | None
    content: Encoded
    metadata: Any


class Saver(BaseCheckpointSaver[str]):
    """Keeps a run's checkpoints in the thread that has the run's id.

    The thread id in the graph's config is left as the user gave it, since nodes can read
    it. Nothing else of a config is passed on: LangGraph would copy its keys into the file.
    """

    def __init__(self, database: Database, codec: Codec) -> None:
        super().__init__(serde=codec)
        self._codec = codec
        self._database = database
        self._run_id = ""
        self._namespace: str | None = None
        self._blank = False
        self._stock = stock_of(database)

    def of_run(self, run_id: str) -> Self:
        bound = copy.copy(self)
        bound._run_id = run_id
        return bound

    def at(self, namespace: str, *, blank: bool = False) -> Self:
        """A view that uses one namespace whatever it is asked; a blank one finds nothing."""
        bound = copy.copy(self)
        bound._namespace, bound._blank = namespace, blank
        return bound

    def address(self, namespace: str, checkpoint_id: str | None) -> RunnableConfig:
        place = {"checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
        return {"configurable": {"thread_id": self._run_id, **place}}

    def require(self, namespace: str, checkpoint_id: str) -> None:
        """LangGraph would take a missing checkpoint for a graph that has not begun."""
        if not self._has(namespace, checkpoint_id):
            raise self._damaged(" is missing")

    def read(self, namespace: str, checkpoint_id: str) -> tuple[Checkpoint, Pending] | None:
        """A checkpoint with its writes, which are left for the caller to decode."""
        saved: Any = self._undecoded(namespace, checkpoint_id)
        return saved and (self._decoded(saved.checkpoint, self.serde), saved.pending_writes)

    def stored_writes(
        self, namespace: str, checkpoint_id: str, task_id: str | None = None
    ) -> builtins.list[Write]:
        """A checkpoint's writes, or one task's, undecoded and in the order that they apply."""
        table, column = self._stock.writes
        rows = self._database.rows(
            f"SELECT task_path, task_id, idx, channel, type, {column} FROM {table}"
            " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
            + (" AND task_id = ?" if task_id else ""),
            [self._run_id, namespace, checkpoint_id, *([task_id] if task_id else [])],
        )
        return [(task, path, key, Encoded(*value)) for path, task, _, key, *value in sorted(rows)]

    def places(self) -> builtins.list[tuple[str, str]]:
        """The namespace and id of each of the run's checkpoints."""
        query = "SELECT checkpoint_ns, checkpoint_id FROM checkpoints WHERE thread_id = ?"
        return sorted(self._database.rows(query, [self._run_id]))

    def pack(self, namespace: str, checkpoint_id: str, changed: Checkpoint | None = None) -> Packed:
        """A checkpoint as it is, or with the content of `changed`."""
        saved = self._required(namespace, checkpoint_id)
        content: object = changed or saved.checkpoint
        if not isinstance(content, Encoded):
            content, _ = self._codec.encode(changed or self._decoded(content, _OBJECTLESS))
        return Packed(namespace, checkpoint_id, _parent_id(saved), content, saved.metadata)

    def unpack(self, packed: Packed, writes: Sequence[Write]) -> None:
        frozen: Any = EncodedCheckpoint(packed.id, packed.content)
        address = self.put(
            self.address(packed.namespace, packed.parent), frozen, packed.metadata, {}
        )
        by_task: dict[tuple[str, str], builtins.list[tuple[str, Encoded]]] = {}
        for task, path, channel, value in writes:
            by_task.setdefault((task, path), []).append((channel, value))
        for (task, path), rows in by_task.items():
            self.put_writes(address, rows, task, path)

    def encoded_checkpoint(self, namespace: str, checkpoint_id: str) -> Checkpoint:
        """A checkpoint whose objects are left as bytes, to be stored again as they were."""
        return self._decoded(self._required(namespace, checkpoint_id).checkpoint, _OBJECTLESS)

    def channel(self, namespace: str, checkpoint_id: str, name: str) -> Any:
        """One channel of a checkpoint, without the cost of decoding the others."""
        value = self.encoded_checkpoint(namespace, checkpoint_id)["channel_values"].get(name)
        return self.serde.loads_typed(self.serde.dumps_typed(value))

    def copy_from(
        self,
        source: Saver,
        namespace: str,
        checkpoint_id: str,
        changed: Checkpoint | None,
        writes: Sequence[Write],
    ) -> None:
        """Take over a checkpoint, as it is or changed, with just these writes."""
        packed = source.pack(namespace, checkpoint_id, changed)
        self.unpack(packed, writes)
        # A delta channel is rebuilt from the writes since its last full copy.
        for _ in range(supersteps_to_replay(packed.metadata)):
            if packed.parent is None or not source._has(namespace, packed.parent):
                break
            packed = source.pack(namespace, packed.parent)
            self.unpack(packed, source.stored_writes(namespace, packed.id))

    def _undecoded(self, namespace: str, checkpoint_id: str) -> CheckpointTuple | None:
        reader = copy.copy(self)
        reader.serde = _Undecoding()
        return reader.get_tuple(self.address(namespace, checkpoint_id))

    def _required(self, namespace: str, checkpoint_id: str) -> CheckpointTuple:
        if saved := self._undecoded(namespace, checkpoint_id):
            return saved
        raise self._damaged(" is missing")

    def _decoded(self, stored: Any, serde: SerializerProtocol) -> Checkpoint:
        """SQLite encodes a checkpoint whole, and Postgres each channel that is not plain."""

        def decode(value: object) -> Any:
            return serde.loads_typed(value) if isinstance(value, Encoded) else value

        try:
            if not isinstance(stored, Encoded):
                values = stored["channel_values"].items()
                stored = stored | {"channel_values": {key: decode(each) for key, each in values}}
            return cast(Checkpoint, decode(stored))
        except ValueError as error:
            raise self._damaged() from error

    def _damaged(self, how: str = "") -> StorageError:
        return self._database.damaged(f"a checkpoint of run {self._run_id}{how}")

    def _has(self, namespace: str, checkpoint_id: str) -> bool:
        query = (
            "SELECT 1 FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ?"
            " AND checkpoint_id = ?"
        )
        return bool(self._database.rows(query, [self._run_id, namespace, checkpoint_id]))

    @contextmanager
    def _theirs(self, *, writing: bool = False) -> Iterator[BaseCheckpointSaver[str]]:
        with self._database.transaction() if writing else self._database.reading() as connection:
            yield self._stock.saver(connection, self.serde)

    def get_next_version(self, current: str | None, channel: None) -> str:
        return self._stock.next_version(current, channel)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if self._blank:
            return None
        try:
            with self._theirs() as saver:
                return saver.get_tuple(self._own(config))
        except ValueError as error:
            raise self._damaged() from error

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        # Read to the end at once: a suspended generator would hold the database's lock.
        with self._theirs() as saver:
            return iter([*saver.list(self._own(config or {}), **options)])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        if isinstance(frozen := cast(object, checkpoint), EncodedCheckpoint):
            self._database.note_growth(len(frozen.encoded.data))
        checkpoint = self._stock.storable(checkpoint)
        versions = checkpoint.get("channel_versions", new_versions)
        with self._theirs(writing=True) as saver:
            return saver.put(self._own(config), checkpoint, metadata, versions)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        self._database.note_growth(sum(len(v.data) for _, v in writes if isinstance(v, Encoded)))
        with self._theirs(writing=True) as saver:
            saver.put_writes(self._own(config), writes, task_id, task_path)
            if self._database.realm and any(channel == TASKS for channel, _ in writes):
                # Each `Send` will be a step, and all are prepared before the first one runs.
                self._database.allow_steps(self._sends(self._own(config)["configurable"]))

    def _sends(self, place: Mapping[str, Any]) -> int:
        query = (
            f"SELECT count(*) FROM {self._stock.writes[0]} WHERE thread_id = :thread_id AND"
            " checkpoint_ns = :checkpoint_ns AND checkpoint_id = :checkpoint_id AND channel = :name"
        )
        return int(self._database.rows(query, {**place, "name": TASKS})[0][0])

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, Any]:
        with self._theirs() as saver:
            return saver.get_delta_channel_history(config=self._own(config), channels=channels)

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

    def _own(self, config: RunnableConfig) -> RunnableConfig:
        given = config.get("configurable", {})
        namespace = given.get("checkpoint_ns", "") if self._namespace is None else self._namespace
        return self.address(namespace, given.get("checkpoint_id"))


def _parent_id(saved: CheckpointTuple) -> str | None:
    return saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None
