"""Routing again after an edit, and writing as a node."""

import pytest
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from graphstep import InputError
from graphstep.analysis.inspector import Inspector
from tests.engine.driving import start
from tests.engine.shapes import SHAPES, State, avisit, chain, fan, visit


def routed(router, node=None, beside=False, **big):
    """`check` leads to `small` or `big` by the router, and always to `audit`."""
    builder = StateGraph(State).add_node("check", node or visit([], "check"))
    builder.add_node("big", visit([], "big"), **big)
    for name in ("small", "audit", "other"):
        builder.add_node(name, visit([], name))
    builder.add_edge(START, "check").add_edge("check", "audit")
    if beside:
        builder.add_edge(START, "other")
    return builder.add_conditional_edges("check", router, ["small", "big", END]).compile()


def by_count(state):
    return "big" if state["count"] > 9 else "small"


async def by_count_async(state):
    return by_count(state)


@pytest.mark.parametrize("router", [by_count, by_count_async])
def test_an_edit_keeps_the_route_unless_told_to_route_again(debug, router):
    run = debug(routed(router)).start({"count": 1}).step()
    assert run.edit(set={"count": 2}).rerouting is None
    assert sorted(run.edit(set={"count": 50}).rerouting.next) == ["audit", "big"]
    assert run.fork(set={"count": 50}).resume().path[1:] in (["audit", "small"], ["small", "audit"])
    fork = run.fork(set={"count": 50}, route=True)
    assert fork.next == ["audit", "big"]
    assert fork.fork(set={"count": 1}, route=True).resume().values["trail"] == [
        "check",
        "audit",
        "small",
    ]
    assert fork.resume().values["trail"] == ["check", "audit", "big"]


def test_routing_again_in_a_reopened_subgraph_and_between_parallel_tasks(debug):
    graph = chain(("sub", routed(by_count, beside=True)))
    run = debug(graph).start({"count": 1}).step().step("sub/check")
    fork = debug(graph).open(run.id).fork(set={"count": 50}, route=True)
    assert fork.resume().values["trail"] == ["check", "other", "audit", "big"]
    fork = debug(graph).open(run.step().id).fork(set={"count": 50}, route=True)
    assert fork.resume().values["trail"] == ["check", "other", "audit", "big"]


def test_routing_again_keeps_a_command_and_honours_a_deferred_node(debug):
    graph = routed(by_count, lambda state: Command(goto="other"), defer=True)
    fork = debug(graph).start({"count": 1}).step().fork(set={"count": 50}, route=True)
    assert (fork.next, fork.resume().path[-1]) == (["audit", "other"], "big")


def test_routing_again_makes_the_sends_anew_and_can_revive_or_end_a_run(debug):
    builder = StateGraph(State).add_node("each", lambda state: {"trail": [state["count"]]})
    builder.add_conditional_edges(
        START, lambda s: [Send("each", {"count": n}) for n in range(s["count"])]
    )
    run = debug(builder).start({"count": 1})
    assert run.fork(set={"count": 3}).resume().values["trail"] == [0]
    ended = run.fork(set={"count": 0}, route=True)
    assert ended.status == "finished"
    assert ended.fork(set={"count": 3}, route=True).resume().values["trail"] == [0, 1, 2]


def test_a_router_that_fails_on_the_edit_is_explained(debug):
    run = debug(routed(by_count)).start({"count": 1}).step()
    with pytest.raises(
        InputError, match="router after `check` fails on the edited state: KeyError"
    ):
        run.fork(unset=["count"], route=True)


def test_writing_as_the_waiting_node_skips_it_and_follows_its_router(debug):
    log = []
    run = debug(routed(by_count, visit(log, "check"))).start({"count": 1, "trail": ["in"]})
    fork = run.write_as("check", {"count": 50, "trail": ["mine"]})
    assert (fork.values["trail"], fork.next, log) == (["in", "mine"], ["audit", "big"], [])
    assert (Inspector(fork).effects()[0].step.by_hand, run.next) == (True, ["check"])


def test_writing_as_another_node_takes_the_place_of_what_was_next(debug):
    run = debug(routed(by_count)).start({"count": 1}).step()
    fork = run.write_as("check", {"count": 50})
    assert (fork.next, fork.resume().values["trail"]) == (
        ["audit", "big"],
        ["check", "audit", "big"],
    )


@pytest.mark.parametrize(
    ("name", "steps", "node", "output", "result"),
    [
        ("nested_subgraphs", 2, "outer/inner", {"trail": ["!"]}, {"trail": ["m", "!", "z"]}),
        ("functional", 1, "flow/double", 7, [7, 2, 4, 40]),
        ("functional_async", 1, "flow/double", 7, 26),
    ],
)
def test_writing_as_a_subgraph_or_a_task(debug, name, steps, node, output, result):
    case = SHAPES[name]([])
    run = start(debug(case.graph), case)
    for _ in range(steps):
        run.step()
    assert run.write_as(node, output).resume().values == result


@pytest.mark.parametrize(
    ("node", "output", "says"),
    [
        ("nobody", {}, "no node `nobody`"),
        ("merge", {}, "only as one that waits: b"),
        ("b", {"typo": 1}, "no key `typo`"),
        ("b", {"trail": 3}, "reducer of `trail` refuses"),
        ("b", {"count": "1"}, "declared as int"),
        ("b", [1], "is an object of state keys"),
    ],
)
def test_a_bad_write_is_explained_and_stores_nothing(debug, node, output, says):
    debugger = debug(fan(("a", avisit([], "a")), ("b", visit([], "b"))))
    run = debugger.start({"trail": []}).step()
    with pytest.raises(InputError, match=says):
        run.write_as(node, output)
    assert len(debugger.runs()) == 1
