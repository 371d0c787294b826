"""The trace as a screen asks for it, and gets it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["run", "turn", "task", "agent", "model", "tool", "mark", "repeat"]
"""An `agent` is one invocation of any subgraph. A `mark` is where the user acted."""

Only: TypeAlias = Literal["", "errors", "loops", "slow", "costly"]


@dataclass(frozen=True)
class TraceQuery:
    """Which rows of a trace to show."""

    only: Only = ""
    tool: str = ""
    text: str = ""
    instance: str = ""
    """The id of the sub-agent that is followed."""
    opened: Mapping[str, bool] = field(default_factory=dict)
    """The rows that the user has unfolded or folded."""
    others_open: bool | None = None
    """Whether the other rows are unfolded. By default as many levels are as fit a page."""
    page: int | None = None
    """By default the page of the selected row, or else where the run has got to."""
    selected: str = ""
    """A row's id."""
    step: int | None = None
    """The `Step.id` whose row is selected, if `selected` names none."""

    @property
    def is_filtered(self) -> bool:
        return bool(self.only or self.tool or self.text.strip())


@dataclass(frozen=True)
class Instance:
    """One invocation of a sub-agent or subgraph."""

    id: str
    name: str
    task: str
    moments: tuple[int, ...]
    """The snapshots that something inside it led to."""
    has_ended: bool


@dataclass(frozen=True)
class Place:
    """Where in a run a row is."""

    at: int | None
    """The snapshot that shows it, or None for the present."""
    step: int | None = None
    model_call: int | None = None
    tool_call: str = ""
    frame: str | None = None
    """The invocation of a graph whose state it is about."""
    row: str = ""


@dataclass(frozen=True)
class TraceRow:
    """A line of the tree. A task that only made one call shares its line with that call."""

    id: str
    kind: Kind
    depth: int
    name: str
    node: str = ""
    """The node that it ran in, if the row is that node's too."""
    number: int = 0
    """The number of that node's step."""
    step: int | None = None
    detail: str = ""
    said: str = ""
    error: str = ""
    outcome: str = ""
    """A step's outcome, or else `running`, `paused` or `unfinished`."""
    tags: tuple[str, ...] = ()
    retries: tuple[str, ...] = ()
    times: int = 1
    """How often a `repeat` happened."""
    is_open: bool | None = None
    """None if nothing is inside it."""
    is_context: bool = False
    """It does not pass the filter, and is shown for what is inside it."""
    seconds: float = 0.0
    bar: tuple[float, float] = (0.0, 0.0)
    """Its start and its length, as shares of its turn or of the sub-agent that is followed."""
    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    unpriced: int = 0
    errors: int = 0
    loop: tuple[int, str] | None = None
    """How often one agent inside it made the same tool call, and that tool, if that was often."""
    instance: str = ""
    """The id by which to follow it, if it is a sub-agent."""


@dataclass(frozen=True)
class TracePage:
    rows: tuple[TraceRow, ...]
    page: int = 0
    pages: int = 1
    selected: str = ""
    tools: tuple[tuple[str, int], ...] = ()
    """Each tool that was called, and how often."""
    errors: int = 0
    matches: int = 0
    """How many rows pass the filter."""
    has_cost: bool = False
