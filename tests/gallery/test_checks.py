"""Checks are silent on the healthy graphs, and point at the cause in each of the others."""

import math
import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.symptoms import Examiner, tool_callers
from graphstep.structure.checks import graph_checks
from graphstep.structure.proofs import prove
from tests.cli.support import document

IN_THE_GRAPH = {
    "pitfall_no_reducer": [("messages-no-reducer", "messages")],
    "pitfall_path_map": [("path-map-misses-label", "llm")],
    "pitfall_no_way_back": [("tools-no-way-back", "tools", "llm")],
}
IN_A_RUN = {
    "overwrite": [("list-overwritten", "notes", "draft"), ("list-overwritten", "notes", "revise")],
    "parallel_no_reducer": [("writes-collide", "found", "query_db", "search_kb")],
    "pitfall_no_reducer": [("list-overwritten", "messages", node) for node in ("llm", "tools")],
    "pitfall_unbound_tools": [("tools-not-bound", "llm", "tools")],
    "pitfall_mutation": [("changed-in-place", "messages", "llm")],
    "production_stack": [("retry-missed", "ToolRetryMiddleware", "get_weather")],
    "runaway_agent": [("tool-call-repeated", "tools", "get_weather")],
    "research_team": [("tool-call-repeated", "research/tools", "search")],
    "pitfall_big_result": [("big-result-resent", "model", "read_log")],
}


def briefly(checks):
    return [(check.code, *check.involves) for check in checks]


def symptoms(run):
    examiner = Examiner(tool_callers(run.reader.resources.graph))
    return briefly(each.check for each in examiner.examine(run, math.inf).symptoms)


def test_in_the_graph(every_graph, load):
    assert briefly(graph_checks(load(every_graph))) == IN_THE_GRAPH.get(every_graph, [])


def test_in_a_run(every_graph, load, example, context):
    with Debugger(load(every_graph)) as debugger:
        run = debugger.start(example(every_graph), context=context(every_graph))
        while run.status == "paused":
            run.step()
        assert symptoms(run) == IN_A_RUN.get(every_graph, [])


@pytest.mark.parametrize(
    ("name", "through", "to", "holds"),
    [
        ("coupon", "check_blacklist", "send_coupon", True),
        ("coupon_audited", "audit", "__end__", True),
        ("coupon_agent", "check_blacklist", "send_coupon", False),
        ("functional", "write_guide/outline", "write_guide/write_section", None),
    ],
)
def test_proofs(load, name, through, to, holds):
    assert prove(load(name), through, to).holds is holds


def test_prove_on_the_command_line():
    def ask(graph, to, status):
        return document("prove", graph, "--through", "check_blacklist", "--to", to, status=status)

    assert ask("coupon", "send_coupon", 0).items() >= {"holds": True, "bypass": None}.items()
    assert ask("coupon_audited", "end", 1)["bypass"][1:-1] == ["validate", "reject", "audit"]
    assert ask("coupon", "snd_coupon", 2)["error"].endswith("Did you mean send_coupon?")


class State(TypedDict, total=False):
    seen: Annotated[list, operator.add]
    profile: dict
    queue: list
    winner: str


def run_of(debugger, **given):
    return debugger.start({"seen": [], "profile": {"tags": []}, "queue": [1, 2]} | given).resume()


def graph_of(*nodes):
    return (
        StateGraph(State).add_sequence(list(zip("abc", nodes, strict=False))).add_edge(START, "a")
    )


@pytest.mark.parametrize(
    ("node", "found"),
    [
        (lambda s: s["profile"]["tags"].append(1), [("changed-in-place", "profile", "a")]),
        (lambda s: s["seen"].append(1) or {"seen": [2]}, [("changed-in-place", "seen", "a")]),
        (lambda s: {"queue": s["queue"][1:]}, []),
        (lambda s: {"queue": [*s["queue"], 3]}, []),
        (lambda s: {"queue": []}, []),
    ],
)
def test_changes_in_place_and_deliberate_replacements(node, found):
    with Debugger(graph_of(node)) as debugger:
        assert symptoms(run_of(debugger)) == found


def test_inside_a_subgraph():
    inner = graph_of(lambda s: {"queue": [3]}).compile()
    with Debugger(graph_of(lambda s: inner.invoke(s) and None)) as debugger:
        assert symptoms(run_of(debugger)) == [("list-overwritten", "queue", "a/a")]


def test_sends_that_collide():
    builder = StateGraph(State).add_node("a", lambda s: {"winner": "me"})
    builder.add_conditional_edges(START, lambda s: [Send("a", {})] * 3, ["a"])
    with Debugger(builder) as debugger:
        assert symptoms(run_of(debugger)) == [("writes-collide", "winner", "a")]


def test_what_the_user_changes_is_no_symptom():
    with Debugger(graph_of(lambda s: None, lambda s: None)) as debugger:
        run = run_of(debugger)
        fork = run.fork(run.history()[1].id, set={"profile": {}, "seen": [7]}).resume()
        assert symptoms(fork) == symptoms(run.follow_up({"queue": [9]}).resume()) == []


def test_a_long_run_is_read_in_parts_and_each_symptom_has_its_snapshot(load, example):
    with Debugger(load("overwrite")) as debugger:
        run, examiner = debugger.start(example("overwrite")).resume(), Examiner({})
        assert not examiner.examine(run, 0).complete
        while not (found := examiner.examine(run, 0)).complete:
            pass
        effects = [Inspector(run).effects(symptom.at) for symptom in found.symptoms]
        assert [effect.step.name for (effect,) in effects] == ["draft", "revise"]
