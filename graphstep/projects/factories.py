"""Calling a function that makes a graph, as LangGraph's server would."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    contextmanager,
)
from copy import deepcopy
from functools import cache
from typing import Any

from anyio.from_thread import BlockingPortal
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.store.base import BaseStore

from graphstep.compat.server_runtime import reading_runtime, running_runtime
from graphstep.engine.event_loop import shared_loop
from graphstep.errors import LoadError
from graphstep.projects.settings import Settings


def call_factory(
    factory: Callable[..., Any], resources: ExitStack, store: BaseStore, settings: Settings | None
) -> object:
    """What a factory of any kind makes. What it holds open goes on `resources`."""
    config = ensure_config(deepcopy(settings.config) if settings else None)
    runtime = (
        running_runtime(store, settings.typed_context(_context_schema(factory)))
        if settings
        else reading_runtime(store)
    )
    positional, named = _arguments(factory, {"config": config, "runtime": runtime})
    portal = cache(lambda: resources.enter_context(_portal_to_runs()))
    # As on LangGraph's server, `get_config()` works inside a factory.
    token = var_child_runnable_config.set(config)
    try:
        made = factory(*positional, **named)
        if inspect.isawaitable(made):
            made = portal().call(_awaited, made)
        if isinstance(made, AbstractAsyncContextManager):
            made = portal().wrap_async_context_manager(made)
        return resources.enter_context(made) if isinstance(made, AbstractContextManager) else made
    finally:
        var_child_runnable_config.reset(token)


@contextmanager
def _portal_to_runs() -> Iterator[BlockingPortal]:
    """A way onto the loop of async runs. A connection works only on the loop that opened it."""
    opened: Future[BlockingPortal] = Future()

    async def stay_open() -> None:
        async with BlockingPortal() as portal:
            opened.set_result(portal)
            await portal.sleep_until_stopped()

    staying = asyncio.run_coroutine_threadsafe(stay_open(), shared_loop())
    try:
        yield opened.result()
    finally:
        staying.cancel()


async def _awaited(awaitable: Any) -> object:
    return await awaitable


def _arguments(
    factory: Callable[..., Any], offered: Mapping[str, object]
) -> tuple[list[object], dict[str, object]]:
    """What to pass: each parameter asks by its annotation or its name."""
    positional: list[object] = []
    named: dict[str, object] = {}
    parameters = [
        parameter
        for parameter in inspect.signature(factory).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    for parameter in parameters:
        wish = _wish(parameter, alone=len(parameters) == 1)
        if wish and parameter.kind is parameter.POSITIONAL_ONLY:
            positional.append(offered[wish])
        elif wish:
            named[parameter.name] = offered[wish]
        elif parameter.default is parameter.empty:
            raise LoadError(
                f"The factory {getattr(factory, '__name__', factory)} needs {parameter.name!r},"
                " but can be given only a `config` and a `runtime`. Give it a default value."
            )
    return positional, named


def _wish(parameter: inspect.Parameter, *, alone: bool) -> str | None:
    annotation = str(parameter.annotation)
    if "Runtime" in annotation:
        return "runtime"
    if "RunnableConfig" in annotation:
        return "config"
    if parameter.name in ("config", "runtime"):
        return parameter.name
    return "config" if alone and parameter.default is parameter.empty else None


def _context_schema(factory: Callable[..., Any]) -> Any:
    """The `Context` of a parameter annotated `ServerRuntime[Context]`, if there is one."""
    try:
        parameters = inspect.signature(factory, eval_str=True).parameters.values()
    except NameError:  # imported only for type checkers
        return None
    for parameter in parameters:
        if "Runtime" in str(parameter.annotation):
            return next(iter(getattr(parameter.annotation, "__args__", ())), None)
    return None
