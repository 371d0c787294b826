"""From an entry of a project to a compiled graph."""

from __future__ import annotations

import copy
import inspect
import os
import pkgutil
import threading
from collections.abc import Iterator
from contextlib import (
    ExitStack,
    contextmanager,
)
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from graphstep.common.phrases import suggestion
from graphstep.compat.agents import remember_agents
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.lines.files import count_as_own
from graphstep.errors import GraphstepError, LoadError
from graphstep.models.providers.environment import Budget
from graphstep.project.environment import module_name
from graphstep.project.factories import call_factory
from graphstep.project.load_errors import load_error
from graphstep.project.project import Project, is_dotted_name
from graphstep.project.schemes import SCHEMES
from graphstep.project.settings import Settings
from graphstep.project.store_index import indexed_store
from graphstep.storage.database import Database
from graphstep.storage.store import open_store
from graphstep.views import GraphCard

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_IMPORT_TURN_SECONDS = 10

_importing = threading.Lock()


@dataclass
class Loaded:
    """A compiled graph, and whatever its factory holds open for it."""

    card: GraphCard
    graph: AnyGraph
    resources: ExitStack = field(default_factory=ExitStack)


class Loader:
    """Loads the graphs of a project, in a process that has entered it."""

    most_explored: int | None = None
    """A limit on the runs of one exploration of these graphs, in place of the usual one."""

    def __init__(self, project: Project, database: Database, budget: Budget | None = None) -> None:
        remember_agents()
        self.project = project
        self.database = database
        index = project.manifest.index
        self.indexed = indexed_store(index, partial(_embedder, project), budget) if index else None
        self.store = open_store(database, project.key, self.indexed)

    def card(self, graph_id: str) -> GraphCard:
        if self._scheme(graph_id) is None:
            return self.project.card(graph_id)
        loaded = self.load(graph_id)
        with loaded.resources:
            return loaded.card

    def load(self, graph_id: str, settings: Settings | None = None) -> Loaded:
        """Raises `LoadError` or `NotFoundError`. The caller closes the result's `resources`.

        A factory is called each time: with a run's `settings`, or with none to draw the graph.
        """
        if scheme := self._scheme(graph_id):
            loaded: Loaded = pkgutil.resolve_name(scheme)(self, graph_id, settings)
            return loaded
        project = self.project
        with _blaming(project, graph_id), ExitStack() as resources:
            found = _find(project, graph_id)
            if callable(found) and not isinstance(found, Pregel | StateGraph):
                found = call_factory(
                    found, graph_id, resources, self.store, settings, is_listed=not project.is_bare
                )
            if isinstance(found, StateGraph):
                found = found.compile()
            if not isinstance(found, Pregel):
                raise LoadError(
                    f"{project.target(graph_id)} gives {_kind(found)}, not a graph. It should be a"
                    " compiled graph, a StateGraph, an @entrypoint, or a function that returns one."
                )
            # A factory may have compiled `runtime.store` in, which is no store of the graph's own.
            if found.store is self.store or (self.indexed and found.store is None):
                found = copy.copy(found)
                found.store = self.indexed
            return Loaded(project.card(graph_id), found, resources.pop_all())

    def factory(self, graph_id: str) -> object:
        """The function that makes a graph which has loaded, if it has one."""
        found = None if self._scheme(graph_id) else _find(self.project, graph_id)
        return None if isinstance(found, Pregel | StateGraph) else found

    def _scheme(self, graph_id: str) -> str | None:
        scheme, colon, _ = graph_id.partition(":")
        return (
            SCHEMES.get(scheme) if colon and graph_id not in self.project.manifest.targets else None
        )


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
    if not place or not is_dotted_name(name):
        raise LoadError(
            f"{project.file}: graphs.{graph_id} is {target!r}, but should be like"
            " './agent.py:graph' or 'package.module:graph'."
        )
    module = _import(project, graph_id, place)
    count_as_own(module)
    name, *attributes = name.split(".")
    if not hasattr(module, name):
        graphs = [key for key, value in vars(module).items() if isinstance(value, Pregel)]
        others = graphs or [card.id for card in project.cards if project.is_bare]
        hint = suggestion(name, others) if others else ""
        raise LoadError(f"{place} defines nothing called {name!r}. {hint}".strip())
    found = getattr(module, name)
    for attribute in attributes:
        if inspect.getattr_static(found, attribute, None) is None and not hasattr(found, attribute):
            known = [each for each in dir(found) if not each.startswith("_")]
            hint = suggestion(attribute, known) if known else ""
            raise LoadError(f"In {place}, `{name}` has no attribute {attribute!r}. {hint}".strip())
        found, name = getattr(found, attribute), f"{name}.{attribute}"
    return found


def _embedder(project: Project, target: str) -> object:
    place, _, name = target.rpartition(":")
    if not (project.manifest.root / place).is_file():
        raise LoadError(f"{project.file}: store.index.embed names {place}, which does not exist.")
    return getattr(_import(project, "store.index.embed", place), name)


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
