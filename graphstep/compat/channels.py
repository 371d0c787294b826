"""A graph's state, as LangGraph keeps it in channels."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, cast

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import (
    ERROR,
    INTERRUPT,
    NO_WRITES,
    PREVIOUS,
    RESUME,
    RETURN,
    TASKS,
)
from langgraph._internal._typing import MISSING
from langgraph.channels import (
    BaseChannel,
    BinaryOperatorAggregate,
    EphemeralValue,
    LastValue,
    Topic,
    UntrackedValue,
)
from langgraph.checkpoint.base import BaseCheckpointSaver, Checkpoint
from langgraph.errors import InvalidUpdateError
from langgraph.graph.message import add_messages
from langgraph.pregel import Pregel
from langgraph.pregel._checkpoint import channels_from_checkpoint

from graphstep.common.names import find, name_of
from graphstep.compat.optional import DeltaChannel, DeltaSnapshot, TranscriptChannel, is_absent

__all__ = ["ERROR", "NO_WRITES", "PREVIOUS", "RETURN", "TASKS"]

ERROR_SOURCE_NODE = "__error_source_node__"
CONTROL_WRITES = frozenset((ERROR, ERROR_SOURCE_NODE, INTERRUPT, RESUME))
"""The channels that say what happened to a task, and not what it made."""

Channels: TypeAlias = Mapping[str, BaseChannel[Any, Any, Any]]

_PLAIN_KINDS: dict[type, str] = {
    UntrackedValue: "untracked",
    EphemeralValue: "ephemeral",
    LastValue: "replace",
    Topic: "topic",
}


def storable_specs(specs: Mapping[str, Any]) -> Mapping[str, Any]:
    """SQLite refuses a `TranscriptChannel`, whose nodes see what `add_messages` gives."""
    if not any(isinstance(spec, TranscriptChannel) for spec in specs.values()):
        return specs
    return {
        key: _keyed(BinaryOperatorAggregate(list, add_messages), key)
        if isinstance(spec, TranscriptChannel)
        else spec
        for key, spec in specs.items()
    }


def state_specs(graph: Pregel[Any]) -> Channels:
    """The channels that make up the state, as `get_state` would list them."""
    specs = storable_specs(graph.channels)
    return {key: specs[key] for key in graph.stream_channels_list if key in specs}


def is_one_value(graph: Pregel[Any]) -> bool:
    """Whether its state is a single value, as an entrypoint's is, and not an object."""
    return isinstance(graph.stream_channels_asis, str)


def counts_steps(graph: Pregel[Any]) -> bool:
    """Whether its nodes can see the recursion budget, as with `RemainingSteps`."""
    return any(not isinstance(spec, BaseChannel) for spec in graph.channels.values())


def untracked_keys(channels: Mapping[str, Any]) -> list[str]:
    return [key for key, channel in channels.items() if isinstance(channel, UntrackedValue)]


def values_of(channels: Channels, keys: Iterable[str]) -> dict[str, Any]:
    return {
        key: channels[key].get() for key in keys if key in channels and channels[key].is_available()
    }


def reducer_name(channel: object) -> str:
    reducer = _reducer(channel)
    if reducer is None:
        return _PLAIN_KINDS.get(type(channel), type(channel).__name__)
    name = getattr(getattr(reducer, "func", reducer), "__name__", type(reducer).__name__)
    return "add_messages" if reducer is add_messages else name.strip("_<>")


def describe(channel: object) -> dict[str, Any]:
    """Enough of a channel to read it when its graph is not at hand."""
    reducer = _reducer(channel)
    return {
        "reducer": reducer_name(channel),
        "delta": isinstance(channel, DeltaChannel),
        "function": None if reducer is None else name_of(reducer),
    }


def rebuild(key: str, description: Mapping[str, Any]) -> BaseChannel[Any, Any, Any] | None:
    """The channel that `describe` was given, or None if its reducer is not to be found."""
    function = description["function"]
    if description["reducer"] == "untracked":
        return _keyed(UntrackedValue(object, guard=False), key)
    if function is None:
        return _keyed(LastValue(object), key)
    reducer: Any = add_messages if description["reducer"] == "add_messages" else find(function)
    if not callable(reducer):
        return None
    if description["delta"]:
        return None if is_absent(DeltaChannel) else _keyed(DeltaChannel(reducer), key)
    # `Any` cannot be called, which leaves the channel empty until something is written.
    return _keyed(BinaryOperatorAggregate(cast(type, Any), reducer), key)


def load(
    specs: Channels,
    checkpoint: Checkpoint,
    saver: BaseCheckpointSaver[Any] | None = None,
    at: RunnableConfig | None = None,
) -> dict[str, BaseChannel[Any, Any, Any]]:
    history: dict[str, Any] = {} if is_absent(DeltaChannel) else {"saver": saver, "config": at}
    return dict(channels_from_checkpoint(specs, checkpoint, **history)[0])


def whole_checkpoint(
    checkpoint: Checkpoint, metadata: Mapping[str, Any], channels: Channels
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A live graph's checkpoint and metadata as our own checkpointer would have had them.

    No value leans on earlier writes, and versions are spelt as ours are.
    """
    values: dict[str, Any] = {}
    for key in checkpoint["channel_versions"]:
        channel = channels.get(key)
        if isinstance(channel, DeltaChannel | TranscriptChannel):
            if channel.is_available():
                value = channel.get()
                is_delta = not isinstance(channel, TranscriptChannel)
                values[key] = DeltaSnapshot(value) if is_delta else list(value)
        elif channel is not None and (value := channel.checkpoint()) is not MISSING:
            values[key] = value
    copied = {
        **checkpoint,
        "channel_values": values,
        "channel_versions": _respelt(checkpoint["channel_versions"]),
        "versions_seen": {key: _respelt(seen) for key, seen in checkpoint["versions_seen"].items()},
    }
    return copied, {key: metadata[key] for key in ("source", "step", "parents") if key in metadata}


def _respelt(versions: Mapping[str, Any]) -> dict[str, str]:
    return {key: f"{str(each).partition('.')[0]:0>32}.0" for key, each in versions.items()}


def apply(channels: Channels, writes: Iterable[tuple[str, Any]]) -> None:
    """Put writes through the reducers. Of two that collide, the later one shows."""
    by_key: dict[str, list[Any]] = defaultdict(list)
    for key, value in writes:
        if key in channels:
            by_key[key].append(value)
    for key, values in by_key.items():
        # A reducer that raises fails the run, and its key keeps the value that it had.
        with contextlib.suppress(Exception):
            try:
                channels[key].update(values)
            except InvalidUpdateError:
                channels[key].update(values[-1:])


def as_stored(channel: object, value: object) -> object:
    """What a checkpoint must hold for the channel to have exactly this value."""
    return DeltaSnapshot(value) if isinstance(channel, DeltaChannel) else value


def _reducer(channel: object) -> Any:
    return getattr(channel, "operator", None) or getattr(channel, "reducer", None)


def _keyed(channel: BaseChannel[Any, Any, Any], key: str) -> BaseChannel[Any, Any, Any]:
    channel.key = key
    return channel
