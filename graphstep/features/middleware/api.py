"""What a screen may ask a worker about the layers of an agent."""

from __future__ import annotations

from typing import Protocol

from graphstep.common.findings import Check, Scenario
from graphstep.features.middleware.views import AgentView, Estimate, Exploration, Passage
from graphstep.worker.services import served_by


@served_by("graphstep.features.middleware.service:LayerService")
class Layers(Protocol):
    """`agent` is an `AgentView.place`. With None it is the first agent that has layers."""

    def agents(self, graph_id: str) -> tuple[AgentView, ...]:
        """Every agent that `create_agent` made in a graph, outermost first."""

    def checks(self, graph_id: str) -> tuple[Check, ...]:
        """The checks of the graph and of its agents, findings first. No node runs."""

    def listing(self, graph_id: str, agent: str | None = None) -> str:
        """The agent's `middleware` list as Python to paste, with a variant's edits made."""

    def play(self, graph_id: str, scenario: Scenario, agent: str | None = None) -> str:
        """Store a run of a scenario and return its id. It may still be running."""

    def estimate(self, graph_id: str, agent: str | None = None) -> Estimate:
        """What exploring the orders would take. No node runs."""

    def explore(
        self,
        graph_id: str,
        scenario: Scenario,
        agent: str | None = None,
        *,
        swaps: bool = False,
        confirmed: bool = False,
    ) -> Exploration:
        """Begin to run a scenario under every order, or under pairwise swaps.

        Raises `InputError` if the estimate is `real` and this is not `confirmed`, or if
        it has too many runs and this is not `swaps`.
        """

    def exploration(self, exploration_id: str, wait: float = 0.0) -> Exploration:
        """Its progress or result, once it has ended or `wait` seconds have passed."""

    def cancel(self, exploration_id: str) -> Exploration:
        """Stop it, keeping the outcomes found so far."""

    def record(self, exploration_id: str, order: tuple[str, ...]) -> str:
        """Store a run of an exploration's scenario under one order, and return its id."""

    def passage(
        self, run_id: str, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> Passage | None:
        """The layer trace of that number, or else the last one by that step or snapshot."""
