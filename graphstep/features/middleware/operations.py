"""What the worker and the command line both do with a project's graph."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from graphstep.common.findings import Check, Scenario
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.debugger import Debugger
from graphstep.engine.server_config import server_ids, with_ids
from graphstep.features.middleware.agents import agent_in, agents_in
from graphstep.features.middleware.variants import variant_of
from graphstep.project.loader import Loader
from graphstep.project.project import gallery
from graphstep.project.settings import Settings
from graphstep.structure.checks import graph_checks

if TYPE_CHECKING:
    from graphstep.features.middleware.explorer import Plan

_NO_SCENARIO = Scenario(None)


def checks_of(graph: AnyGraph) -> list[Check]:
    """The checks of a graph and of every agent in it, findings first."""
    found = list(graph_checks(graph))
    for agent in agents_in(graph):
        from graphstep.features.middleware.checks import agent_checks

        found += agent_checks(agent)
    return sorted(found, key=lambda check: check.severity != "finding")


def planned(
    loader: Loader,
    resources: ExitStack,
    graph_id: str,
    agent: str | None,
    scenario: Scenario = _NO_SCENARIO,
) -> tuple[Plan, Scenario]:
    """The plan for an agent's orders, and the scenario with the settings that a run would get."""
    from graphstep.features.middleware.explorer import Plan

    settings = Settings.given(scenario.config, scenario.context).for_run_of(graph_id)
    loaded = loader.load(graph_id, None if scenario is _NO_SCENARIO else settings)
    resources.enter_context(loaded.resources)
    is_stack = variant_of(graph_id).base.startswith("stack:")
    found = agent_in(loaded.graph, agent)
    users_own = loader.project != gallery() and not is_stack
    plan = Plan(found, users_own=users_own, most_runs=loader.most_explored)
    graph = found.graph if found.alone else loaded.graph
    context = settings.context_for(graph.context_schema)
    if scenario.input is not None:
        # Starting runs no node, and refuses a bad input once, in words, and not in every order.
        with Debugger(graph, ":memory:") as debugger:
            debugger.start(scenario.input, settings.config, context)
    ids = server_ids(settings.config)
    del ids["thread_id"]  # Each order has a thread of its own.
    return plan, replace(scenario, config=with_ids(settings.config, ids), context=context)


def fixed_listings(graph: AnyGraph) -> dict[str, str]:
    """For each agent with findings, by its place, the `middleware` list that has none."""
    listings = {}
    for agent in agents_in(graph):
        from graphstep.features.middleware.checks import fixes_for_findings
        from graphstep.features.middleware.listing import listing

        if edits := fixes_for_findings(agent):
            listings[agent.place] = listing(agent, edits).text
    return listings
