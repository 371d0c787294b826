"""What one browser tab has open on the Experiments page."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from components.experiments import unrun_tables
from components.experiments.setup import Setup, experiments_of
from components.graph_picker import project_of, side_of
from components.runs.stored import stored_run
from components.screen.state import Screen
from graphstep.errors import GraphstepError, InputError, LoadError, NotFoundError
from graphstep.features.builder.api import Drafts
from graphstep.features.experiments.added_rows import MODEL_ALONE, call_row, run_row
from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.presets import presets
from graphstep.features.experiments.views import (
    Design,
    Estimate,
    Experiment,
    Query,
    Report,
    Variant,
)
from graphstep.features.middleware.stacks.api import Stacks
from graphstep.project.project import Project, gallery
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import app_projects, workspace


@dataclass
class Shown:
    """The experiment in view."""

    project: Project
    report: Report
    query: Query = field(default_factory=Query)
    tab: str = "summary"
    toggled: set[tuple[int, str]] = field(default_factory=set)
    """The subgraphs that the user has folded or unfolded, each with its variant."""

    @property
    def id(self) -> str:
        return self.report.experiment.id

    @property
    def service(self) -> Experiments:
        return experiments_of(self.project)

    def folded(self, variant: int) -> frozenset[str]:
        """Side by side there is less room, so subgraphs begin folded."""
        summaries = self.report.summaries
        holders = {node.parent for node in summaries[variant].topology.nodes if node.parent}
        at_first = len(summaries) > 1
        return frozenset(name for name in holders if ((variant, name) in self.toggled) != at_first)

    def look(self, query: Query | None = None) -> None:
        query = query or self.query
        self.report, self.query = self.service.report(self.id, query), query


@dataclass(frozen=True)
class Pending:
    """Runs that may cost money, and wait for a yes."""

    estimate: Estimate
    go: Callable[[], None]


class ExperimentsScreen(Screen):
    def __init__(self) -> None:
        super().__init__()
        self.shown: Shown | None = None
        self.pending: Pending | None = None
        self.stacks: tuple[str, ...] = ()
        """The titles of those saved on the Middleware page."""
        self.drafts: Mapping[str, str] = {}
        """The title of each draft in the builder, by its key."""
        self.setup = _first_setup()
        self._first = self.setup, self.setup.table
        self._is_new = True

    @property
    def address(self) -> dict[str, str]:
        shown = self.shown
        return {"experiment": shown.id, "project": side_of(shown.project)} if shown else {}

    def follow(self, query: Mapping[str, str]) -> None:
        self.stacks = workspace(gallery()).service(Stacks).saved()
        self.drafts = workspace(gallery()).service(Drafts).saved()
        if self._is_new and "add" not in query:
            self.setup = next(unrun_tables.forms(app_projects()), self.setup)
        self._is_new = False
        with suppress(GraphstepError):  # it is reported if the user starts that graph
            self.setup.follow_code()
        if "add" in query:
            self.shown = None
            self.add_row(query["add"], query.get("call", ""))
        elif "graph" in query:
            self.setup = Setup(project_of(query), Design((Variant(query["graph"]),)))
            self.shown = None
        elif "experiment" not in query:
            self.shown = None
        elif query["experiment"] != (self.shown and self.shown.id):
            self.open(project_of(query), query["experiment"])
        else:
            self.refresh()

    def refresh(self) -> None:
        try:
            if self.shown:
                self.shown.look()
        except NotFoundError:
            self.shown = None
            raise

    def show(self, project: Project, experiment_id: str) -> Experiment:
        self.shown = Shown(project, experiments_of(project).report(experiment_id, Query()))
        return self.shown.report.experiment

    def open(self, project: Project, experiment_id: str) -> None:
        """Show a stored experiment, with the form filled in to run it again."""
        design = self.show(project, experiment_id).design
        with suppress(LoadError, NotFoundError):  # its results outlast its graphs
            self.setup = Setup(project, design, experiments_of(project).table(experiment_id))

    def add_row(self, run_id: str, call: str) -> None:
        """Add a run's input, or a call's request, to the form, or else to a form for its graph."""
        stored = stored_run(run_id)
        source, origin = workspace(stored.project), f"the input of “{stored.card.title}”"
        given = source.service(Travel).input_of(run_id)
        row_for = partial(run_row, given.input, stored.card.graph)
        if call:
            found = source.model_call(run_id, number=int(call[:9])) if call.isdecimal() else None
            if found is None:
                raise NotFoundError("That run has no such model call.")
            row_for, origin = partial(call_row, found), f"call {call} of “{stored.card.title}”"
        forms = self._forms_for(
            stored.project, Variant(stored.card.graph, given.context, given.config)
        )
        for setup in chain(forms, _model_alone() if call else ()):
            if row := row_for(setup.entries[0].graph):
                unrun_tables.add_row(setup, row, origin)
                self.setup = setup
                return
        raise InputError("Pick a graph that takes that run's input as A, and add the row again.")

    def _forms_for(self, project: Project, variant: Variant) -> Iterator[Setup]:
        """The form in use, unless that is only the sample that the page began with."""
        is_ours = project in app_projects()
        is_sample = self.setup.table and self._first == (self.setup, self.setup.table)
        is_unused = self.setup is self._first[0] and not self.setup.table
        if not (is_sample or is_unused):
            yield self.setup
        if is_ours:
            yield from unrun_tables.forms([project], variant.graph)
            yield Setup(project, Design((variant,)))
        else:
            yield from unrun_tables.forms(app_projects())
        if is_unused or not is_ours:
            yield self.setup

    @property
    def has_sample_graphs(self) -> bool:
        """Whether the form has the graphs that the page began with, which nobody chose."""
        setup, table = self._first
        return bool(table) and self.setup is setup and (*setup.variants(),) == setup.base.variants

    def leave_sample(self, variant: Variant) -> None:
        """Begin a form for that graph alone. A table that the user gave comes along."""
        before, self.setup = self.setup, Setup(self.setup.project, Design((variant,)))
        if before.file and before.table is not self._first[1]:
            self.setup.use_file(*before.file)

    def use_preset(self, name: str) -> None:
        self.setup = _preset_setup(name)

    def stored(self) -> list[tuple[str, Experiment]]:
        found = [
            (side_of(project), experiment)
            for project in app_projects()
            for experiment in experiments_of(project).experiments()
        ]
        return sorted(found, key=lambda each: -each[1].created)


def _model_alone() -> Iterator[Setup]:
    graph = workspace(gallery()).service(Drafts).graph(MODEL_ALONE)
    yield from unrun_tables.forms([gallery()], graph.card.id)
    yield Setup(gallery(), Design((Variant(graph.card.id),)))


def _preset_setup(name: str) -> Setup:
    preset = presets()[name]
    setup = Setup(gallery(), preset.design)
    setup.use_file(preset.table.name, preset.table.read_bytes())
    return setup


def _first_setup() -> Setup:
    """The user's first graph, or else a preset."""
    project = app_projects()[0]
    if project != gallery() and project.cards:
        with suppress(GraphstepError):
            return Setup(project, Design((Variant(project.cards[0].id),)))
    return _preset_setup(next(iter(presets())))
