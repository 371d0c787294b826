"""LangGraph's stock SQLite checkpointer, on our connection and bound to one run."""

from __future__ import annotations

import builtins
import copy
import sqlite3
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from graphstep.internals.channels import supersteps_to_replay
from graphstep.internals.serde import leave_objects_encoded
from graphstep.storage.codec import Codec, EncodedCheckpoint
from graphstep.storage.database import Database
from graphstep.storage.journal import Encoded

Write = tuple[str, str, str, Encoded]
"""A task's id and path, a channel, and the value."""


class Saver(SqliteSaver):
    """Keeps a run's checkpoints in the thread that has the run's id.

    The thread id in the graph's config is left as the user gave it, since nodes can read
    it. Nothing else of a config is passed on: LangGraph would copy its keys into the file.
    """

    def __init__(self, database: Database, codec: Codec) -> None:
        super().__init__(database.connection, serde=codec)
        self._codec = codec
        self._database = database
        self._run_id = ""
        self._namespace: str | None = None
        self._blank = False
        with database.reading():
            self.setup()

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
            raise self._database.damaged(f"a checkpoint of run {self._run_id} is missing")

    def stored_writes(
        self, namespace: str, checkpoint_id: str, task_id: str | None = None
    ) -> builtins.list[Write]:
        """A checkpoint's writes, or one task's, undecoded and in the order that they apply."""
        rows = self._database.rows(
            "SELECT task_id, task_path, channel, type, value FROM writes WHERE thread_id = ?"
            " AND checkpoint_ns = ? AND checkpoint_id = ? AND task_id = coalesce(?, task_id)"
            " ORDER BY task_path, task_id, idx",
            [self._run_id, namespace, checkpoint_id, task_id],
        )
        return [(task, path, channel, Encoded(*value)) for task, path, channel, *value in rows]

    def encoded_checkpoint(self, namespace: str, checkpoint_id: str) -> Checkpoint:
        """A checkpoint whose objects are left as bytes, to be stored again as they were."""
        return self._encoded(namespace, checkpoint_id).checkpoint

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
        saved = source._encoded(namespace, checkpoint_id)
        self._put_copy(saved, changed, writes)
        # A delta channel is rebuilt from the writes since its last full copy.
        for _ in range(supersteps_to_replay(saved.metadata)):
            parent_id = _parent_id(saved)
            if parent_id is None or not source._has(namespace, parent_id):
                break
            saved = source._encoded(namespace, parent_id)
            self._put_copy(saved, None, source.stored_writes(namespace, parent_id))

    def _put_copy(
        self, saved: CheckpointTuple, changed: Checkpoint | None, writes: Sequence[Write]
    ) -> None:
        namespace = saved.config["configurable"]["checkpoint_ns"]
        encoded, _ = self._codec.encode(changed or saved.checkpoint)
        frozen: Any = EncodedCheckpoint(saved.checkpoint["id"], encoded)
        address = self.put(self.address(namespace, _parent_id(saved)), frozen, saved.metadata, {})
        by_task: dict[tuple[str, str], builtins.list[tuple[str, Encoded]]] = {}
        for task, path, channel, value in writes:
            by_task.setdefault((task, path), []).append((channel, value))
        for (task, path), rows in by_task.items():
            self.put_writes(address, rows, task, path)

    def _encoded(self, namespace: str, checkpoint_id: str) -> CheckpointTuple:
        self.require(namespace, checkpoint_id)
        reader = copy.copy(self)
        reader.serde = serde = JsonPlusSerializer()
        leave_objects_encoded(serde)
        saved = reader.get_tuple(self.address(namespace, checkpoint_id))
        assert saved is not None
        return saved

    def _has(self, namespace: str, checkpoint_id: str) -> bool:
        query = (
            "SELECT 1 FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ?"
            " AND checkpoint_id = ?"
        )
        return bool(self._database.rows(query, [self._run_id, namespace, checkpoint_id]))

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        scope = self._database.transaction() if transaction else self._database.reading()
        with scope as connection, closing(connection.cursor()) as cursor:
            yield cursor

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        if self._blank:
            return None
        try:
            return super().get_tuple(self._own(config))
        except ValueError as error:
            raise self._database.damaged(f"a checkpoint of run {self._run_id}") from error

    def list(self, config: RunnableConfig | None, **options: Any) -> Iterator[CheckpointTuple]:
        # Read to the end at once: a suspended generator would hold the database's lock.
        return iter([*super().list(self._own(config or {}), **options)])

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return super().put(self._own(config), checkpoint, metadata, new_versions)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        super().put_writes(self._own(config), writes, task_id, task_path)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return super().get_delta_channel_history(config=self._own(config), channels=channels)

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

    async def aget_delta_channel_history(self, **options: Any) -> Mapping[str, DeltaChannelHistory]:
        return self.get_delta_channel_history(**options)

    def _own(self, config: RunnableConfig) -> RunnableConfig:
        given = config.get("configurable", {})
        namespace = given.get("checkpoint_ns", "") if self._namespace is None else self._namespace
        return self.address(namespace, given.get("checkpoint_id"))


def _parent_id(saved: CheckpointTuple) -> str | None:
    return saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None
