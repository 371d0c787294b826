"""The code behind a node."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any

from langgraph.pregel import Pregel

from graphstep.compat.graphs import (
    AnyGraph,
    agent_model_parts,
    is_tool_node,
    members,
    sides,
    task_name,
)
from graphstep.structure import code
from graphstep.structure.reach import function_of, reach, user_functions
from graphstep.structure.topology import contents
from graphstep.views import START, Source


def node_source(graph: AnyGraph, name: str) -> Source | None:
    """The code of the node with this full name, or None if it has none that can be read.

    A node made of several functions, such as a `ToolNode`, gives them one after another.
    """
    for holder, key in _named(graph, name):
        if source := _joined(_sources(_children(holder)[key])):
            return source
    return None


def node_sources(graph: AnyGraph, name: str) -> list[Source]:
    """The code of each of a node's functions by itself, and then that of the user's routers."""
    for holder, key in _named(graph, name):
        routers = getattr(getattr(holder, "builder", None), "branches", {}).get(key, {}).values()
        functions = user_functions(filter(None, (_router(each.path) for each in routers)))
        sources = [*_sources(_children(holder)[key]), *map(_source, functions)]
        if found := list(dict.fromkeys(filter(None, sources))):
            return found
    return []


def _router(runnable: object) -> FunctionType | None:
    pair = sides(runnable)
    return _written_function(pair[0] or pair[1]) if pair else None


def hook_source(layer: object, hook: str, *, is_async: bool = False) -> Source | None:
    """The code of one of a middleware's hooks. For a decorated function, that function."""
    names = (f"a{hook}", hook) if is_async else (hook, f"a{hook}")
    # `AgentMiddleware` itself has a stub for each hook.
    classes = [kind for kind in type(layer).__mro__ if kind.__name__ != "AgentMiddleware"]
    methods = (vars(kind)[name] for name in names for kind in classes if name in vars(kind))
    function = next(filter(None, map(_written_function, methods)), None)
    return _source(function) if function else None


def _children(holder: object) -> dict[str, object]:
    if isinstance(holder, Pregel):
        return {name: node.bound for name, node in holder.nodes.items() if name != START}
    return {task_name(holder) or "": holder}


def _named(holder: object, name: str) -> Iterator[tuple[object, str]]:
    """Each graph or task that has a node of this name, which may itself hold a slash."""
    children = _children(holder)
    if name in children:
        yield holder, name
    for key, child in children.items():
        if name.startswith(f"{key}/"):
            for inner in contents(child, through_tools=True):
                yield from _named(inner, name[len(key) + 1 :])


def _sources(thing: object) -> Iterator[Source | None]:
    if isinstance(thing, Pregel):
        for runnable in _children(thing).values():
            yield from _sources(runnable)
    elif not is_tool_node(thing) and (pair := sides(thing)):
        called = pair[0] or pair[1]
        if parts := agent_model_parts(called):
            yield _model_source(parts)
            yield from map(_source, _wrap_hooks(called))
        elif function := _written_function(called):
            yield _source(function)
    else:
        for member in members(thing):
            yield from _sources(member)


def _written_function(called: object) -> FunctionType | None:
    """The function as its author wrote it, from under any decorators."""
    function = function_of(called)
    if function is None:
        return None
    function = function_of(inspect.unwrap(function)) or function
    if code.is_framework(function) and "<locals>" in function.__code__.co_qualname:
        return next(user_functions(reach(called)), function)  # as `@before_model` leaves it
    return function


def _wrap_hooks(model_node: object) -> Iterator[FunctionType]:
    """The user's own `wrap_model_call` hooks. They run in the `model` node."""

    def is_users(thing: object) -> bool:
        return any(user_functions([thing]))

    return user_functions(reach(model_node, stop=is_users))


def _model_source(parts: dict[str, Any]) -> Source | None:
    """LangChain's call of the model, under a note of what this agent gives it."""
    model, system = parts["model"], parts["system"]
    model_name = getattr(model, "model_name", None) or getattr(model, "model", None)
    tools = [
        str(t.get("name", t.get("type"))) if isinstance(t, dict) else t.name for t in parts["tools"]
    ]
    facts = [
        "create_agent wrote this node. It sends the conversation to the model.",
        f"Model: {model_name if isinstance(model_name, str) else type(model).__name__}",
        f"Tools: {', '.join(tools) or 'none'}",
        f"System prompt: {getattr(system, 'text', system) or 'none'}",
    ]
    lines = [line for fact in facts for part in fact.splitlines() for line in textwrap.wrap(part)]
    source = _source(parts["call"])
    return source and replace(
        source,
        first_line=max(1, source.first_line - len(lines)),
        text="".join(f"# {line}\n" for line in lines) + source.text,
    )


def _source(function: FunctionType) -> Source | None:
    try:
        lines, first = inspect.getsourcelines(function)
    except (OSError, SyntaxError):  # made by exec, or its file has changed since
        return None
    file = inspect.unwrap(function).__code__.co_filename
    return Source(file, first, textwrap.dedent("".join(lines)))


def _joined(sources: Iterable[Source | None]) -> Source | None:
    found = list(dict.fromkeys(filter(None, sources)))
    if not found:
        return None
    first, *others = found
    more = (f"\n\n# {Path(each.file).name}, line {each.first_line}\n{each.text}" for each in others)
    return replace(first, text=first.text + "".join(more))
