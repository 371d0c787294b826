"""On random graphs, the edges drawn are exactly the transitions that real runs take."""

import random
from collections import defaultdict
from itertools import pairwise
from typing import Literal, TypedDict

import pytest
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.structure.topology import topology

WAYS = ["none", "edge", "map", "list", "literal", "command", "destinations", "send", "handler"]
HIDDEN_WAYS = ["hidden router", "hidden command"]


class State(TypedDict):
    pick: int


def add(builder, name, way, targets, visits):
    """Add a node that leaves by one of its targets, picked by the state."""

    def choose(state):
        return targets[state["pick"] % len(targets)]

    def plain(state):
        visits.append(name)

    def jump(state):
        visits.append(name)
        return Command(goto=choose(state))

    def flaky(state):
        visits.append(name)
        if state["pick"] % 2:
            raise ValueError("odd")

    if way == "command":
        jump.__annotations__ = {"return": Command[Literal[tuple(targets)]]}
    if way == "literal":
        choose.__annotations__ = {"return": Literal[tuple(targets)]}
    builder.add_node(
        name,
        {"command": jump, "destinations": jump, "hidden command": jump, "handler": flaky}.get(
            way, plain
        ),
        destinations=tuple(targets) if way == "destinations" else None,
        error_handler=(lambda state: visits.append(f"__error_handler__{name}"))
        if way == "handler"
        else None,
    )
    if way in ("edge", "handler"):
        builder.add_edge(name, targets[0])
    elif way == "map":
        builder.add_conditional_edges(
            name, lambda s: f"to {choose(s)}", {f"to {t}": t for t in targets}
        )
    elif way == "send":
        builder.add_conditional_edges(
            name, lambda s: END if choose(s) == END else Send(choose(s), s), targets
        )
    elif way in ("list", "literal", "hidden router"):
        builder.add_conditional_edges(name, choose, targets if way == "list" else None)


def random_graph(seed):
    """A graph, how each node leaves, and the list in which its nodes note their visits."""
    rng = random.Random(seed)
    names = [f"n{number}" for number in range(rng.randint(1, 7))]
    ways = {name: rng.choice(WAYS + HIDDEN_WAYS) for name in names}
    visits = []
    builder = StateGraph(State)
    for index, name in enumerate(names):
        later = [*names[index + 1 :], END]
        add(
            builder, name, ways[name], rng.sample(later, rng.randint(1, min(3, len(later)))), visits
        )
    builder.add_conditional_edges(START, lambda state: names[state["pick"] // 6], names)
    return builder.compile(), ways, visits


@pytest.mark.parametrize("seed", range(30))
def test_drawn_edges_are_the_transitions_taken(seed):
    graph, ways, visits = random_graph(seed)
    taken = defaultdict(set)
    for pick in range(6 * len(ways)):  # from every node, by each of up to three ways out
        visits.clear()
        graph.invoke({"pick": pick})
        for source, target in pairwise([START, *visits, END]):
            taken[source].add(target)

    found = topology(graph)
    hidden = {name for name, way in ways.items() if way in HIDDEN_WAYS}
    assert {node.name for node in found.nodes if node.unknown_route} == hidden
    assert {(edge.source, edge.target) for edge in found.edges} == {
        (source, target) for source in taken.keys() - hidden for target in taken[source]
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_debugged_run_adds_just_the_hidden_routes_that_it_took(seed, tmp_path):
    graph, ways, visits = random_graph(seed)
    with Debugger(graph, db=tmp_path / "runs.sqlite") as debugger:
        for pick in range(0, 6 * len(ways), 5):
            visits.clear()
            shown = Inspector(debugger.start({"pick": pick}).resume()).topology()
            assert {(e.source, e.target) for e in shown.edges if e.kind == "seen"} == {
                pair for pair in pairwise([*visits, END]) if ways.get(pair[0]) in HIDDEN_WAYS
            }


def test_tasks_and_subgraphs_are_named_as_a_run_names_them(chain, tmp_path):
    subgraph = chain(leaf=lambda state: None).compile()

    @task
    def inner():
        return subgraph.invoke({})

    @task
    def outer():
        return inner().result()

    @entrypoint()
    def main(_):
        return outer().result()

    graph = chain(a=lambda state: main.invoke(1)).compile()
    with Debugger(graph, db=tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"log": []}).resume()
        assert run.path[0] == "a/main/outer/inner/leaf"
        assert Inspector(run).topology() == topology(graph)
