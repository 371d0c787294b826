"""The form of an experiment: its variants, its table and its numbers."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from components.visitor import check_upload
from components.workbench.forms import Form
from graphstep import views
from graphstep.errors import InputError
from graphstep.features.experiments.added_rows import with_row
from graphstep.features.experiments.api import Experiments
from graphstep.features.experiments.cells import (
    AmbiguousNumberError,
    cases_for,
    field_names,
    match_columns,
)
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import LETTERS, RANGES, Design, Table, Variant
from graphstep.project.project import Project
from graphstep.worker.workspaces import workspace

NUMBER_LABELS = {
    "repeat": "Times each",
    "at_once": "At once",
    "max_nodes": "Nodes",
    "max_model_calls": "Model calls",
    "max_seconds": "Seconds",
}


def experiments_of(project: Project) -> Experiments:
    return workspace(project).service(Experiments)


class Entry:
    """One variant being typed."""

    def __init__(self, project: Project, variant: Variant, letter: str) -> None:
        self.letter = letter
        self.graph = workspace(project).graph(variant.graph)
        self.context = Form(f"context-{letter}", self.graph.context_fields)
        self.config = Form(f"config-{letter}")
        self.context.fill(variant.context)
        self.config.fill(variant.config)

    def variant(self) -> Variant:
        return Variant(self.graph.card.id, self.context.value() or None, self.config.value())


@dataclass(frozen=True)
class Fit:
    """How the table suits the graphs."""

    inputs: frozenset[int] = frozenset()
    """The columns that some graph takes."""
    problems: tuple[str, ...] = ()
    """The problems of single rows, which will count as failed."""
    error: InputError | None = None

    @property
    def asks_decimal(self) -> bool:
        return isinstance(self.error, AmbiguousNumberError)


class Setup:
    def __init__(self, project: Project, design: Design, table: Table | None = None) -> None:
        self.project = project
        self.base = design
        self.numbers = {name: str(getattr(design, name)) for name in RANGES}
        self.table = table
        self.fit = Fit()
        self.revision = time.time_ns()
        """Changes when what was typed is replaced."""
        self.added = ""
        """Says what the table's last row was taken from, if from a run."""
        self.unrun_key = ""
        """Names the table in the database, from its first added row until it is run."""
        self.file: tuple[str, bytes] | None = None
        self.set_variants(list(design.variants))

    def set_variants(self, variants: list[Variant], project: Project | None = None) -> None:
        project = project or self.project
        self.entries = [Entry(project, *each) for each in zip(variants, LETTERS, strict=False)]
        self.project = project
        self._refit()

    def follow_code(self) -> None:
        """A saved file may have changed a graph's fields."""
        graphs = workspace(self.project)
        if any(graphs.graph(entry.graph.card.id) != entry.graph for entry in self.entries):
            self.set_variants(self.variants())

    def variants(self) -> list[Variant]:
        return [entry.variant() for entry in self.entries]

    def use_file(self, name: str, content: bytes) -> None:
        check_upload(len(content))
        self.clear_table()
        self.file = name, content
        self._refit()

    def clear_table(self) -> None:
        self.file, self.table, self.added, self.unrun_key, self.fit = None, None, "", "", Fit()

    def add_row(self, row: Mapping[str, views.Json], origin: str) -> None:
        self.table, self.file = with_row(self.table, row, self.entries[0].graph), None
        self.added = f"Line {self.table.lines[-1]} is {origin}."
        self._refit()

    def use_decimal(self, mark: str) -> None:
        self.table = self.table and replace(self.table, decimal=mark)
        self._refit()

    def take(self, typed: Mapping[str, str]) -> None:
        self.numbers = {name: typed.get(name, text) for name, text in self.numbers.items()}
        for entry in self.entries:
            entry.context.take(typed)
            entry.config.take(typed)

    def design(self) -> Design:
        """The design as typed, or an `InputError`. A preset's title lasts as its variants do."""
        variants = tuple(self.variants())
        for entry in self.entries:
            if entry.context.errors or entry.config.errors:
                raise InputError(f"Mend the settings of {entry.letter} first.")
        numbers = {name: _whole(name, text) for name, text in self.numbers.items()}
        base = self.base if variants == self.base.variants else Design(variants)
        if not (self.table and base.expected in self.table.columns):
            base = replace(base, expected="")
        return replace(base, **numbers)  # type: ignore[arg-type]

    @property
    def field_names(self) -> list[str]:
        return field_names(entry.graph for entry in self.entries)

    @property
    def runs(self) -> int | None:
        repeat = self.numbers["repeat"].strip()
        if not self.table or not repeat.isdecimal() or len(repeat) > 9:
            return None
        return len(self.table.rows) * int(repeat) * len(self.entries)

    def _refit(self) -> None:
        graphs = [entry.graph for entry in self.entries]
        try:
            # Where the header is depends on the graphs' fields.
            if self.file and not self.table:
                self.table = read_table(*self.file, self.field_names)
            self.fit = _fit(self.table, graphs) if self.table else Fit()
        except InputError as error:
            self.fit = Fit(_inputs(self.table, graphs), error=error)


def _inputs(table: Table | None, graphs: list[views.GraphView]) -> frozenset[int]:
    places: set[int] = set()
    for graph in graphs:
        with suppress(InputError):  # It takes none of them.
            places.update(match_columns(table, graph) if table else ())
    return frozenset(places)


def _fit(table: Table, graphs: list[views.GraphView]) -> Fit:
    problems = (case.problem for graph in graphs for case in cases_for(table, graph))
    return Fit(_inputs(table, graphs), tuple(dict.fromkeys(filter(None, problems))))


def _whole(name: str, text: str) -> int:
    least, most = RANGES[name]
    with suppress(ValueError):
        if least <= (number := int(text)) <= most:
            return number
    raise InputError(f"{NUMBER_LABELS[name]} should be a whole number from {least} to {most:,}.")
