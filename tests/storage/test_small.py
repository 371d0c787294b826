"""Space grows with what a run adds: at most 4 times its content, and 4 kB a step."""

import operator
import random
from typing import Annotated, Any, TypedDict

import numpy as np
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph, add_messages

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from tests.engine.shapes import Model
from tests.storage.samples import Cart, described

STEPS = 150
rng = random.Random(2)


class Growing(TypedDict, total=False):
    steps: Annotated[int, operator.add]
    messages: Annotated[list, add_messages]
    text: Annotated[str, operator.add]
    value: Any


def noise(size=200):
    return rng.randbytes(size // 2).hex()


def looping(work):
    builder = StateGraph(Growing).add_node("work", lambda s: {"steps": 1, **(work(s) or {})})
    builder.add_conditional_edges("work", lambda s: END if s["steps"] >= STEPS else "work")
    return builder.add_edge(START, "work").compile()


def set_one(state):
    state["value"][rng.randrange(len(state["value"]))] = rng.random()


# What a step does, the first value, and how many bytes that has.
WAYS = {
    "messages": (lambda s: {"messages": [AIMessage(noise())]}, None, 0),
    "text": (lambda s: {"text": noise()}, None, 0),
    "whole list": (lambda s: {"value": [*s["value"], noise()]}, [], 0),
    "dict in place": (lambda s: s["value"].update({noise(8): noise()}), {}, 0),
    "in an object": (lambda s: s["value"].item.append(noise()), Cart([]), 0),
    "unchanged": (lambda s: {"value": s["value"]}, noise(10**6), 10**6),
    "window": (
        lambda s: {"value": [*s["value"][1:], noise()]},
        [noise() for _ in range(500)],
        10**5,
    ),
    "one of a list": (set_one, [rng.random() for _ in range(20_000)], 160_000),
    "one of an array": (set_one, np.array([rng.random() for _ in range(40_000)]), 320_000),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_run_and_its_imported_copy_take_space_for_what_it_adds(tmp_path, way):
    work, first, size = WAYS[way]
    graph = looping(work)
    with Debugger(graph, tmp_path / "a.sqlite") as debugger:
        run = debugger.start({"value": first}, {"recursion_limit": 999}).resume()
        content = export_run(debugger.resources, run.id)
    with Debugger(graph, tmp_path / "b.sqlite") as other:
        copy = other.open(
            import_run(other.resources.database, "python", content, lambda _: graph).id
        )
        if way != "in an object":
            assert described(copy.values) == described(run.values)
    for name in ("a.sqlite", "b.sqlite"):
        assert (tmp_path / name).stat().st_size < 4 * (size + 200 * STEPS) + 4000 * STEPS


def test_a_fork_and_a_reopened_run_store_no_large_value_again(tmp_path):
    graph, db = looping(lambda _: None), tmp_path / "runs.sqlite"
    with Debugger(graph, db) as debugger:
        run = debugger.start({"value": noise(10**6)}).step()
        fork = run.fork(set={"text": "edited"}).step().step()
        sizes = {card.id: card.size for card in debugger.runs()}
        assert sizes[fork.id] < 10_000 < 400_000 < sizes[run.id]
    before = db.stat().st_size
    with Debugger(graph, db) as debugger:
        debugger.open(run.id).step().step()
    assert db.stat().st_size < before + 50_000


def test_a_fork_stores_no_text_of_an_earlier_request_again(tmp_path):
    def ask(state):
        return {"messages": [Model(rounds=0).invoke([*state["messages"], "Go on."])]}

    graph, long = looping(ask), noise(10**6)
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        source = debugger.start({"messages": [long]}).step()
        fork = source.fork(set={"text": "edited"}).step()
        assert {card.id: card.size for card in debugger.runs()}[fork.id] < 20_000
        debugger.delete(source.id)
        content = export_run(debugger.resources, fork.id)
        copy = import_run(debugger.resources.database, "python", content, lambda _: graph)
        for run in (fork, debugger.open(copy.id)):
            request = Inspector(run).model_call().request
            assert [each.text[:9] for each in request] == [long[:9], "saw Go on", "Go on."]
