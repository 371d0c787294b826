"""Keeping a fork's writes out of the checkpointers and stores that a program's subgraphs have."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore

from graphstep.engine.run_store import RunStore


class Shield:
    """One run's stand-ins. Each reads what the program has, and keeps its writes apart."""

    def __init__(self, store_over: Callable[[BaseStore], BaseStore]) -> None:
        self._store_over = store_over
        self._stand_ins: dict[int, tuple[object, object]] = {}

    def __call__(self, own: Any) -> Any:
        if own is None or isinstance(own, RunStore | _SaverInMemory):
            return own
        if id(own) not in self._stand_ins:
            is_store = isinstance(own, BaseStore)
            self._stand_ins[id(own)] = own, (self._store_over if is_store else _SaverInMemory)(own)
        return self._stand_ins[id(own)][1]


class _SaverInMemory(InMemorySaver):
    def __init__(self, beneath: Any) -> None:
        super().__init__(serde=beneath.serde)
        self._beneath: BaseCheckpointSaver[Any] = beneath
        self.get_next_version = beneath.get_next_version  # type: ignore[method-assign]

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return super().get_tuple(config) or self._beneath.get_tuple(config)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return super().get_tuple(config) or await self._beneath.aget_tuple(config)

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """The values that have not changed are beneath, so they are stored too."""
        return super().put(config, checkpoint, metadata, checkpoint["channel_versions"])

    def get_delta_channel_history(self, **options: Any) -> Any:
        return BaseCheckpointSaver.get_delta_channel_history(self, **options)

    async def aget_delta_channel_history(self, **options: Any) -> Any:
        return await BaseCheckpointSaver.aget_delta_channel_history(self, **options)
