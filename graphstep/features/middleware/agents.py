"""The agents in a compiled graph, and the same graph with one of them built anew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from graphstep.common.findings import HOOKS
from graphstep.common.layer_views import Layer
from graphstep.compat.agents import (
    Middleware,
    Recipe,
    jumps_of,
    recipe_of,
    takes_part,
    with_node,
)
from graphstep.compat.graphs import AnyGraph, builder_of, is_tool_node
from graphstep.engine.layers.request_summary import model_name
from graphstep.errors import InputError, NotFoundError
from graphstep.features.middleware.views import AgentView
from graphstep.structure.topology import contents


@dataclass(frozen=True)
class Agent:
    graph: AnyGraph
    recipe: Recipe
    place: str = ""
    inside: tuple[tuple[AnyGraph, str], ...] = ()
    """The graphs round it, outermost first, each with the node that leads inwards."""
    alone: bool = False
    """Code calls it, so no other can be put in its place."""

    @property
    def layers(self) -> tuple[Middleware, ...]:
        return self.recipe.layers

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(layer.name for layer in self.layers)

    @property
    def tools(self) -> Mapping[str, BaseTool]:
        """Those that it can run, its layers' included."""
        node = getattr(self.graph.nodes.get("tools"), "bound", None)
        return node.tools_by_name if is_tool_node(node) else {}

    def view(self) -> AgentView:
        layers = tuple(map(_layer_view, self.layers))
        model = model_name(self.recipe.arguments["model"])
        return AgentView(self.place, layers, model, tuple(self.tools), self.alone)

    def rebuilt(self, layers: Sequence[Middleware]) -> AnyGraph:
        """The graph to run, with these layers."""
        from langchain.agents import create_agent

        old = self.graph
        if unknown := [name for name in old.nodes if name not in self._own_nodes()]:
            raise InputError(
                f"The node `{unknown[0]}` was added after `create_agent`, so this agent cannot"
                " be built again with other layers."
            )
        graph: AnyGraph = create_agent(
            **self.recipe.arguments,
            middleware=layers,
            checkpointer=old.checkpointer,
            store=old.store,
            cache=old.cache,
        )
        graph.interrupt_before_nodes = old.interrupt_before_nodes
        graph.interrupt_after_nodes = old.interrupt_after_nodes
        graph.name, graph.step_timeout, graph.config = old.name, old.step_timeout, old.config
        for outer, node in reversed(() if self.alone else self.inside):
            graph = with_node(outer, node, graph)
        return graph

    def _own_nodes(self) -> set[str]:
        hooks = {f"{name}.{hook}" for name in self.names for hook in HOOKS}
        return hooks | {"__start__", "model", "tools"}


def agents_in(graph: AnyGraph) -> list[Agent]:
    """Every agent that can be seen without running anything, outermost first."""
    found: dict[str, Agent] = {}
    for agent in _search(graph):
        place, number = agent.place, 1
        while place in found:
            number += 1
            place = f"{agent.place} ({number})"
        found[place] = replace(agent, place=place)
    return list(found.values())


def agent_in(graph: AnyGraph, place: str | None = None) -> Agent:
    """The agent at a place; with None, the first that has layers."""
    if place is None and (recipe := recipe_of(graph)) and recipe.layers:
        return Agent(graph, recipe)
    agents = agents_in(graph)
    if not agents:
        raise InputError("This graph has no agent made by `create_agent`, and so no middleware.")
    if place is None:
        return next((agent for agent in agents if agent.layers), agents[0])
    for agent in agents:
        if agent.place == place:
            return agent
    places = ", ".join(repr(agent.place) for agent in agents)
    raise NotFoundError(f"There is no agent at {place!r}. This graph has agents at {places}.")


def tool_name(tool: object) -> str:
    """The name of a tool or of a plain function. A provider's own tool, a dict, has none."""
    return getattr(tool, "name", None) or getattr(tool, "__name__", "")


def _search(root: AnyGraph) -> Iterator[Agent]:
    queue: list[tuple[AnyGraph, tuple[str, ...], tuple[tuple[AnyGraph, str], ...], bool]]
    queue = [(root, (), (), False)]
    seen = {id(builder_of(root) or root)}
    for graph, path, inside, alone in queue:
        if recipe := recipe_of(graph):
            yield Agent(graph, recipe, "/".join(path), inside, alone)
        for name, node in graph.nodes.items():
            for inner in _graphs_under(node.bound):
                if (key := id(builder_of(inner) or inner)) not in seen:
                    seen.add(key)
                    is_tool = recipe is not None and name == "tools"
                    place = (*path, name, inner.get_name()) if is_tool else (*path, name)
                    called = alone or inner is not node.bound
                    queue.append((inner, place, (*inside, (graph, name)), called))


def _graphs_under(runnable: object) -> Iterator[AnyGraph]:
    holders = [runnable]
    for holder in holders:
        for thing in contents(holder, through_tools=True):
            if isinstance(thing, Pregel):
                yield thing
            elif not any(thing is known for known in holders):
                holders.append(thing)  # a `@task`


def _layer_view(layer: Middleware) -> Layer:
    hooks = tuple(hook for hook in HOOKS if takes_part(layer, hook))
    jumps = {hook: to for hook in hooks if (to := jumps_of(layer, hook))}
    tools = map(tool_name, getattr(layer, "tools", ()))
    return Layer(layer.name, type(layer).__name__, hooks, jumps, tuple(tools))
