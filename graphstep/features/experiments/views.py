"""Experiments as plain, frozen data."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from graphstep.errors import InputError
from graphstep.views import Json, Status, Topology

MAX_ROWS = 10_000
MAX_RUNS = 100_000
LETTERS = "ABC"
"""One for each variant."""
RANGES = {
    "repeat": (1, 1000),
    "at_once": (1, 64),
    "max_nodes": (1, 1_000_000),
    "max_model_calls": (1, 100_000),
    "max_seconds": (1, 86_400),
}
_VERSION = re.compile(r"^(draft|stack):(.+)-([0-9a-f]{4})[0-9a-f]{8}$")
"""The id of a draft or a stack: its kind, its title, and which version it is."""

STATUS = "(status)"
PATH = "(path)"
RAN = "ran "
"""This prefix and the name of a node or tool make a field that says whether that ran."""

OFFLINE_CAUTION = (
    "The offline model answered. It follows fixed rules, so these figures say nothing about"
    " real models."
)

State: TypeAlias = Literal["running", "finished", "cancelled", "cut off", "halted"]
Show: TypeAlias = Literal["all", "wrong", "unstable", "differing", "unfinished"]


@dataclass(frozen=True)
class Table:
    """A cell is text as it was typed, a value of JSON or a workbook, or None if blank."""

    name: str
    columns: list[str]
    rows: list[list[Json]]
    lines: list[int]
    """Where each row is in its file."""
    separator: str = ""
    decimal: str = ""
    """The decimal mark, if the user has named it."""
    notes: tuple[str, ...] = ()
    """What of the file was passed over."""
    is_json: bool = False
    """Then a text was meant as text, and is not read as JSON again."""


@dataclass(frozen=True)
class Variant:
    graph: str
    context: Json = None
    config: Json = None


@dataclass(frozen=True)
class UnrunTable:
    """A table that rows were added to from runs. No file has it, so it is kept until it is run."""

    key: str
    variant: Variant
    table: Table


@dataclass(frozen=True)
class Design:
    """What to run over a table. The `max_` limits are for each run."""

    variants: tuple[Variant, ...]
    repeat: int = 1
    at_once: int = 4
    max_nodes: int = 1000
    max_model_calls: int = 50
    max_seconds: int = 120
    title: str = ""
    field: str = ""
    """What its report counts by at first."""
    expected: str = ""

    def runs(self, rows: int) -> int:
        """How many runs it makes of so many rows. Raises `InputError` past any limit."""
        if not 0 < len(self.variants) <= len(LETTERS):
            raise InputError(f"An experiment has 1 to {len(LETTERS)} variants.")
        for name, (least, most) in RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise InputError(f"`{name}` should be from {least} to {most:,}.")
        runs = rows * self.repeat * len(self.variants)
        if runs > MAX_RUNS:
            raise InputError(
                f"That would be {runs:,} runs, and the limit is {MAX_RUNS:,}."
                " Use fewer rows or repeats."
            )
        return runs

    def place(self, index: int) -> tuple[int, int, int]:
        """A run's row, repeat and variant. Variants take turns, to meet the same conditions."""
        turn, variant = divmod(index, len(self.variants))
        return *divmod(turn, self.repeat), variant

    @property
    def labels(self) -> list[str]:
        """Each variant's graph, and its settings."""
        labels = []
        for variant in self.variants:
            configurable = (variant.config or {}).get("configurable") or {}
            settings = {**configurable, **(variant.context or {})}
            words = [f"{name} {as_text(value)[:40]}" for name, value in settings.items()]
            name = _VERSION.sub(r"\2 (\1 \3)", variant.graph)
            labels.append(" · ".join([name, *words]))
        return labels


@dataclass(frozen=True)
class Estimate:
    """What to know before it runs."""

    runs: int
    models: tuple[str, ...]
    """The models that can be seen to be called and may cost money."""
    text: str


@dataclass(frozen=True)
class Experiment:
    id: str
    design: Design
    """The design, without its secrets."""
    table: str
    rows: int
    created: float
    state: State = "running"
    done: int = 0
    seconds: float = 0.0
    problem: str = ""
    """Why the experiment could not go on."""
    has_secrets: bool = False
    failed: int = 0
    """How many of the runs that are done raised or timed out."""
    put_off: tuple[int, ...] = ()
    """The runs that had no model to answer them. They are not counted, and are made last."""

    @property
    def runs(self) -> int:
        return self.design.runs(self.rows)


@dataclass(frozen=True)
class Query:
    """What a report is to count, and which rows it lists."""

    field: str = ""
    expected: str | None = None
    """A column. None leaves the choice to the report, and a blank means no column."""
    show: Show = "all"
    having: tuple[str, str] | None = None
    """A field and a value: only the rows with a run that gave that value are shown."""
    page: int = 0


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @property
    def percent(self) -> str:
        """Rounded, but never to 0 or 100 unless it is just that."""
        if self.part in (0, self.whole):
            return "100%" if self.part else "0%"
        return f"{min(99, max(1, round(100 * self.part / self.whole)))}%"


@dataclass(frozen=True)
class Summary:
    """How one variant did."""

    label: str
    runs: int
    made: int
    """The number of runs whose input was taken. The means are over these."""
    statuses: Mapping[str, int]
    agreement: Share
    """Of the runs that have an expected value, those that gave it."""
    stability: Share
    """Of the rows that have run more than once, those whose runs all gave one value."""
    model_calls: float
    """A mean, as are the tokens and `seconds`."""
    input_tokens: float
    output_tokens: float
    seconds: float
    slowest: float
    topology: Topology
    nodes: Mapping[str, int]
    """How many runs passed through each."""
    edges: Mapping[tuple[str, str], int]
    paths: tuple[tuple[str, int], ...]
    """The commonest."""

    @property
    def tokens(self) -> float:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Count:
    value: str
    runs: tuple[int, ...]
    """The number of runs, by variant."""


@dataclass(frozen=True)
class Result:
    """One run, as a row shows it."""

    index: int
    repeat: int
    status: Status
    value: str
    agrees: bool | None
    error: str
    has_run: bool
    """False if the input was refused, so that there is nothing to open."""


@dataclass(frozen=True)
class Row:
    line: int
    input: str
    expected: str
    results: tuple[tuple[Result, ...], ...]
    """The row's results, by variant."""


@dataclass(frozen=True)
class Report:
    experiment: Experiment
    field: str
    fields: tuple[str, ...]
    expected: str
    columns: tuple[str, ...]
    summaries: tuple[Summary, ...]
    counts: tuple[Count, ...]
    other_values: int
    """How many rarer values `counts` leaves out."""
    mistakes: tuple[tuple[str, Count], ...]
    """What was expected, and what came instead."""
    shown: Mapping[Show, int]
    """How many rows each choice would list."""
    rows: tuple[Row, ...]
    page: int
    pages: int
    models: tuple[str, ...]
    """The models that answered, other than the offline one."""
    offline: bool
    """The offline model answered."""
    still_busy: int = 0
    """Stopped runs whose node has not returned."""


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
