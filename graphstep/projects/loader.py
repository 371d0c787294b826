"""From an entry of a project to a compiled graph."""

from __future__ import annotations

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    contextmanager,
)
from copy import deepcopy
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from anyio.from_thread import BlockingPortal
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from graphstep.engine.event_loop import shared_loop
from graphstep.errors import GraphstepError, LoadError
from graphstep.internals.graphs import AnyGraph
from graphstep.internals.server_runtime import reading_runtime, running_runtime
from graphstep.projects.blame import load_error
from graphstep.projects.environment import module_name
from graphstep.projects.manifest import suggestion
from graphstep.projects.project import Project
from graphstep.projects.settings import Settings

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_IMPORT_TURN_SECONDS = 10

_importing = threading.Lock()


@dataclass
class Loaded:
    """A compiled graph, and whatever its factory holds open for it."""

    graph: AnyGraph
    resources: ExitStack


def load(
    project: Project, graph_id: str, store: BaseStore, settings: Settings | None = None
) -> Loaded:
    """Import a graph, in a process that has entered its project. Raises `LoadError`.

    A factory is called each time: with a run's `settings`, or with none to draw the graph.
    """
    with _blaming(project, graph_id), ExitStack() as resources:
        opener = _Opener(resources)
        found = _find(project, graph_id)
        if callable(found) and not isinstance(found, Pregel | StateGraph):
            found = opener.call(found, store, settings)
        if isinstance(found, StateGraph):
            found = found.compile()
        if not isinstance(found, Pregel):
            raise LoadError(
                f"{project.target(graph_id)} gives {_kind(found)}, not a graph. It should be a"
                " compiled graph, a StateGraph, an @entrypoint, or a function that returns one."
            )
        return Loaded(found, resources.pop_all())


@contextmanager
def _blaming(project: Project, graph_id: str) -> Iterator[None]:
    try:
        yield
    except GraphstepError:
        raise
    except (Exception, SystemExit) as error:
        raise load_error(graph_id, error, project.manifest.root) from error


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _find(project: Project, graph_id: str) -> object:
    target = project.target(graph_id)
    place, _, name = target.rpartition(":")
    if place.endswith(_JAVASCRIPT) or target.endswith(_JAVASCRIPT):
        raise LoadError(
            f"The graph {graph_id!r} is written in JavaScript, which is not supported."
            " graphstep runs Python graphs."
        )
    if not place or not name.isidentifier():
        raise LoadError(
            f"{project.file}: graphs.{graph_id} is {target!r}, but should be like"
            " './agent.py:graph' or 'package.module:graph'."
        )
    module = _import(project, graph_id, place)
    if not hasattr(module, name):
        graphs = [key for key, value in vars(module).items() if isinstance(value, Pregel)]
        others = graphs or [card.id for card in project.cards if project.is_bare]
        hint = suggestion(name, others) if others else ""
        raise LoadError(f"{place} defines nothing called {name!r}. {hint}".strip())
    return getattr(module, name)


@cache
def _import(project: Project, graph_id: str, place: str) -> ModuleType:
    if place.endswith(".py"):
        # A path written on Windows serves everywhere.
        file = Path(os.path.normpath(project.manifest.root / place.replace("\\", "/")))
        if not file.is_file():
            raise LoadError(f"The graph {graph_id!r} should be in {file}, which does not exist.")
        place = module_name(file, project)
    # Two threads that import one library can each be handed half of it, so they take
    # turns. But a module that hangs must not keep the others waiting for ever.
    has_turn = _importing.acquire(timeout=_IMPORT_TURN_SECONDS)
    try:
        return import_module(place)
    finally:
        if has_turn:
            _importing.release()


class _Opener:
    """Calls a factory of any kind, and leaves what it opens on a stack."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources

    @cached_property
    def _portal(self) -> BlockingPortal:
        return self._resources.enter_context(_portal_to_runs())

    def call(
        self, factory: Callable[..., Any], store: BaseStore, settings: Settings | None
    ) -> object:
        config = ensure_config(deepcopy(settings.config) if settings else None)
        runtime = (
            running_runtime(store, settings.typed_context(_context_schema(factory)))
            if settings
            else reading_runtime(store)
        )
        offered = {"config": config, "runtime": runtime}
        # As on LangGraph's server, `get_config()` works inside a factory.
        token = var_child_runnable_config.set(config)
        try:
            positional, named = _arguments(factory, offered)
            return self._open(factory(*positional, **named))
        finally:
            var_child_runnable_config.reset(token)

    def _open(self, made: Any) -> object:
        if inspect.isawaitable(made):
            made = self._portal.call(_awaited, made)
        if isinstance(made, AbstractAsyncContextManager):
            made = self._portal.wrap_async_context_manager(made)
        if isinstance(made, AbstractContextManager):
            made = self._resources.enter_context(made)
        return made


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
