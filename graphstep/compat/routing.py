"""Working out again where a superstep leads, without running its nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal._constants import (
    CONF,
    CONFIG_KEY_READ,
    CONFIG_KEY_RUNTIME,
    CONFIG_KEY_SEND,
    PUSH,
    TASKS,
)
from langgraph._internal._typing import MISSING
from langgraph.channels import BaseChannel
from langgraph.checkpoint.base import Checkpoint, copy_checkpoint
from langgraph.pregel import Pregel
from langgraph.pregel._algo import (
    PregelTaskWrites,
    _triggers,
    apply_writes,
    checkpoint_null_version,
)
from langgraph.pregel.main import _coerce_context
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.types import Send

from graphstep.compat.channels import load
from graphstep.compat.graphs import routers

Writes = list[tuple[str, Any]]


def is_control(graph: Pregel[Any], channel: str) -> bool:
    """Whether a channel says what runs next, and is no part of the state."""
    spec = graph.channels.get(channel)
    return isinstance(spec, BaseChannel) and channel not in graph.stream_channels_list


def edges_of(graph: Pregel[Any], node: str) -> Sequence[Runnable[Any, Any]]:
    """A node's edges and routers. The writer before them is for what the node returns."""
    return graph.nodes[node].writers[1:]


def routing_config(
    graph: Pregel[Any],
    values: Mapping[str, Any],
    written: Writes,
    *,
    config: Mapping[str, Any],
    context: Any,
    store: BaseStore,
    superstep: int,
    stop: int,
) -> RunnableConfig:
    """A config under which `edges_of` read `values` and add their routes to `written`."""
    scratchpad = SimpleNamespace(step=superstep, stop=stop)
    managed = {
        key: cast(Any, spec).get(scratchpad)
        for key, spec in graph.channels.items()
        if not isinstance(spec, BaseChannel)
    }
    state = {**values, **managed}

    def read(select: str | list[str], fresh: bool = False) -> Any:
        if isinstance(select, str):
            return state.get(select)
        return {key: state[key] for key in select if key in state}

    runtime = Runtime(context=_coerce_context(graph.context_schema, context), store=store)
    own = {CONFIG_KEY_READ: read, CONFIG_KEY_SEND: written.extend, CONFIG_KEY_RUNTIME: runtime}
    return {"configurable": {**(config.get(CONF) or {}), **own}}


def commanded(graph: Pregel[Any], node: str, old: Writes, new: Writes) -> Writes:
    """The old routes that no edge or router accounts for: a `Command` chose those."""
    ends = [router.ends for router in routers(graph, node)]
    if not all(ends):
        return []
    routed = {target for each in ends for target in (each or {}).values()}
    fixed = {channel for channel, _ in new if channel != TASKS}
    return [
        (channel, value)
        for channel, value in old
        if channel not in fixed and routed.isdisjoint(targets(graph, [(channel, value)]))
    ]


def targets(graph: Pregel[Any], writes: Writes) -> list[str]:
    return [
        name
        for channel, value in writes
        for name in ([value.node] if channel == TASKS else graph.trigger_to_nodes.get(channel, ()))
    ]


def after_superstep(
    graph: Pregel[Any],
    before: Checkpoint,
    tasks: Sequence[tuple[str, bool, Writes]],
    next_version: Callable[[Any, None], Any],
) -> tuple[Checkpoint, list[str]]:
    """The control channels after tasks of `(node, was pushed, routes)`, and what is next."""
    checkpoint = copy_checkpoint(before)
    channels = _control_channels(graph, checkpoint)
    ended = [
        PregelTaskWrites((n,), name, writes, [PUSH] if pushed else graph.nodes[name].triggers)
        for n, (name, pushed, writes) in enumerate(tasks)
    ]
    updated = apply_writes(checkpoint, channels, ended, next_version, graph.trigger_to_nodes)
    checkpoint["updated_channels"] = sorted(updated)
    kept = {key: channel.checkpoint() for key, channel in channels.items()}
    checkpoint["channel_values"] = {key: v for key, v in kept.items() if v is not MISSING}
    null: Any = checkpoint_null_version(checkpoint)
    sends: Sequence[Send] = channels[TASKS].get() if channels[TASKS].is_available() else ()
    return checkpoint, [send.node for send in sends] + [
        name
        for name, node in graph.nodes.items()
        if _triggers(
            channels,
            checkpoint["channel_versions"],
            checkpoint["versions_seen"].get(name),
            null,
            node,
        )
    ]


def take_control(graph: Pregel[Any], checkpoint: Checkpoint, control: Checkpoint) -> None:
    """Give a checkpoint the control channels of another."""
    values, updated = checkpoint["channel_values"], checkpoint["updated_channels"] or []
    for key in graph.channels:
        if is_control(graph, key):
            values.pop(key, None)
            if key in control["channel_versions"]:
                checkpoint["channel_versions"][key] = control["channel_versions"][key]
    values.update(control["channel_values"])
    checkpoint["updated_channels"] = sorted({*updated, *(control["updated_channels"] or [])})


def only_next(graph: Pregel[Any], checkpoint: Checkpoint, decoded: Checkpoint, node: str) -> None:
    """Make a node the one task that follows a checkpoint. Half-filled joins stay as they are."""
    for key, channel in _control_channels(graph, decoded).items():
        if channel.is_available():
            checkpoint["channel_values"].pop(key, None)
    checkpoint["channel_values"][TASKS] = [Send(node, {})]


def _control_channels(graph: Pregel[Any], checkpoint: Checkpoint) -> dict[str, Any]:
    specs: Any = {key: spec for key, spec in graph.channels.items() if is_control(graph, key)}
    return load(specs, checkpoint)
