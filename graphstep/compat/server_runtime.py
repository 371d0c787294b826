"""The `runtime` that LangGraph's server hands to a graph factory."""

from __future__ import annotations

from langgraph.store.base import BaseStore
from langgraph_sdk.runtime import _ExecutionRuntime, _ReadRuntime


def reading_runtime(store: BaseStore) -> object:
    """For a graph that is only to be drawn."""
    return _ReadRuntime(access_context="assistants.read", store=store)


def running_runtime(store: BaseStore, context: object) -> object:
    """For a graph that is about to run."""
    return _ExecutionRuntime(access_context="threads.create_run", store=store, context=context)
