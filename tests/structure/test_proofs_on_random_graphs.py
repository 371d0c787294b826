"""Proofs against a search of every path, and against real runs."""

import itertools
import random
from contextlib import suppress
from typing import TypedDict

import pytest
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from graphstep.structure.proofs import prove


class State(TypedDict):
    unused: int


class World:
    """Makes every choice of a run, and keeps its path."""

    def __init__(self, seed):
        self.rng, self.path = random.Random(seed), []

    def coin(self):
        return self.rng.random() < 0.5

    def router(self, a, b):
        return lambda state: a if self.coin() else b

    def node(self, name, way, a=None, b=None):
        def visit():
            self.path.append(name)

        def plain(state):
            visit()

        def command(state):
            visit()
            return Command(goto=a if self.coin() else b)

        def upward(state):
            visit()
            return Command(goto=a, graph=Command.PARENT) if self.coin() else None

        def hidden(state):
            visit()
            return self.rng.choice([Command(goto=a), Command(goto=b), None])

        def flaky(state):
            if self.coin():
                raise ValueError
            visit()

        ways = {"command": command, "upward": upward, "hidden": hidden, "flaky": flaky}
        return ways.get(way, plain)


def random_graph(world, ways, prefix="", outer=()):
    """A graph, the full names of its plain nodes, and where each node of its own may lead."""
    rng = world.rng
    names = [f"n{number}" for number in range(rng.randint(2, 4 if prefix else 6))]
    builder, leaves, routes = StateGraph(State), [], {START: {"n0"}}
    builder.add_edge(START, "n0")
    for index, name in enumerate(names):
        way = rng.choice([each for each in ways if (each != "upward" or outer)])
        a = rng.choice([*names[index + 1 :], END])
        b = rng.choice(
            [*names[index + 1 :], *names, END] if way != "fork" else [*names[index + 1 :], END]
        )
        routes[name] = {a} if way == "edge" else {a, b}
        if way == "subgraph" and not prefix:
            inner, inside, _ = random_graph(world, ways, f"{name}/", names[index + 1 :])
            builder.add_node(name, inner)
            leaves += inside
        else:
            node = world.node(prefix + name, way, rng.choice(outer) if way == "upward" else a, b)
            handler = world.node("handler", "command", a, b) if way == "flaky" else None
            builder.add_node(name, node, error_handler=handler)
            leaves.append(prefix + name)
        if way == "router":
            builder.add_conditional_edges(name, world.router(a, b), [a, b] if index % 2 else None)
        elif way == "join":
            partner = rng.choice(names)
            builder.add_edge(START, partner) if rng.random() < 0.5 else None
            routes[name] = (partner, a)
        elif way not in ("command", "hidden"):
            builder.add_edge(name, a)
            if way == "fork":
                builder.add_edge(name, b)
    for name, route in routes.items():
        if isinstance(route, tuple) and route[0] != name and route[1] != END:
            builder.add_edge([name, route[0]], route[1])
    return builder.compile(), leaves, routes


def simple_paths(routes, path):
    yield path
    for following in sorted(routes.get(path[-1], set()) - set(path)):
        yield from simple_paths(routes, (*path, following))


@pytest.mark.parametrize("seed", range(15))
def test_without_parallel_branches_a_proof_is_a_search_of_every_path(seed):
    graph, names, routes = random_graph(World(seed), ["edge", "router", "command"])
    paths = list(simple_paths(routes, (START,)))
    for through, to in itertools.permutations([*names, END], 2):
        if through != END:
            bypasses = [path for path in paths if path[-1] == to and through not in path]
            proof = prove(graph, through, to)
            assert proof.holds is (not bypasses)
            if bypasses:
                assert proof.bypass in bypasses
                assert len(proof.bypass) == min(map(len, bypasses))


WAYS = ["edge", "router", "command", "fork", "join", "subgraph", "upward", "hidden", "flaky"]


@pytest.mark.parametrize("seed", range(25))
def test_no_real_run_contradicts_a_proof(seed):
    world = World(seed)
    graph, names, _ = random_graph(world, WAYS)
    broken = set()
    for _ in range(12):
        world.path.clear()
        with suppress(GraphRecursionError, ValueError):
            graph.invoke({"unused": 0}, {"recursion_limit": 10, "max_concurrency": 1})
            world.path.append(END)
        for place, to in enumerate(world.path):
            broken |= {(through, to) for through in set(names) - set(world.path[: place + 1])}
    for through, to in sorted(broken):
        if to != "handler":
            assert prove(graph, through, to).holds is not True, (through, to)
