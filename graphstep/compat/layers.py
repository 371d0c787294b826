"""Hooks between an agent's layers.

A watched task runs a stand-in for its node, made of the same parts with a tracer between
them. The user's graph is never changed, so an unwatched run passes straight through.
"""

from __future__ import annotations

import copy
import functools
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import CellType, FunctionType
from typing import Any, Protocol

from langgraph._internal._runnable import RunnableCallable

from graphstep.compat.agents import (
    UNRECOGNISED,
    Recipe,
    held_by,
    is_agent,
    links,
    recipe_of,
    takes_part,
)
from graphstep.compat.graphs import FACTORY, AnyGraph, Function, builder_of


class Span(Protocol):
    """A stretch of a call. `result` is set unless it raises."""

    result: Any


class Visit(Span, Protocol):
    """One layer's part in a call."""

    def onward(self, request: Any) -> AbstractContextManager[Span]: ...


class Tracer(Protocol):
    def begin(self) -> None: ...

    def hook(self, layer: int, hook: str, state: Any) -> AbstractContextManager[Span]: ...

    def visit(self, layer: int, request: Any) -> AbstractContextManager[Visit]: ...

    def centre(self, request: Any) -> AbstractContextManager[Span]: ...


class Tracing(Protocol):
    def running(self) -> tuple[AnyGraph, str] | None:
        """The graph and the node of the watched task that this code runs for."""

    def tracer(self, recipe: Recipe, node: str) -> Tracer: ...

    def unrecognised(self) -> None:
        """The running agent is built in a way that we do not know, and so runs untraced."""


_hooking = threading.Lock()
_hooked = threading.Event()


def hook_layers(tracing: Tracing) -> None:
    """Trace the nodes of every watched agent. Done once in a process."""
    with _hooking:
        if not _hooked.is_set():
            _hook(tracing)
            _hooked.set()


def _hook(tracing: Tracing) -> None:
    invoke, ainvoke = RunnableCallable.invoke, RunnableCallable.ainvoke

    @functools.wraps(invoke)
    def traced(self: Any, *arguments: Any, **options: Any) -> Any:
        return invoke(_stand_in(self, tracing, is_async=False), *arguments, **options)

    @functools.wraps(ainvoke)
    async def atraced(self: Any, *arguments: Any, **options: Any) -> Any:
        # With no async side it calls `invoke`, which has its own hook.
        node = _stand_in(self, tracing, is_async=True) if self.afunc else self
        return await ainvoke(node, *arguments, **options)

    RunnableCallable.invoke = traced  # type: ignore[method-assign]
    RunnableCallable.ainvoke = atraced  # type: ignore[method-assign]


def _stand_in(node: Any, tracing: Tracing, *, is_async: bool) -> Any:
    if (running := tracing.running()) is None:
        return node
    graph, name = running
    side = "afunc" if is_async else "func"
    builder = builder_of(graph)
    is_own = builder and getattr(builder.nodes.get(name), "runnable", None) is node
    if not is_own or not getattr(node, side):
        return node
    if (recipe := recipe_of(graph)) is None:
        if is_agent(graph):
            tracing.unrecognised()
        return node
    if not recipe.layers:
        return node
    try:
        return _twin(node, name, side, recipe, tracing)
    except UNRECOGNISED:
        tracing.unrecognised()
        return node


def _twin(node: Any, name: str, side: str, recipe: Recipe, tracing: Tracing) -> Any:
    twin, is_async = copy.copy(node), side == "afunc"
    tracer = tracing.tracer(recipe, name)
    if name == "model":
        function = _model(getattr(node, side), recipe, tracer, is_async)
    elif name == "tools":
        function = _tools(twin, recipe, tracer, is_async)
    else:
        owner, _, hook = name.rpartition(".")
        index = next((i for i, layer in enumerate(recipe.layers) if layer.name == owner), None)
        if index is None:
            return node
        span = functools.partial(tracer.hook, index, hook)
        function = _within(span, getattr(node, side), is_async)
    setattr(twin, side, function)
    tracer.begin()
    return twin


def _model(node: FunctionType, recipe: Recipe, tracer: Tracer, is_async: bool) -> Function:
    centre, chain, compose = (
        ("_execute_model_async", "awrap_model_call_handler", "_chain_async_model_call_handlers")
        if is_async
        else ("_execute_model_sync", "wrap_model_call_handler", "_chain_model_call_handlers")
    )
    held = held_by(node)
    held[centre] = _within(tracer.centre, held[centre], is_async)
    held[chain] = _rechained(held[chain], compose, recipe, "wrap_model_call", tracer, is_async)
    cells = tuple(CellType(value) for value in held.values())
    return FunctionType(node.__code__, node.__globals__, node.__name__, node.__defaults__, cells)


def _tools(node: Any, recipe: Recipe, tracer: Tracer, is_async: bool) -> Any:
    centre, chain, compose = (
        ("_execute_tool_async", "_awrap_tool_call", "_chain_async_tool_call_wrappers")
        if is_async
        else ("_execute_tool_sync", "_wrap_tool_call", "_chain_tool_call_wrappers")
    )
    setattr(node, centre, _within(tracer.centre, getattr(node, centre), is_async))
    traced = _rechained(getattr(node, chain), compose, recipe, "wrap_tool_call", tracer, is_async)
    setattr(node, chain, traced)
    return node._afunc if is_async else node._func


def _rechained(
    chain: Any, compose: str, recipe: Recipe, hook: str, tracer: Tracer, is_async: bool
) -> Any:
    places = [index for index, layer in enumerate(recipe.layers) if takes_part(layer, hook)]
    hooks = list(links(chain))
    traced = [_visiting(tracer, *pair, is_async) for pair in zip(places, hooks, strict=True)]
    return getattr(sys.modules[FACTORY], compose)(traced)


def _visiting(tracer: Tracer, layer: int, hook: Function, is_async: bool) -> Function:
    def visit(request: Any, handler: Function) -> Any:
        with tracer.visit(layer, request) as span:
            span.result = hook(request, _within(span.onward, handler, False))
        return span.result

    async def avisit(request: Any, handler: Function) -> Any:
        with tracer.visit(layer, request) as span:
            span.result = await hook(request, _within(span.onward, handler, True))
        return span.result

    return avisit if is_async else visit


def _within(
    open_span: Callable[[Any], AbstractContextManager[Span]], function: Function, is_async: bool
) -> Function:
    """A function that runs inside a span, which is told its first argument."""

    def first(arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return arguments[0] if arguments else next(iter(options.values()), None)

    def call(*arguments: Any, **options: Any) -> Any:
        with open_span(first(arguments, options)) as span:
            span.result = function(*arguments, **options)
        return span.result

    async def acall(*arguments: Any, **options: Any) -> Any:
        with open_span(first(arguments, options)) as span:
            span.result = await function(*arguments, **options)
        return span.result

    return acall if is_async else call
