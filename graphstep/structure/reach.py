"""Everything that a node can be seen to call: functions, tools, tasks and other graphs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from types import FunctionType, MethodType
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from graphstep.compat.graphs import AnyGraph, is_tool_node, members, routers, sides, task_name
from graphstep.structure import code

_RUNS_IT = ("invoke", "stream", "batch", "transform", "with_", "bind", "pipe", "map", "pick")
_SEARCHED_ITEMS = 1000
"""How far into a list or dict to look for code. Data can be huge."""


def reach(
    root: object, *, stop: Callable[[object], bool] | None = None, collections: bool = False
) -> Iterator[object]:
    """`root` and what it leads to, nearest first. A graph is given but not entered.

    Nor is anything for which `stop` holds. With `collections`, the functions and runnables in a
    list or dict that the code names count too.
    """
    queue = [root]
    seen = {_identity(root)}
    for thing in queue:
        yield thing
        if issubclass(type(thing), Pregel) or (stop and thing is not root and stop(thing)):
            continue
        for part in _parts(thing, collections):
            if (key := _identity(part)) not in seen:
                seen.add(key)
                queue.append(part)


def reach_all(graph: AnyGraph) -> Iterator[object]:
    """All that a graph's nodes and routers lead to, through tools and subgraphs alike."""
    graphs = [graph]
    seen = {id(graph)}
    for current in graphs:
        for runnable in runnables(current):
            for thing in reach(runnable, collections=True):
                yield thing
                if isinstance(thing, Pregel) and id(thing) not in seen:
                    seen.add(id(thing))
                    graphs.append(thing)


def runnables(graph: AnyGraph) -> Iterator[object]:
    """A graph's own nodes, error handlers and routers."""
    for name, node in graph.nodes.items():
        yield node.bound
        yield from (router.path for router in routers(graph, name))


def function_of(thing: object) -> FunctionType | None:
    """The Python function behind a function, method, partial or callable object."""
    return unbind(thing)[0]


def user_functions(things: Iterable[object]) -> Iterator[FunctionType]:
    functions = filter(None, map(function_of, things))
    return (function for function in functions if not code.is_framework(function))


def _identity(thing: object) -> object:
    # A bound method is a new object each time that it is looked up.
    return (id(thing.__self__), id(thing.__func__)) if type(thing) is MethodType else id(thing)


def unbind(thing: Any) -> tuple[FunctionType | None, dict[str, object]]:
    """A callable's function, and the arguments that it already has."""
    positional: tuple[object, ...] = ()
    named: dict[str, object] = {}
    while type(thing) is not FunctionType:
        kind = type(thing)
        if kind is MethodType:
            thing, positional = thing.__func__, (thing.__self__, *positional)
        elif kind is partial:
            thing, positional, named = thing.func, thing.args + positional, thing.keywords | named
        elif callable(thing) and not issubclass(kind, type | Runnable):
            call = inspect.getattr_static(kind, "__call__", None)
            if type(call) is FunctionType:
                thing, positional = call, (thing, *positional)
            elif wrapped := inspect.getattr_static(thing, "__wrapped__", None):  # lru_cache
                thing = wrapped
            else:
                return None, {}
        else:
            return None, {}
    names = thing.__code__.co_varnames[: thing.__code__.co_argcount]
    return thing, dict(zip(names, positional, strict=False)) | named


def _parts(thing: object, collections: bool) -> Iterator[object]:
    if isinstance(thing, Runnable) or task_name(thing):
        yield from filter(None, sides(thing) or ())
        yield from members(thing)
        return
    function, bound = unbind(thing)
    if function is None:
        return
    if code.is_framework(function):
        # The framework's own calls are of no interest, but what it wraps is. An agent's
        # `model` node holds the tools only to describe them.
        held = [*code.closure(function).values(), *(v for v in bound.values() if callable(v))]
        yield from (
            v for v in held if _is_code(v) and not (is_tool_node(v) or isinstance(v, BaseTool))
        )
        return
    for value, attribute in code.references(function, bound):
        kind = type(value)
        if issubclass(kind, Pregel):
            if attribute is None or attribute.removeprefix("a").startswith(_RUNS_IT):
                yield value
        elif value is Command or value is Send or kind in (Command, Send):
            yield value
        elif kind in (list, tuple, dict):
            if collections:
                yield from (item for item in _code_in(value) if _belongs_with(item, function))
        elif _is_code(value) and _belongs_with(value, function):
            yield value


def _is_code(value: object) -> bool:
    return issubclass(type(value), Runnable) or function_of(value) is not None


def _belongs_with(value: object, caller: FunctionType) -> bool:
    """Whether to follow a call. The insides of other people's libraries are left alone."""
    function = function_of(value)
    return (
        function is None
        or not code.is_installed(function)
        or code.is_framework(function)
        or code.package(function) == code.package(caller)
        or hasattr(function, "__wrapped__")  # a library's decorator round the user's function
    )


def _code_in(collection: Any) -> Iterator[object]:
    items = collection.values() if isinstance(collection, dict) else collection
    for item in list(islice(items, _SEARCHED_ITEMS)):
        if type(item) in (str, int, float):
            return  # data
        if _is_code(item):
            yield item
