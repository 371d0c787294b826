"""What a screen may ask about experiments."""

from __future__ import annotations

from typing import Literal, Protocol

from graphstep.features.experiments.views import (
    Design,
    Estimate,
    Experiment,
    Query,
    Report,
    Table,
    UnrunTable,
)
from graphstep.models.providers.choice import ModelChoice
from graphstep.views import RunCard
from graphstep.worker.services import call, served_by


def shelf_of(experiment_id: str) -> str:
    """The project that an experiment's runs are listed under, so that no list shows them."""
    return f"experiment:{experiment_id}"


def is_shelf(project: str) -> bool:
    return project.startswith(shelf_of(""))


@served_by("graphstep.features.experiments.service:ExperimentService")
class Experiments(Protocol):
    @call(repeatable=True, who="guest")
    def estimate(self, design: Design, rows: int, model: ModelChoice | None = None) -> Estimate:
        """The number of runs, and whether they may cost money. Nothing runs."""

    @call(who="guest", starts_work=True)
    def start(self, design: Design, table: Table, model: ModelChoice | None = None) -> Experiment:
        """Store an experiment and return at once, while it runs."""

    @call(who="guest")
    def cancel(self, experiment_id: str) -> None:
        """Runs that are under way are dropped. Those that have ended stay."""

    @call(who="guest", starts_work=True)
    def resume(
        self, experiment_id: str, model: ModelChoice | None = None, *, failed: bool = False
    ) -> None:
        """Make the runs that are still missing, and with `failed` those that failed, again.

        It keeps the model that it began with. `model` may bring that a new key or time-out, and
        takes its place if it has answered no run that still counts.
        """

    @call(repeatable=True, who="guest")
    def estimate_rest(
        self, experiment_id: str, model: ModelChoice | None = None, *, failed: bool = False
    ) -> Estimate:
        """What `resume` would do."""

    @call(repeatable=True, who="guest")
    def experiments(self) -> tuple[Experiment, ...]:
        """The project's, newest first."""

    @call(repeatable=True, who="guest")
    def table(self, experiment_id: str) -> Table: ...

    @call(who="guest")
    def keep_unrun(self, unrun: UnrunTable) -> None:
        """Store a table under its key, unless it holds a secret that a run would not store."""

    @call(repeatable=True, who="guest")
    def unrun(self) -> tuple[UnrunTable, ...]:
        """The project's, the one that was last added to first."""

    @call(who="guest")
    def forget_unrun(self, key: str) -> None: ...

    @call(repeatable=True, who="guest")
    def report(self, experiment_id: str, query: Query) -> Report: ...

    @call(who="guest")
    def count_by(self, experiment_id: str, field: str) -> Query:
        """Choose the field. Reports and downloads whose query names none then count by it."""

    @call(who="guest")
    def expect(self, experiment_id: str, column: str) -> Query:
        """Choose the expected column likewise, and with it the field that it is about."""

    @call(who="guest")
    def open_run(self, experiment_id: str, index: int) -> RunCard:
        """Make a counted run one of the project's own, which the debugger can open."""

    @call(repeatable=True, who="guest")
    def download(self, experiment_id: str, kind: Literal["csv", "jsonl"], query: Query) -> bytes:
        """Every run, judged by the query's field and expected column."""

    @call(who="guest")
    def delete(self, experiment_id: str) -> None:
        """Delete an experiment with its runs, except those that were opened."""
