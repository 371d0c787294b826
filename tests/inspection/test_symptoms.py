"""The checks of a run, where the gallery's pitfalls do not lead."""

import math
from typing import TypedDict

from langgraph.graph import START, StateGraph

from graphstep import Debugger
from graphstep.analysis.symptoms import Examiner


class Basket(TypedDict):
    items: list[str]


def test_a_node_may_replace_what_an_edit_put_there(tmp_path):
    graph = StateGraph(Basket).add_node("fill", lambda _: {"items": ["pen"]})
    with Debugger(graph.add_edge(START, "fill"), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"items": ["ink"]})
        fork = run.fork(set={"items": ["cup"]}).resume()
        found = [Examiner({}).examine(each, math.inf).symptoms for each in (run.resume(), fork)]
    assert [[symptom.check.code for symptom in each] for each in found] == [
        ["list-overwritten"],
        [],
    ]
