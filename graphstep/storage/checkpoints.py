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
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

from graphstep.storage.database import Database


class Saver(SqliteSaver):
    """Keeps a run's checkpoints in the thread that has the run's id.

    The thread id in the graph's config is left as the user gave it, since nodes can read
    it. Nothing else of a config is passed on: LangGraph would copy its keys into the file.
    """

    def __init__(self, database: Database, serde: SerializerProtocol) -> None:
        super().__init__(database.connection, serde=serde)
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
        if not self._database.rows(
            "SELECT 1 FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ?"
            " AND checkpoint_id = ?",
            [self._run_id, namespace, checkpoint_id],
        ):
            raise self._database.damaged(f"a checkpoint of run {self._run_id} is missing")

    def writes_of(self, namespace: str, checkpoint_id: str, task_id: str) -> builtins.list[Any]:
        """One task's writes, as `(channel, value)`, without reading the checkpoint."""
        rows = self._database.rows(
            "SELECT channel, type, value FROM writes WHERE thread_id = ? AND checkpoint_ns = ?"
            " AND checkpoint_id = ? AND task_id = ? ORDER BY idx",
            [self._run_id, namespace, checkpoint_id, task_id],
        )
        return [(channel, self.serde.loads_typed((kind, data))) for channel, kind, data in rows]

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
