"""The ids that LangGraph's server puts in a run's config, for the runs of a project.

A run stores only its graph's id and a random seed, apart from what the user gave. The ids
follow from those, so they are the same after a restart and in a fork.
"""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from langsmith.utils import tracing_is_enabled

from graphstep.storage.journal import Event

SERVER_IDS = ("thread_id", "run_id", "graph_id", "assistant_id")

_GRAPH, _SEED = "graphstep_graph", "graphstep_seed"
# The server derives a graph's default assistant from this, and users' settings name the result.
_ASSISTANTS = uuid.UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")


def with_seed(config: Mapping[str, Any] | None, graph_id: str) -> dict[str, Any]:
    """The config of a new run of this graph, from which `server_ids` can be derived."""
    config = config or {}
    seed = {_GRAPH: graph_id, _SEED: str(uuid.uuid4())}
    return {**config, "metadata": {**(config.get("metadata") or {}), **seed}}


def without_seed(config: Mapping[str, Any]) -> dict[str, Any]:
    """The config as the user gave it."""
    metadata = config.get("metadata") or {}
    own = {key: value for key, value in metadata.items() if key not in (_GRAPH, _SEED)}
    others = {key: value for key, value in config.items() if key != "metadata"}
    return {**others, "metadata": own} if own else others


def graph_ids(graph_id: str) -> dict[str, str]:
    """The ids that all runs of a graph share."""
    return {"graph_id": graph_id, "assistant_id": str(uuid.uuid5(_ASSISTANTS, graph_id))}


def server_ids(config: Mapping[str, Any], invocation: int = 0) -> dict[str, Any]:
    """The ids after so many answers and follow-ups, or none for a config with no seed.

    An id that the user gave stands, but a `run_id` only at first: LangGraph would drop a new
    input that came under the `run_id` of the one before.
    """
    metadata = config.get("metadata") or {}
    if _SEED not in metadata:
        return {}
    thread = uuid.uuid5(_ASSISTANTS, str(metadata[_SEED]))
    run = {"run_id": str(uuid.uuid5(thread, str(invocation)))}
    ours = {"thread_id": str(thread), **run, **graph_ids(str(metadata.get(_GRAPH)))}
    given = {**config, **(config.get("configurable") or {})}
    ids = {name: given.get(name) or value for name, value in ours.items()}
    return ids | run if invocation > 0 else ids


def with_ids(config: Mapping[str, Any], ids: Mapping[str, Any]) -> dict[str, Any]:
    """The config with these ids in both places where the server has them."""
    if not ids:
        return dict(config)
    config = without_seed(config)
    parts = ("configurable", "metadata")
    return config | {part: {**(config.get(part) or {}), **ids} for part in parts}


def invocations(events: Iterable[Event]) -> int:
    """How often a plain run would have been invoked, by the end of these events."""
    return sum(event.kind in ("input", "answer") for event in events)


def invocation_config(
    config: Mapping[str, Any], events: Iterable[Event], *, is_new: bool
) -> dict[str, Any]:
    """The config to go on with after these events, or with `is_new` to give a new input with."""
    ids = server_ids(config, invocations(events) - (not is_new))
    config = with_ids(config, ids)
    # At the top, `run_id` also names the trace, and LangSmith takes each name once.
    if ids and (is_new or not tracing_is_enabled()):
        with contextlib.suppress(ValueError):  # the user's own may be any text
            config["run_id"] = uuid.UUID(str(ids["run_id"]))
    return config
