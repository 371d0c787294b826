"""What a screen may ask a worker about the layers of an agent."""

from __future__ import annotations

from typing import Protocol

from graphstep.common.findings import Check, Scenario
from graphstep.common.layer_views import Action, Passage, Point
from graphstep.features.middleware.views import AgentView, Estimate, Exploration, Listing
from graphstep.models.providers.choice import ModelChoice
from graphstep.views import Json, RunView, Source
from graphstep.worker.services import call, served_by


@served_by("graphstep.features.middleware.service:LayerService")
class Layers(Protocol):
    """`agent` is an `AgentView.place`. With None it is the first agent that has layers."""

    @call(repeatable=True, who="viewer")
    def agents(self, graph_id: str) -> tuple[AgentView, ...]:
        """Every agent that `create_agent` made in a graph, outermost first."""

    @call(repeatable=True, who="guest")
    def checks(self, graph_id: str) -> tuple[Check, ...]:
        """The checks of the graph and of its agents, findings first. No node runs."""

    @call(repeatable=True, who="guest")
    def listing(self, graph_id: str, agent: str | None = None) -> Listing:
        """The agent's `middleware` list as Python to paste, with a variant's edits made."""

    @call(repeatable=True, who="guest")
    def refit(self, graph_id: str) -> str:
        """The id of a variant with those of its edits that still fit its file, and change it."""

    @call(who="guest", starts_work=True)
    def play(self, graph_id: str, scenario: Scenario, agent: str | None = None) -> str:
        """Store a run of a scenario and return its id. It may still be running."""

    @call(who="guest", starts_work=True)
    def rerun(self, run_id: str, graph_id: str, model: ModelChoice | None = None) -> str:
        """As `play`, with a run's input, settings, faults and answers, on another graph."""

    @call(repeatable=True, who="guest")
    def estimate(self, graph_id: str, agent: str | None = None) -> Estimate:
        """What exploring the orders would take. No node runs."""

    @call(who="guest", starts_work=True)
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

    @call(repeatable=True, who="guest")
    def exploration(self, exploration_id: str, wait: float = 0.0) -> Exploration:
        """Its progress or result, once it has ended or `wait` seconds have passed."""

    @call(who="guest")
    def cancel(self, exploration_id: str) -> Exploration:
        """Stop it, keeping the outcomes found so far."""

    @call(who="guest", starts_work=True)
    def record(self, exploration_id: str, order: tuple[str, ...]) -> str:
        """Store a run of an exploration's scenario under one order, and return its id."""

    @call(repeatable=True, who="viewer")
    def passage(
        self, run_id: str, at: int | None = None, number: int | None = None, step: int | None = None
    ) -> Passage | None:
        """The layer trace of that number, or else the last one by that step or snapshot."""

    @call(repeatable=True, who="guest")
    def passages(self, run_id: str) -> tuple[Passage, ...]:
        """The first few dozen of a run's layer traces."""

    @call(repeatable=True, who="viewer")
    def layer_source(self, run_id: str, place: str, layer: str, hook: str) -> Source | None:
        """The code of a layer's hook, in the agent at `Passage.place`."""

    @call(who="guest", starts_work=True)
    def change_here(self, run_id: str, point: Point, action: Action, value: Json = None) -> RunView:
        """Fork a run that is paused at that point, with a change there. It may still be running."""

    @call(who="guest", starts_work=True)
    def debug_from(self, run_id: str, number: int, row: int) -> RunView:
        """Fork a run, and replay a task up to a row of a passage. It may still be running."""
