"""The `runtime` that LangGraph's server hands to a graph factory, where the SDK has one."""

from __future__ import annotations

from langgraph.store.base import BaseStore

from graphstep.compat.optional import optional
from graphstep.errors import LoadError

FOR_EXECUTION = "__is_for_execution__"
"""The key of `configurable` that tells a factory whether its graph will run or only be drawn."""


def reading_runtime(store: BaseStore) -> object:
    """For a graph that is only to be drawn."""
    return _runtime("_ReadRuntime", access_context="assistants.read", store=store)


def running_runtime(store: BaseStore, context: object) -> object:
    """For a graph that is about to run."""
    return _runtime(
        "_ExecutionRuntime", access_context="threads.create_run", store=store, context=context
    )


def _runtime(name: str, **fields: object) -> object:
    if (kind := optional("langgraph_sdk.runtime", name)) is None:
        raise LoadError(
            "This graph's factory takes a `runtime`, but the project's langgraph-sdk has no"
            " `ServerRuntime` to give it. Have it take a `config`, or use a newer LangGraph."
        )
    return kind(**fields)
