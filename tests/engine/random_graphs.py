"""Seeded random graphs that mix the shapes."""

import random
from typing import Annotated, Any

from langchain_core.tools import tool
from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Send, interrupt

from tests.engine.shapes import Case, State


class Mixed(State):
    tally: Annotated[int, UntrackedValue(int, guard=False)]
    left: RemainingSteps


class Given(State):
    pass


def random_node(rng, name, log, depth, may_ask):
    kind = rng.choice(["plain"] * 4 + ["tally", "ask", "sub", "call"])
    if kind in ("sub", "call") and depth < 2:
        saved = rng.random() < 0.7
        inner = random_graph(rng, log, depth + 1, may_ask and saved, None if saved else False)
        if kind == "sub":
            return inner
        return lambda state: {"trail": [len(inner.invoke({"trail": [name]})["trail"])]}

    @tool
    def note(seen: Any) -> None:
        """The node's side effect. Parallel nodes make parallel calls of it."""
        log.append(seen)

    def node(state: Mixed):
        seen = (name, len(state["trail"]), state.get("tally"), state.get("left"))
        note.invoke({"seen": seen})
        answer = [interrupt(name)] if kind == "ask" and may_ask else []
        tally = {"tally": state.get("tally", 0) + 1} if kind == "tally" else {}
        return {"trail": [str(seen), *answer], **tally}

    return node


def random_graph(rng, log, depth=0, may_ask=True, checkpointer=None):
    """Edges lead forwards, but for a few that lead back while the trail is short."""
    names = [f"n{depth}{n}" for n in range(rng.randint(2, 6 - 2 * depth))]
    builder = StateGraph(Mixed, input_schema=Given, output_schema=Given)
    for name in rng.sample(names, rng.choice([1, 1, 2])):
        builder.add_edge(START, name)
    for index, name in enumerate(names):
        node, later = random_node(rng, name, log, depth, may_ask), names[index + 1 :]
        target = rng.choice(later) if later else END
        way = (
            rng.choice(["edge", "edge", "fan", "send", "command", "back", "join"]) if later else ""
        )
        if way == "command" and callable(node):
            node = (lambda plain, to: lambda state: Command(update=plain(state), goto=to))(
                node, target
            )
        elif way == "fan":
            for each in rng.sample(later, min(2, len(later))):
                builder.add_edge(name, each)
        elif way == "send":
            builder.add_conditional_edges(
                name, lambda state, to=target: [Send(to, {"trail": ["sent"] * n}) for n in range(2)]
            )
        elif way == "back":
            ways = (rng.choice(names[: index + 1]), target)
            builder.add_conditional_edges(
                name, lambda state, ways=ways: ways[len(state["trail"]) > 4]
            )
        elif way == "join" and index:
            way = [name, rng.choice(names[:index])]
        else:
            builder.add_edge(name, target)
        builder.add_node(name, node, defer=rng.random() < 0.1)
        if isinstance(way, list):
            builder.waiting_edges.add((tuple(way), target))
    return builder.compile(checkpointer=checkpointer)


def random_case(seed, log):
    graph = random_graph(random.Random(seed), log)
    return Case(graph, config={"recursion_limit": 30}, recipe=(random_case, seed))
