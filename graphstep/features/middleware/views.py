"""Plain, frozen data about an agent's layers. Nothing here imports LangChain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from graphstep.common.findings import HOOKS as HOOKS
from graphstep.common.layer_views import Layer

RUN_LIMIT = 2_000
"""Past this many runs, the explorer tries only pairwise swaps."""


# An agent


@dataclass(frozen=True)
class AgentView:
    place: str
    """Where it is in the graph, such as `support`; empty if it is the graph itself."""
    layers: tuple[Layer, ...]
    """In list order, which is outermost first."""
    model: str = ""
    tools: tuple[str, ...] = ()
    alone: bool = False
    """A node's code calls it, so once changed or reordered it runs without the outer graph."""

    def taking_part(self, hook: str) -> tuple[str, ...]:
        """A row of the hook table: the layers in the order that they are entered."""
        names = tuple(layer.name for layer in self.layers if hook in layer.hooks)
        return names[::-1] if hook.startswith("after") else names


# The order explorer


@dataclass(frozen=True)
class Estimate:
    layers: int
    orders: int
    runs: int | None
    """How many runs cover every order; None if that is more than `RUN_LIMIT`."""
    swap_runs: int
    """How many runs it takes to try pairwise swaps."""
    real: bool
    """Its tools or models may cost money or change things, so the user must agree first."""
    text: str
    """All of this in a sentence or two."""


@dataclass(frozen=True)
class Outcome:
    """Orders that cannot be told apart by what models, tools and approvers see."""

    count: int
    example: tuple[str, ...]
    summary: str
    current: bool = False
    """The agent's present order is among them, and is the example."""


@dataclass(frozen=True)
class Pair:
    """Two layers that share a hook, the earlier in the present order first."""

    first: str
    second: str
    matters: bool
    text: str
    orders: tuple[tuple[str, ...], ...] = ()
    """If it matters, two orders that differ in this pair alone: as now, then swapped."""


@dataclass(frozen=True)
class Exploration:
    id: str
    status: Literal["running", "finished", "cancelled", "failed"]
    orders: int
    runs: int
    done: int = 0
    swaps: bool = False
    """Only pairwise swaps are tried, and an outcome counts only the orders that were run."""
    outcomes: tuple[Outcome, ...] = ()
    """Once it has ended: the present order's first, then the commonest."""
    pairs: tuple[Pair, ...] = ()
    """Once it has finished: those that matter first."""
    note: str = ""
    """What was covered, in words; or why it failed."""
    reused: int = 0
    """Model calls answered by the recorded reply to the same request."""
    seconds: float = 0.0
    all_failed: bool = False
    """Every run failed in the same way, so nothing is known of the pairs."""
