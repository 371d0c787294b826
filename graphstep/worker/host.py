"""The worker's half of a `Workspace`: a method for each call that `api.py` declares."""

from __future__ import annotations

import pkgutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from graphstep import views
from graphstep.analysis.views import Printed
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.breakpoints import check_breakpoint
from graphstep.engine.known_names import KnownNames
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.run import Run
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.running import using_model
from graphstep.project.configurable import config_fields
from graphstep.project.graph_documents import document_of
from graphstep.project.opener import Opener
from graphstep.project.output import output_of
from graphstep.project.project import gallery
from graphstep.project.run_models import KEY_NAME
from graphstep.structure.describe import describe
from graphstep.structure.source import node_source
from graphstep.worker.api import Command, Inspection, Progress
from graphstep.worker.open_runs import MAX_IDLE, OpenRuns
from graphstep.worker.progress import progress
from graphstep.worker.services import Call
from graphstep.worker.wire import STOP_SECONDS

_KEPT_DRAWINGS = 128


class Host:
    def __init__(self, opener: Opener, most_idle: int = MAX_IDLE) -> None:
        self._opener = opener
        self.project = opener.project
        self.models = opener.models
        self.database = self._opener.database
        self.loader = self._opener.loader
        self._runs = OpenRuns(opener, most_idle)
        self._draw = lru_cache(_KEPT_DRAWINGS)(self._load_for_reading)
        self._ending: dict[str, Run] = {}
        self._services: dict[str, object] = {}
        self._building = threading.RLock()

    # For services

    def service(self, home: str) -> Any:
        """The one instance of the class that `module:Class` names."""
        with self._building:
            if home not in self._services:
                self._services[home] = pkgutil.resolve_name(home)(self)
            return self._services[home]

    def compiled(self, graph_id: str) -> AnyGraph:
        """A graph to read and not to run: what its factory opened is closed again."""
        return self._draw(graph_id)[0]

    @contextmanager
    def using(self, run_id: str) -> Iterator[Run]:
        """A run, which stays open meanwhile. Move it by `command`, so that pages follow."""
        with self._runs.using(run_id) as live, using_model(live.model):
            yield live.run

    def adopt(self, fork: Run) -> views.RunView:
        """Make a new fork a live run. The `Run` that is passed is of no use afterwards."""
        return self.run(self._runs.add(lambda held: self._opener.take_over(held, fork)))

    def where_to_load(self, run_id: str) -> dict[str, views.Json]:
        """The arguments by which an exported test finds the graph of a run."""
        where: dict[str, views.Json] = {"graph": self._opener.graph_id_of(run_id)}
        if self.project != gallery():
            where["project"] = str(self.project.file)
        if document := document_of(self.database, where["graph"]):
            where["document"] = document
        return where

    def answer(self, call: Call) -> object:
        """Carry out any declared call."""
        if not call.service and hasattr(Inspection, call.method):
            with self._runs.using(call.arguments["run_id"]) as live:
                question = {name: each for name, each in call.arguments.items() if name != "run_id"}
                return getattr(live.inspector, call.method)(**question)
        server = self.service(call.service) if call.service else self
        return getattr(server, call.method)(**call.arguments)

    # The declared calls, which services may make too

    def graph(self, graph_id: str) -> views.GraphView:
        return self._draw(graph_id)[1]

    def check_libraries(self) -> None:
        """Do nothing: a host is built only once the libraries have passed their check."""

    def source(self, graph_id: str, node: str) -> views.Source | None:
        return node_source(self.compiled(graph_id), node)

    def _load_for_reading(self, graph_id: str) -> tuple[AnyGraph, views.GraphView]:
        loaded = self.loader.load(graph_id)
        with loaded.resources:
            view = describe(loaded.graph, loaded.card)
            fields = config_fields(loaded.graph, self.loader.factory(graph_id), view.context_fields)
            view = replace(view, config_fields=fields, notice=self.project.notice)
            return loaded.graph, replace(view, can_run=not isinstance(loaded.graph, RecordedGraph))

    def start(
        self,
        graph_id: str,
        input: views.Json,
        context: views.Json = None,
        config: views.Json = None,
        breakpoints: Sequence[views.Breakpoint] = (),
        model: ModelChoice | None = None,
    ) -> views.RunView:
        given = (graph_id, input, context, config, breakpoints, model)
        return self.run(self._runs.add(lambda held: self._opener.start(held, *given)))

    def command(self, run_id: str, command: Command, wait: float = 0.0) -> views.RunView:
        with self._runs.using(run_id) as live:
            return live.submit(command, wait)

    def pause(self, run_id: str) -> views.RunView:
        with self._runs.using(run_id) as live:
            live.pause()
            return live.view()

    def stop(self, run_id: str) -> views.RunView:
        with self._runs.using(run_id) as live:
            live.stop()
            self._ending[run_id] = live.run
            return live.view()

    def ended(self, run_id: str) -> bool:
        run = self._ending.pop(run_id, None)
        return run is None or run.wait_ended(STOP_SECONDS)

    def run(self, run_id: str, after: int | None = None, wait: float = 0.0) -> views.RunView:
        with self._runs.using(run_id) as live:
            return live.view(after, wait)

    def set_breakpoints(self, run_id: str, points: Sequence[views.Breakpoint]) -> views.RunView:
        with self._runs.using(run_id) as live:
            live.run.breakpoints = points
            return live.view()

    def check_breakpoint(self, point: views.Breakpoint, graph_id: str | None = None) -> None:
        if graph_id is None:
            check_breakpoint(point)
        else:
            KnownNames(self.compiled(graph_id)).check(point)

    def supply_secrets(self, run_id: str, secrets: Mapping[str, str]) -> views.RunView:
        with self._runs.using(run_id) as live:
            if KEY_NAME in secrets:
                self.models.supply_key(live.run, secrets[KEY_NAME])
            was_waiting = bool(live.run.view().secrets_needed)
            live.supply_secrets({name: secrets[name] for name in secrets.keys() - {KEY_NAME}})
            self._opener.keep_secrets(live.run)
        if was_waiting:
            self._runs.release(run_id)  # so that its factory is called again, with them
        return self.run(run_id)

    def progress(self, run_id: str) -> tuple[Progress, ...]:
        with self._runs.using(run_id) as live:
            return progress(live.run)

    def output(self, run_id: str, steps: Sequence[int]) -> dict[int, tuple[Printed, ...]]:
        with self._runs.using(run_id) as live:
            return output_of(live.run, steps)

    def runs(self) -> tuple[views.RunCard, ...]:
        busy = {run_id for run_id, live in self._runs.by_id().items() if not live.is_idle}
        return tuple(
            replace(card, status="running")
            if card.id in busy and card.status != "stopped"
            else card
            for card in self._opener.runs.cards(self.project.key)
        )

    def rename(self, run_id: str, title: str) -> None:
        self._opener.card(run_id)
        self._opener.runs.rename(run_id, title)
        if live := self._runs.by_id().get(run_id):
            live.run.touch()

    def delete(self, run_id: str) -> None:
        self._opener.card(run_id)
        if live := self._runs.by_id().get(run_id):
            live.stop()
            self._ending[run_id] = live.run
        self._opener.delete(run_id)
        self._runs.release(run_id)

    def is_busy(self) -> bool:
        """Whether a run is moving, or a service says by an `is_busy` that it has work in hand."""
        services = list(self._services.values())
        return any(getattr(service, "is_busy", False) for service in services) or not all(
            live.is_idle for live in self._runs.by_id().values()
        )

    def secrets(self) -> views.Json:
        return self._opener.secrets()

    def pause_all(self) -> None:
        for live in self._runs.by_id().values():
            live.pause()

    def close(self) -> None:
        for run_id in self._runs.by_id():
            self._runs.release(run_id)
        self._opener.database.close()
