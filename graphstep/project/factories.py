"""Calling a function that makes a graph, as LangGraph's server would."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    contextmanager,
    suppress,
)
from copy import deepcopy
from typing import Any

from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.store.base import BaseStore

from graphstep.compat.server_runtime import FOR_EXECUTION, reading_runtime, running_runtime
from graphstep.engine.event_loop import shared_loop
from graphstep.engine.server_config import SERVER_IDS, graph_ids, server_ids, with_ids, with_seed
from graphstep.project.factory_arguments import context_schema, wishes
from graphstep.project.settings import Settings

_UNSET = object()


def call_factory(
    factory: Callable[..., Any],
    graph_id: str,
    resources: ExitStack,
    store: BaseStore,
    settings: Settings | None,
    *,
    is_listed: bool,
) -> object:
    """What a factory of any kind makes: for a run with these `settings`, or else to be drawn.

    What it holds open goes on `resources`. Until those are closed, the caller has the context
    variables that the factory has set.
    """

    def call(config: Any) -> object:
        config = ensure_config(config)
        config["configurable"][FOR_EXECUTION] = settings is not None
        positional, named = [], {}
        for parameter, wish in wishes(factory, is_listed=is_listed):
            value = config if wish == "config" else _runtime(parameter, store, settings)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        return _enter(lambda: factory(*positional, **named), config, resources)

    if settings:
        config = deepcopy(settings.config or {})
        return call(with_ids(config, server_ids(config)))
    try:
        return call(with_ids({}, graph_ids(graph_id)))
    except KeyError as error:
        if not any(name in SERVER_IDS for name in error.args):
            raise
    # A drawing has no thread, which spares many a factory its work. This one cannot do without.
    return call(with_ids({}, server_ids(with_seed({}, graph_id))))


def _runtime(parameter: inspect.Parameter, store: BaseStore, settings: Settings | None) -> object:
    if settings is None:
        return reading_runtime(store)
    return running_runtime(store, settings.typed_context(context_schema(parameter)))


def _enter(make: Callable[[], Any], config: Any, resources: ExitStack) -> object:
    """Make the graph in a context of its own: only there can the factory reset its variables."""
    context = contextvars.copy_context()
    # As on LangGraph's server, `get_config()` works inside a factory.
    context.run(var_child_runnable_config.set, config)
    before = context.copy()
    made = context.run(make)
    if inspect.isawaitable(made) or isinstance(made, AbstractAsyncContextManager):
        made, context = resources.enter_context(_held_on_loop(made, context))
    elif isinstance(made, AbstractContextManager):
        held = ExitStack()
        resources.callback(context.run, held.close)
        made = context.run(held.enter_context, made)
    for variable, value in context.items():
        if before.get(variable, _UNSET) is not value:
            resources.callback(_reset, variable.set(value))
    return made


def _reset(token: contextvars.Token[Any]) -> None:
    # A run may be closed by another thread than opened it, whose context never had the value.
    with suppress(ValueError):
        token.var.reset(token)


@contextmanager
def _held_on_loop(
    made: Any, context: contextvars.Context
) -> Iterator[tuple[object, contextvars.Context]]:
    """Await and enter what a factory returned, and give that with its context variables.

    One task does all of it, on the loop of async runs: a connection works only on the loop that
    opened it, and a task group must be left by the task that entered it.
    """
    loop, leave = shared_loop(), asyncio.Event()
    entered: Future[tuple[object, contextvars.Context]] = Future()
    left: Future[None] = Future()

    async def hold() -> None:
        try:
            async with AsyncExitStack() as held:
                found = await made if inspect.isawaitable(made) else made
                if isinstance(found, AbstractAsyncContextManager):
                    found = await held.enter_async_context(found)
                elif isinstance(found, AbstractContextManager):
                    found = held.enter_context(found)
                entered.set_result((found, contextvars.copy_context()))
                await leave.wait()
        except BaseException as error:
            (left if entered.done() else entered).set_exception(error)
        else:
            left.set_result(None)

    tasks = []  # The loop itself keeps no task alive.
    loop.call_soon_threadsafe(lambda: tasks.append(loop.create_task(hold(), context=context)))
    result = entered.result()
    try:
        yield result
    finally:
        loop.call_soon_threadsafe(leave.set)
        left.result()
