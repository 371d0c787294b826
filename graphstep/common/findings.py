"""What a check reports, the edits that fix it, and the scenario that shows it. Plain data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from graphstep.views import Json

HOOKS = (
    "before_agent",
    "before_model",
    "wrap_model_call",
    "after_model",
    "wrap_tool_call",
    "after_agent",
)
"""The hooks of a middleware, as a run meets them."""


@dataclass(frozen=True)
class Move:
    """Put a layer just before another. Layers go by their `AgentMiddleware.name`."""

    layer: str
    before: str


@dataclass(frozen=True)
class MoveAfter:
    """Put a layer just after another."""

    layer: str
    after: str


@dataclass(frozen=True)
class Reorder:
    order: tuple[str, ...]


@dataclass(frozen=True)
class Configure:
    """Change one argument of a layer's constructor."""

    layer: str
    setting: str
    value: Json


@dataclass(frozen=True)
class Retarget:
    """Make an approval layer ask about another tool, or about none, in place of `tool`."""

    layer: str
    tool: str
    to: str | None


@dataclass(frozen=True)
class Add:
    """Put a new layer first. `kind` is a class of `langchain.agents.middleware`."""

    kind: str
    settings: Mapping[str, Json] = field(default_factory=dict)


Edit: TypeAlias = Move | MoveAfter | Reorder | Configure | Retarget | Add


@dataclass(frozen=True)
class Fix:
    title: str
    """Every one of the edits, in words."""
    edits: tuple[Edit, ...]
    caveat: str = ""
    """What else follows from them that the user should know, in whole sentences."""

    @property
    def text(self) -> str:
        return f"{self.title}. {self.caveat}".strip()


@dataclass(frozen=True)
class Trouble:
    """A simulated fault. Each call fails `times` times and then works; with None, never."""

    kind: Literal["timeout", "outage", "endless"]
    """`endless` makes the offline model call a tool wherever it would have answered."""
    tool: str | None = None
    """The tool that suffers it, or None for the agent's own model."""
    times: int | None = None


@dataclass(frozen=True)
class Scenario:
    """All that it takes to run an agent from start to end."""

    input: Json
    faults: tuple[Trouble, ...] = ()
    answers: tuple[Json, ...] = ()
    """Resume values, used in the order asked."""
    context: Json = None
    config: Json = None
    watch: str = ""
    """What to look for in the run."""
    decision: Literal["approve", "reject"] | None = None
    """The answer to every approval once `answers` have run out."""


@dataclass(frozen=True)
class Check:
    """Something that is wrong, or may be. A finding sets the exit status; advice does not."""

    code: str
    severity: Literal["finding", "advice"]
    message: str
    """One sentence. Names stand in backticks."""
    involves: tuple[str, ...] = ()
    """The layers, nodes or tools that it is about."""
    explanation: str = ""
    fix: Fix | None = None
    scenario: Scenario | None = None
    agent: str = ""
    """Where the agent is in the graph; empty if it is the graph itself."""
    before: str = ""
    after: str = ""
    """For a value that a checkpointer alters: what goes in, and what comes back."""
