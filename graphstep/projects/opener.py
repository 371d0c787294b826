"""Starting and reopening the runs of a project, in a process that has entered it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from graphstep.engine.debugger import Debugger
from graphstep.engine.resources import Resources
from graphstep.engine.run import Run
from graphstep.engine.settings import stored_settings
from graphstep.errors import NotFoundError
from graphstep.projects.environment import enter
from graphstep.projects.loader import Loaded, Loader
from graphstep.projects.project import Project
from graphstep.projects.settings import Settings
from graphstep.storage.database import Database
from graphstep.storage.runs import Runs
from graphstep.views import Breakpoint, Json, RunCard


class Opener:
    """Each run gets a debugger of its own, since a factory makes a graph for each run.

    What a run holds open goes on the `resources` that its caller passes, and later closes.
    """

    def __init__(self, project: Project, db: Path) -> None:
        self.project = project
        self.database = Database(db)
        self.runs = Runs(self.database)
        self.loader = Loader(project, self.database)
        self._debuggers: dict[Resources, Debugger] = {}
        enter(project)

    def card(self, run_id: str) -> RunCard:
        card = self.runs.card(run_id)
        if card.project != self.project.key:
            raise NotFoundError(f"The run {run_id} belongs to another project.")
        return card

    def start(
        self,
        resources: ExitStack,
        graph_id: str,
        input: Json,
        context: Json = None,
        config: Json = None,
        breakpoints: Sequence[Breakpoint] = (),
    ) -> Run:
        settings = Settings.given(config, context)
        loaded, debugger = self._debugger(resources, graph_id, settings)
        context = settings.context_for(loaded.graph.context_schema)
        return debugger.start(input, settings.config, context, breakpoints=breakpoints)

    def reopen(self, resources: ExitStack, run_id: str) -> Run:
        graph_id = self.card(run_id).graph
        settings = Settings(*stored_settings(self.database, run_id).known())
        _, debugger = self._debugger(resources, graph_id, settings)
        return debugger.open(run_id)

    def take_over(self, resources: ExitStack, fork: Run) -> Run:
        """A fork on a debugger of its own, so that it outlives its source. It keeps its secrets."""
        if shared := self._debuggers.get(fork.driver.resources):
            shared.release(fork.id)
        held = fork.driver.settings
        _, debugger = self._debugger(resources, self.card(fork.id).graph, Settings(*held.known()))
        return debugger.open(fork.id, config=held.config, context=held.context)

    def _debugger(
        self, resources: ExitStack, graph_id: str, settings: Settings
    ) -> tuple[Loaded, Debugger]:
        loaded = self.loader.load(graph_id, settings)
        resources.enter_context(loaded.resources)
        debugger = Debugger(loaded.graph, self.database, name=graph_id, project=self.project.key)
        self._debuggers[debugger.resources] = debugger
        resources.callback(self._debuggers.pop, debugger.resources)
        return loaded, resources.enter_context(debugger)
