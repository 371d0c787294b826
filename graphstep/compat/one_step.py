"""A graph that is set up to run just one of its nodes, on a state that is given."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import INTERRUPT, TASKS
from langgraph.channels import LastValue
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore
from langgraph.types import Interrupt, Send

from graphstep.compat import channels, routing

NOT_SENT: Any = object()


class OneStep:
    """Invoke `graph` with no input and `interrupt_after="*"`."""

    def __init__(
        self,
        graph: Pregel[Any],
        node: str,
        state: Mapping[str, Any],
        sent: Any,
        store: BaseStore,
        steps_left: int | None,
    ) -> None:
        self._saver = InMemorySaver()
        self._steps_left = steps_left
        self.graph = graph = copy.copy(graph)
        graph.checkpointer, graph.store, graph.cache = self._saver, store, None
        graph.node_error_handler_map, graph.interrupt_before_nodes = {}, ()
        # An untracked channel would take nothing from a checkpoint.
        specs = channels.storable_specs(graph.channels)
        graph.channels = {
            **specs,
            **dict.fromkeys(channels.untracked_keys(specs), LastValue(object)),
        }
        values = {key: channels.as_stored(graph.channels.get(key), v) for key, v in state.items()}
        if sent is not NOT_SENT:
            values[TASKS] = [Send(node, sent)]
        elif (trigger := graph.nodes[node].triggers[0]) not in values and trigger != START:
            # A deferred node's trigger also holds that all other tasks have finished.
            is_deferred = type(graph.channels[trigger]).__name__.endswith("AfterFinish")
            values[trigger] = (None, True) if is_deferred else None
        self._checkpoint = checkpoint = empty_checkpoint()
        checkpoint["v"], checkpoint["channel_values"] = 4, values
        checkpoint["channel_versions"] = dict.fromkeys(
            values, self._saver.get_next_version(None, None)
        )

    def config(self, configurable: Mapping[str, Any]) -> RunnableConfig:
        config: RunnableConfig = {"configurable": {"thread_id": "step", **configurable}}
        place: RunnableConfig = {"configurable": {**config["configurable"], "checkpoint_ns": ""}}
        versions = self._checkpoint["channel_versions"]
        self._place = self._saver.put(
            place, self._checkpoint, {"source": "loop", "step": 0}, versions
        )
        if self._steps_left is not None:
            config["recursion_limit"] = max(self._steps_left - 1, 1)
        return config

    def interrupts(self) -> list[Interrupt]:
        writes = self._writes()
        if any(channel not in channels.CONTROL_WRITES for channel, _ in writes):
            return []
        return [each for channel, asked in writes if channel == INTERRUPT for each in asked]

    def state_writes(self) -> list[tuple[str, Any]]:
        return [write for write in self._writes() if write[0] in self.graph.stream_channels_list]

    def targets(self) -> list[str]:
        return sorted(set(routing.targets(self.graph, self._writes())))

    def _writes(self) -> list[tuple[str, Any]]:
        saved = self._saver.get_tuple(self._place)
        return [(channel, value) for _, channel, value in (saved and saved.pending_writes) or ()]
