"""A `Host` for the runs of an `OutsideProject`, each of which names the graph that made it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace

from graphstep.engine.recorded import RECORDED
from graphstep.errors import InputError
from graphstep.project.loader import Loaded, Loader
from graphstep.project.opener import Opener
from graphstep.project.run_models import RunModels
from graphstep.project.settings import Settings
from graphstep.storage.database import Database
from graphstep.storage.kept_graphs import kept_graph_id
from graphstep.views import RunView
from graphstep.worker.host import Host
from graphstep.worker.programs.api import OutsideProject
from graphstep.worker.programs.origins import origin_of
from graphstep.worker.services import Call

FindGraph = Callable[[str, Settings | None], Loaded | None]

_ONLY_SHOWS = "Its program is not running, so this run is read-only."


class OutsideLoader(Loader):
    """Gives the graph that `find` has for the id of a kept shape, and else the shape alone."""

    def __init__(self, key: str, database: Database, find: FindGraph) -> None:
        super().__init__(OutsideProject.of(key), database)
        self._find = find

    def load(self, graph_id: str, settings: Settings | None = None) -> Loaded:
        shape = super().load(graph_id, settings)
        if not graph_id.startswith(f"{RECORDED}:"):
            return shape
        if found := self._find(graph_id, settings):
            return replace(found, card=replace(shape.card, summary=""))
        return replace(shape, card=replace(shape.card, summary=_ONLY_SHOWS))


class OutsideOpener(Opener):
    def graph_id_of(self, run_id: str) -> str:
        return kept_graph_id(self.database, self.card(run_id).id)

    def listed_name(self, graph_id: str, loaded: Loaded) -> str:
        return loaded.card.title


class OutsideHost(Host):
    """The views that it gives of a run name the graph by its id here, and not by its name.

    Stop abandons a busy node, since the process is not this host's to restart.
    """

    def answer(self, call: Call) -> object:
        try:
            result = super().answer(call)
        finally:
            self._ending.clear()
        return self._with_graph_id(result) if isinstance(result, RunView) else result

    def run(self, run_id: str, after: int | None = None, wait: float = 0.0) -> RunView:
        return self._with_graph_id(super().run(run_id, after, wait))

    def where_to_load(self, run_id: str) -> dict[str, str]:
        graph_id = self._opener.graph_id_of(run_id)
        origin = origin_of(self.database, self.project.key, graph_id)
        if origin is None:
            raise InputError(
                "A test has to load this graph by name, and it has none: it is not a variable of"
                " a module that can be imported. Download the run, and give it with the graph to"
                " `graphstep.testing.replay(graph, file)`."
            )
        return {"graph": origin.name, "project": origin.file}

    def _with_graph_id(self, view: RunView) -> RunView:
        return replace(view, card=replace(view.card, graph=self._opener.graph_id_of(view.card.id)))


class Archive:
    """The service by which any worker serves the runs of programs that have ended."""

    def __init__(self, worker: Host) -> None:
        self._worker = worker
        self._hosts: dict[tuple[str, str], Host] = {}
        self._stands_for: dict[tuple[str, str], tuple[str, ...]] = {}
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return any(host.is_busy() for host in list(self._hosts.values()))

    def visit(self, project: str, call: Call, name: str, graph_ids: tuple[str, ...]) -> object:
        """Answer a call about a project's runs.

        With a `name`, the graph of that name in the worker's own project stands for `graph_ids`.
        """
        worker, key = self._worker, (project, name)
        self._stands_for[key] = graph_ids

        def find(wanted: str, settings: Settings | None) -> Loaded | None:
            return worker.loader.load(name, settings) if wanted in self._stands_for[key] else None

        with self._lock:
            if key not in self._hosts:
                loader = OutsideLoader(project, worker.database, find)
                models = RunModels(worker.database, worker.models.environment)
                self._hosts[key] = OutsideHost(OutsideOpener.beside(loader, models))
        return self._hosts[key].answer(call)
