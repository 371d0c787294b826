"""What LangGraph's and LangChain's wrappers hold, read without running any of it."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeGuard

from langchain_core.runnables import (
    RunnableAssign,
    RunnableBranch,
    RunnableLambda,
    RunnableParallel,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import run_in_executor
from langchain_core.tools import BaseTool, StructuredTool, Tool
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.func import _TaskFunction
from langgraph.graph import StateGraph
from langgraph.graph._branch import BranchSpec
from langgraph.pregel import Pregel
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry

if TYPE_CHECKING:
    from langgraph.prebuilt import ToolNode

AnyGraph = Pregel[Any, Any, Any, Any]
AnyBuilder = StateGraph[Any, Any, Any, Any]
Function = Callable[..., Any]

FACTORY = "langchain.agents.factory"
ROOT_KEY = "__root__"
"""The one channel of a state that is a single value and has no keys."""


def builder_of(graph: AnyGraph) -> AnyBuilder | None:
    """What a graph was compiled from; None for an `@entrypoint` or a bare `Pregel`."""
    builder = getattr(graph, "builder", None)
    return builder if isinstance(builder, StateGraph) else None


def written_channels(graph: AnyGraph, node: str) -> set[str]:
    """The channels that a node writes by name, whatever it returns."""
    return {
        entry.channel
        for writer in graph.nodes[node].writers
        if isinstance(writer, ChannelWrite)
        for entry in writer.writes
        if isinstance(entry, ChannelWriteEntry)
    }


def routers(graph: AnyGraph, node: str) -> list[BranchSpec]:
    """A node's conditional edges as compiled. The builder may have gained others since."""
    methods = (getattr(writer, "func", None) for writer in graph.nodes[node].writers)
    owners = (getattr(method, "__self__", None) for method in methods)
    return [owner for owner in owners if isinstance(owner, BranchSpec)]


def is_tool_node(thing: object) -> TypeGuard[ToolNode]:
    """Whether it is LangGraph's `ToolNode`, or the class that LangChain 1.0 had of its own."""
    # Neither is imported here: some environments have a `langgraph.prebuilt` that cannot be.
    homes = {"langgraph.prebuilt.tool_node": "ToolNode", "langchain.tools.tool_node": "_ToolNode"}
    return any(
        isinstance(thing, getattr(sys.modules.get(home), name, ())) for home, name in homes.items()
    )


def task_name(thing: object) -> str | None:
    """The name under which a `@task` runs, or None for anything else."""
    return thing.func.__name__ if isinstance(thing, _TaskFunction) else None


def sides(thing: object) -> tuple[Function | None, Function | None] | None:
    """The sync and the async function of a wrapper, each None unless someone wrote it."""
    if is_tool_node(thing):
        return getattr(thing, "_wrap_tool_call", None), getattr(thing, "_awrap_tool_call", None)
    if isinstance(thing, RunnableCallable | RunnableLambda):
        awaited = getattr(thing, "afunc", None)
        is_made = isinstance(awaited, functools.partial) and awaited.func is run_in_executor
        return getattr(thing, "func", None), None if is_made else awaited
    if isinstance(thing, StructuredTool | Tool):
        return thing.func, thing.coroutine
    if isinstance(thing, BaseTool):
        # `_run` is abstract, so an async-only tool has one that merely refuses.
        code = getattr(thing._run, "__code__", None)
        refuses = code is not None and code.co_names == ("NotImplementedError",)
        inherited = type(thing)._arun is BaseTool._arun
        return None if refuses else thing._run, None if inherited else thing._arun
    if isinstance(thing, _TaskFunction):
        is_async = inspect.iscoroutinefunction(thing.func)
        return (None, thing.func) if is_async else (thing.func, None)
    return None


def members(thing: object) -> Iterator[object]:
    """The runnables that a composed runnable is made of."""
    if is_tool_node(thing):
        yield from thing.tools_by_name.values()
    elif isinstance(thing, RunnableSeq | RunnableSequence):
        yield from thing.steps
    elif isinstance(thing, RunnableParallel):
        yield from thing.steps__.values()
    elif isinstance(thing, RunnableBindingBase):
        yield thing.bound
    elif isinstance(thing, RunnableAssign):
        yield thing.mapper
    elif isinstance(thing, RunnableWithFallbacks):
        yield from thing.runnables
    elif isinstance(thing, RunnableBranch):
        yield from (part for branch in thing.branches for part in branch)
        yield thing.default


def missing_hook(function: object) -> str | None:
    """The name of a wrap hook, if this is the stand-in that raises for want of one.

    `create_agent` chains both sides of each wrap hook, whichever the middleware defines.
    """
    # Where nobody has imported it there is no middleware, and the import is slow.
    module = sys.modules.get("langchain.agents.middleware.types")
    name = getattr(function, "__name__", "")
    if module and "wrap_" in name and getattr(module.AgentMiddleware, name, None) is function:
        return name
    return None


def made_by_factory(function: object) -> TypeGuard[FunctionType]:
    """Whether a function is of LangChain's agent factory, and not one that it was given."""
    return inspect.isfunction(function) and function.__globals__.get("__name__") == FACTORY


def agent_model_parts(function: object) -> dict[str, Any] | None:
    """For the `model` node of `create_agent`: its `model`, `system`, `tools` and `call`."""
    if not made_by_factory(function):
        return None
    held = inspect.getclosurevars(function).nonlocals
    if not held.keys() >= {"model", "default_tools", "_execute_model_sync"}:
        return None
    return {
        "model": held["model"],
        "system": held.get("system_message") or held.get("system_prompt"),
        "tools": held["default_tools"],
        "call": held["_execute_model_sync"],
    }
