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


# The list to paste


@dataclass(frozen=True)
class Paste:
    where: str
    """Its place in the user's file, in words. Code stands in backticks."""
    code: str


@dataclass(frozen=True)
class Listing:
    """What to paste into an agent's file, so that this builds the stack that was tried."""

    pastes: tuple[Paste, ...] = ()
    """Any imports and function that the list needs, and last the list."""
    note: str = ""
    """What no paste can do, such as moving a layer that a library adds."""

    @property
    def text(self) -> str:
        """All of it as Python. Comments say where each part goes, if there are several."""
        parts = [f"# {each.where}:\n{each.code}" for each in self.pastes]
        parts = [self.pastes[0].code] if len(parts) == 1 else parts
        return "\n\n".join([*parts, *([f"# {self.note}"] if self.note else ())])


# The order explorer


@dataclass(frozen=True)
class Estimate:
    layers: int
    orders: int
    runs: int | None
    """How many runs cover every order; None if that is more than `RUN_LIMIT`, or a visitor's."""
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
    results: tuple[str, ...] = ()
    """What happens in each of those orders, and not in the other."""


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
