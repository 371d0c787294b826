"""Loading graphs for a visitor. Every run, experiment and exploration gets its graph here."""

from __future__ import annotations

import copy
from collections.abc import Callable
from weakref import WeakSet

from langgraph.cache.memory import InMemoryCache

from graphstep.compat.graphs import AnyGraph
from graphstep.errors import InputError, NotFoundError
from graphstep.features.middleware.agents import agents_in
from graphstep.features.workshop.screening import check_settings
from graphstep.features.workshop.settings import Limits
from graphstep.models.providers.environment import Budget
from graphstep.project.loader import Loaded, Loader
from graphstep.project.project import Project
from graphstep.project.settings import Settings
from graphstep.storage.database import Database
from graphstep.views import GraphView

_SCHEMES = ("draft:", "stack:", "variant:")
# By name, so that none of their packages need be installed or imported.
_REACHING_OUT = frozenset(
    {"ShellToolMiddleware", "FilesystemFileSearchMiddleware", "ClaudeBashToolMiddleware"}
    | {"FilesystemClaudeTextEditorMiddleware", "FilesystemClaudeMemoryMiddleware"}
    | {"FilesystemBackend", "LocalShellBackend"}
)
_DEPTH = 3

_harmless: WeakSet[AnyGraph] = WeakSet()


class VisitorLoader(Loader):
    """`describe` gives a graph's forms and examples, which show what the teacher has set."""

    def __init__(
        self,
        project: Project,
        realm: Database,
        describe: Callable[[str], GraphView],
        limits: Limits,
        budget: Budget,
    ) -> None:
        super().__init__(project, realm, budget)
        self.most_explored = limits.explorer_runs
        self._describe = describe
        self._caches: dict[str, InMemoryCache[object]] = {}

    def is_listed(self, graph_id: str) -> bool:
        return any(card.id == graph_id for card in self.project.cards)

    def check(self, graph_id: str, settings: Settings) -> None:
        if settings.config or settings.context:
            check_settings(settings.config, settings.context, self._describe(graph_id))

    def load(self, graph_id: str, settings: Settings | None = None) -> Loaded:
        listed = self.is_listed(graph_id)
        # Otherwise any function of a one-file project could be called, as a factory.
        if not listed and not graph_id.startswith(_SCHEMES):
            raise NotFoundError(f"This workshop has no graph called {graph_id[:80]!r}.")
        if settings:
            self.check(graph_id, settings)
        loaded = super().load(graph_id, settings)
        with loaded.resources:
            graph = loaded.graph
            _require_harmless(graph)
            if listed and graph.cache is not None:  # One visitor's results are not another's.
                graph = copy.copy(graph)
                graph.cache = self._caches.setdefault(graph_id, InMemoryCache())
            return Loaded(loaded.card, graph, loaded.resources.pop_all())


def _require_harmless(graph: AnyGraph) -> None:
    if graph in _harmless:
        return
    parts: list[object] = [layer for agent in agents_in(graph) for layer in agent.layers]
    for _ in range(_DEPTH):  # A layer may hold a backend, and that another.
        for part in parts:
            if found := _REACHING_OUT.intersection(kind.__name__ for kind in type(part).__mro__):
                raise InputError(
                    f"This graph uses {min(found)}, which reaches the server's shell or files."
                    " In a workshop, only the teacher can open it."
                )
        parts = [inner for part in parts for inner in _held_by(part)]
    _harmless.add(graph)


def _held_by(part: object) -> list[object]:
    held = part if isinstance(part, dict) else getattr(part, "__dict__", {})
    return list(held.values())
