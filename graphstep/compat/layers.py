"""Hooks between an agent's layers.

A watched task runs a stand-in for its node, made of the same parts with a tracer between
them. The user's graph is never changed, so an unwatched run passes straight through.
"""

from __future__ import annotations

import copy
import functools
import sys
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, Protocol

from langgraph._internal._runnable import RunnableCallable

from graphstep.compat.agents import (
    UNRECOGNISED,
    Recipe,
    closure_variables,
    is_agent,
    links,
    recipe_of,
    takes_part,
)
from graphstep.compat.graphs import FACTORY, AnyGraph, Function, builder_of
from graphstep.compat.patching import Patches
from graphstep.compat.watching import Pass, watching


class Span(Protocol):
    """A stretch of a call. The code waits for what `enter` and `leave` give, if anything."""

    request: Any
    """What to go on with, once it has been entered."""
    instead: Callable[[], Any] | None
    """What to do in the place of the call."""
    overruled: Callable[[], Any] | None
    """What to do in the place of returning or raising what the call did."""

    def enter(self) -> Pass | None: ...

    def leave(self, result: Any, error: BaseException | None) -> Pass | None: ...


class Visit(Span, Protocol):
    """One layer's part in a call."""

    is_skipped: bool

    def onward(self, request: Any) -> Span: ...


class Tracer(Protocol):
    def begin(self) -> None: ...

    def hook(self, layer: int, state: Any) -> Span: ...

    def visit(self, layer: int, request: Any) -> Visit: ...

    def centre(self, request: Any) -> Span: ...


class Tracing(Protocol):
    def running(self) -> tuple[AnyGraph, str] | None:
        """The graph and the node of the watched task that this code runs for."""

    def tracer(self, recipe: Recipe, node: str) -> Tracer: ...

    def unrecognised(self) -> None:
        """The running agent is built in a way that we do not know, and so runs untraced."""


def hook_layers(patches: Patches, tracing: Tracing) -> None:
    """Trace the nodes of every watched agent."""

    def traced(plain: Function) -> Function:
        def invoke(self: Any, *arguments: Any, **options: Any) -> Any:
            return plain(_stand_in(self, tracing, is_async=False), *arguments, **options)

        return invoke

    def atraced(plain: Function) -> Function:
        async def ainvoke(self: Any, *arguments: Any, **options: Any) -> Any:
            return await plain(_stand_in(self, tracing, is_async=True), *arguments, **options)

        return ainvoke

    patches.hook(RunnableCallable, "invoke", traced, watching)
    patches.hook(RunnableCallable, "ainvoke", atraced, watching)


def _stand_in(node: Any, tracing: Tracing, *, is_async: bool) -> Any:
    if (running := tracing.running()) is None:
        return node
    graph, name = running
    side = "afunc" if is_async else "func"
    builder = builder_of(graph)
    is_own = builder and getattr(builder.nodes.get(name), "runnable", None) is node
    if not is_own or not (getattr(node, side) or node.func):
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
        owner = name.rpartition(".")[0]
        index = next((i for i, layer in enumerate(recipe.layers) if layer.name == owner), None)
        if index is None:
            return node
        hook = getattr(node, side) or _as_async(node.func)
        function = _within(functools.partial(tracer.hook, index), hook, is_async)
    setattr(twin, side, function)
    tracer.begin()
    return twin


def _model(node: FunctionType, recipe: Recipe, tracer: Tracer, is_async: bool) -> Function:
    centre, chain, compose = (
        ("_execute_model_async", "awrap_model_call_handler", "_chain_async_model_call_handlers")
        if is_async
        else ("_execute_model_sync", "wrap_model_call_handler", "_chain_model_call_handlers")
    )
    held = closure_variables(node)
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
        span = tracer.visit(layer, request)

        def call(request: Any) -> Any:
            if span.is_skipped:
                return handler(request)
            return hook(request, _within(span.onward, handler, is_async))

        return (_athrough if is_async else _through)(span, call)

    return _as_coroutine_function(visit) if is_async else visit


def _within(open_span: Callable[[Any], Span], function: Function, is_async: bool) -> Function:
    """A function that runs inside a span, which is told its first argument and may replace it."""

    def within(*arguments: Any, **options: Any) -> Any:
        name = None if arguments else next(iter(options))

        def call(first: Any) -> Any:
            if name:
                return function(**{**options, name: first})
            return function(first, *arguments[1:], **options)

        span = open_span(options[name] if name else arguments[0])
        return (_athrough if is_async else _through)(span, call)

    return _as_coroutine_function(within) if is_async else within


def _through(span: Span, call: Function) -> Any:
    try:
        if hold := span.enter():
            hold.wait()
        result = span.instead() if span.instead else call(span.request)
    except BaseException as error:
        if hold := span.leave(None, error):
            hold.wait()
        if not span.overruled:
            raise
    else:
        if hold := span.leave(result, None):
            hold.wait()
    return span.overruled() if span.overruled else result


async def _athrough(span: Span, call: Function) -> Any:
    try:
        if hold := span.enter():
            await hold.await_turn()
        result = span.instead() if span.instead else await call(span.request)
    except BaseException as error:
        if hold := span.leave(None, error):
            await hold.await_turn()
        if not span.overruled:
            raise
    else:
        if hold := span.leave(result, None):
            await hold.await_turn()
    return span.overruled() if span.overruled else result


def _as_coroutine_function(function: Function) -> Function:
    """A layer may ask whether its handler is one."""

    async def call(*arguments: Any, **options: Any) -> Any:
        return await function(*arguments, **options)

    return call


def _as_async(hook: Function) -> Function:
    """LangGraph calls a sync hook on the event loop, where a pause before it must not block."""

    async def call(*arguments: Any, **options: Any) -> Any:
        return hook(*arguments, **options)

    return call
