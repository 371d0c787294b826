"""Starting and reopening the runs of a project, in a process that has entered it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from typing import Self

from graphstep.engine.debugger import Debugger
from graphstep.engine.resources import Resources
from graphstep.engine.run import Run
from graphstep.engine.settings import stored_settings
from graphstep.errors import InputError, LoadError, NotFoundError
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import RunModel, current_model, using_model
from graphstep.project.environment import enter
from graphstep.project.libraries import borrow_packages, fallback_notice
from graphstep.project.loader import Loaded, Loader
from graphstep.project.project import Project
from graphstep.project.register import registered
from graphstep.project.run_models import RunModels, follows_choice
from graphstep.project.settings import Settings, typed_input
from graphstep.storage.database import Database
from graphstep.storage.runs import Runs
from graphstep.views import Breakpoint, Json, RunCard


class Opener:
    """Each run gets a debugger of its own, since a factory makes a graph for each run.

    What a run holds open goes on the `resources` that its caller passes, and later closes.
    """

    def __init__(
        self, project: Project, db: str | Path, environment: Environment | None = None
    ) -> None:
        database = Database(db)
        project = registered(project, database)
        self._begin(Loader(project, database), RunModels(database, environment or Environment()))
        enter(project)
        borrow_packages(project)

    @classmethod
    def beside(cls, loader: Loader, models: RunModels) -> Self:
        """Make a further opener, in a process that has entered the loader's project already."""
        opener = cls.__new__(cls)
        opener._begin(loader, models)
        return opener

    def _begin(self, loader: Loader, models: RunModels) -> None:
        self.project = loader.project
        self.database = loader.database
        self.runs = Runs(self.database)
        self.loader = loader
        self.models = models
        self._debuggers: dict[Resources, Debugger] = {}
        self._given: dict[str, Settings] = {}
        """The settings of runs, with the secrets that the database lacks."""

    def card(self, run_id: str) -> RunCard:
        card = self.runs.card(run_id)
        if card.project != self.project.key:
            raise NotFoundError(f"The run {run_id} belongs to another project.")
        return card

    def graph_id_of(self, run_id: str) -> str:
        """The id by which the loader knows the graph of a run."""
        return self.card(run_id).graph

    def listed_name(self, graph_id: str, loaded: Loaded) -> str:
        """The name of the graph that new runs of it are listed under."""
        return graph_id

    def start(
        self,
        resources: ExitStack,
        graph_id: str,
        input: Json,
        context: Json = None,
        config: Json = None,
        breakpoints: Sequence[Breakpoint] = (),
        model: ModelChoice | None = None,
    ) -> Run:
        settings = Settings.given(config, context).for_run_of(graph_id)
        loaded, debugger = self._debugger(resources, graph_id, settings)
        context = settings.context_for(loaded.graph.context_schema)
        input = typed_input(loaded.graph, input)
        chosen = RunModel(model, self.models.environment)
        if model and follows_choice(loaded.graph):
            chosen.prepare()
        with using_model(chosen):
            run = debugger.start(input, settings.config, context, breakpoints=breakpoints)
        self.keep_secrets(run)
        self.models.store(run.id, chosen)
        return self._attach(resources, run, chosen)

    def reopen(self, resources: ExitStack, run_id: str) -> Run:
        graph_id = self.graph_id_of(run_id)
        stored = stored_settings(self.database, run_id)
        given = self._given.get(run_id, Settings())
        stored.replace(given.config, given.context)
        # `known` leaves out every secret, and a factory needs those that have been supplied.
        is_whole = not (stored.needed or stored.has_instances)
        settings = (
            Settings(stored.config, stored.context) if is_whole else Settings(*stored.known())
        )
        try:
            _, debugger = self._debugger(resources, graph_id, settings)
        except (LoadError, InputError):
            if not stored.needed:
                raise
            # The factory wants a secret. Until it has that, the run can only be looked at.
            _, debugger = self._debugger(resources, graph_id, None)
        model = self.models.stored(run_id)
        with using_model(model):
            run = debugger.open(run_id, config=given.config, context=given.context)
        return self._attach(resources, run, model)

    def take_over(self, resources: ExitStack, fork: Run) -> Run:
        """A fork on a debugger of its own, so that it outlives its source. It keeps its secrets."""
        if shared := self._debuggers.get(fork.reader.resources):
            shared.release(fork.id)
        self.keep_secrets(fork)
        source = current_model() or self.models.stored(self.card(fork.id).parent or fork.id)
        self.models.store(fork.id, source)
        return self.reopen(resources, fork.id)

    def keep_secrets(self, run: Run) -> None:
        """Remember a run's secrets for when it is next opened."""
        settings = run.reader.settings
        if settings.needed != stored_settings(self.database, run.id).needed:
            self._given[run.id] = Settings(settings.config, settings.context)

    def secrets(self) -> Json:
        """All that this process knows of its runs and the database does not."""
        settings = {run_id: astuple(given) for run_id, given in dict(self._given).items()}
        return {"settings": settings, "keys": dict(self.models.typed_keys)}

    def inherit(self, secrets: Json) -> None:
        """Take what `secrets` gave in the worker before this one."""
        self._given |= {run_id: Settings(*pair) for run_id, pair in secrets["settings"].items()}
        self.models.typed_keys |= secrets["keys"]

    def delete(self, run_id: str) -> None:
        self.runs.delete(run_id)
        self.models.forget(run_id)
        self._given.pop(run_id, None)

    def _attach(self, resources: ExitStack, run: Run, model: RunModel) -> Run:
        model.lacks_key = model.lacks_key and follows_choice(run.reader.resources.graph)
        self.models.attach(run, model)
        resources.callback(self.models.detach, run.id)
        return run

    def _debugger(
        self, resources: ExitStack, graph_id: str, settings: Settings | None
    ) -> tuple[Loaded, Debugger]:
        loaded = self.loader.load(graph_id, settings)
        resources.enter_context(loaded.resources)
        name = self.listed_name(graph_id, loaded)
        debugger = Debugger(loaded.graph, self.database, name=name, project=self.project.key)
        debugger.resources.notice = fallback_notice(self.project)
        self._debuggers[debugger.resources] = debugger
        resources.callback(self._debuggers.pop, debugger.resources)
        return loaded, resources.enter_context(debugger)
