import asyncio
import sqlite3
import sys

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, interrupt

from graphstep import InputError
from tests.engine.driving import finish, start
from tests.engine.shapes import (
    SHAPES,
    Counted,
    Order,
    State,
    asking,
    chain,
    failing,
    fan,
    line,
    sends,
    visit,
)
from tests.versions.features import RESPOND, lacks

EMPTY = {"trail": []}


def asked(debug, name):
    log = []
    case = SHAPES[name](log)
    return start(debug(case.graph), case).resume(), log


def test_an_answer_completes_the_node_and_pauses_after_it(debug):
    run = debug(chain(("ask", asking([], "ask")), ("b", visit([], "b")))).start(EMPTY).resume()
    assert (run.status, run.next, run.interrupts[0].value) == ("interrupted", ["ask"], "ask 0")
    run.answer({run.interrupts[0].id: None})
    assert (run.status, run.next, run.path, run.values) == (
        "paused",
        ["b"],
        ["ask"],
        {"trail": [None]},
    )


def test_parallel_questions_may_be_answered_one_at_a_time(debug):
    run, _ = asked(debug, "parallel_interrupts")
    questions = {question.node: question.id for question in run.view().questions}
    run.answer({questions["b"]: "only b"})
    assert [each.value for each in run.interrupts] == ["c 0"]
    assert finish(run).values["trail"] == ["a", "only b", "yes to c 0", "yes to c 1", "merge"]


def test_a_question_inside_an_unsaved_subgraph_can_be_answered(debug):
    inner = chain(("x", visit([], "x")), ("ask", asking([], "ask", 2)), checkpointer=False)
    run = finish(debug(chain(("sub", inner))).start(EMPTY), lambda run: run.step())
    assert run.values["trail"] == ["x", "yes to ask 0", "yes to ask 1"]
    assert run.path == ["sub/x", "sub/ask", "sub"]


@pytest.mark.parametrize("name", ["approval", "approval_per_call"])
@pytest.mark.parametrize(
    ("decision", "ran", "result"),
    [
        ({"type": "approve"}, ["ping hi"], "pong hi"),
        (
            {"type": "edit", "edited_action": {"name": "ping", "args": {"text": "yo"}}},
            ["ping yo"],
            "pong yo",
        ),
        ({"type": "reject", "message": "too dear"}, [], "too dear"),
        ({"type": "respond", "message": "by hand"}, [], "by hand"),
    ],
)
def test_each_decision_on_an_approval(debug, name, decision, ran, result):
    run, log = asked(debug, name)
    (question,) = run.view().questions
    (approval,) = question.approvals
    assert (approval.tool, approval.args) == ("ping", {"text": "hi"})
    assert approval.decisions == ("approve", "edit", "reject", *RESPOND)
    if decision["type"] == "respond" and not RESPOND:
        lacks("`respond`")
    run.answer({question.id: {"decisions": [decision]} if question.batched else decision}).resume()
    assert log == ran
    assert result in run.values["messages"][2].content


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        ({"decisions": [{"type": "accept"}]}, "`accept` is outdated: it is now called `approve`"),
        ([{"type": "accept"}], "now called `approve`"),
        ("yes", "An approval is answered like"),
        ({"decisions": []}, "needs 1 decision"),
        ({"decisions": [{"type": "edit"}]}, "edited_action"),
        ({"decisions": [{"type": "respond"}]}, "message"),
    ],
)
def test_a_bad_answer_is_explained_and_changes_nothing(debug, db, answer, says):
    if "respond" in str(answer) and not RESPOND:
        lacks("`respond`")
    run, _ = asked(debug, "approval")
    before = list(sqlite3.connect(db).iterdump())
    with pytest.raises(InputError, match=says):
        run.answer({run.interrupts[0].id: answer})
    with pytest.raises(InputError, match="by interrupt id"):
        run.answer({"decisions": []})
    assert (run.status, list(sqlite3.connect(db).iterdump())) == ("interrupted", before)


def test_a_failure_has_a_post_mortem_that_outlasts_a_restart(debug):
    def spend(state):
        return {"count": state["count"] - 1}

    graph = chain(("sub", chain(("a", visit([], "a")), ("spend", spend))))
    run = debug(graph).start(EMPTY).resume()
    error = debug(graph).open(run.id).error
    assert (run.status, run.next, error) == ("failed", ["sub/spend"], run.error)
    assert (error.type, error.node) == ("KeyError", "sub/spend")
    assert "`sub/spend` read `count`, but nothing has set it" in error.hint
    assert [(frame.function, frame.code) for frame in error.frames] == [
        ("spend", 'return {"count": state["count"] - 1}')
    ]
    assert '"a"' in error.input


def test_retry_runs_only_the_failed_task_and_keeps_untracked_values(debug):
    log, broken = [], [True]

    def shaky(state):
        assert not broken
        return {"trail": [state["calls"]]}

    inner = fan(("a", visit(log, "a")), ("shaky", shaky), schema=Counted)
    nodes = [("count", lambda state: {"calls": 3}), ("sub", inner), ("b", visit(log, "b"))]
    run = finish(debug(chain(*nodes, schema=Counted)).start(EMPTY), lambda run: run.step())
    assert run.retry().status == "failed"
    broken.clear()
    assert run.retry().next == ["sub/merge"]
    assert (run.resume().values["trail"], log) == (["a", 3, "merge", "b"], ["a", "b"])


def test_retry_after_a_router_failed_runs_the_node_again_and_goes_on(debug):
    ways = ["b", None]
    builder = StateGraph(State).add_node("a", visit([], "a")).add_node("b", visit([], "b"))
    builder.add_edge(START, "a").add_conditional_edges("a", lambda state: ways.pop())
    run = debug(builder).start(EMPTY).resume()
    assert (run.error.node, run.values) == ("a", EMPTY)
    assert run.retry().resume().values == {"trail": ["a", "b"]}


def test_retry_can_ask_again(debug):
    run = debug(chain(("ask", lambda state: {"count": int(interrupt("how many?"))}))).start(EMPTY)
    run.resume().answer({run.interrupts[0].id: "many"})
    assert (run.error.answered, run.retry().status) == (True, "failed")
    run.retry(ask_again=True).answer({run.interrupts[0].id: "3"})
    assert run.values["count"] == 3


def test_a_failure_lets_begun_siblings_end_and_starts_no_other(debug):
    log = []
    graph = fan(("boom", failing(log)), ("sub", line(log, "x", "y")), ("z", visit(log, "z")))
    run = debug(graph).start(EMPTY).step("sub").step("boom")
    assert (run.status, run.error.node, log) == ("failed", "boom", ["boom", "x", "y"])


def test_a_failure_among_many_async_tasks_cancels_the_rest_as_soon_as_in_a_plain_run(debug):
    def graph(log):
        begun, all_here = [], asyncio.Event()

        async def each(state):
            begun.append(state)
            if len(begun) == 200:
                all_here.set()
            await (all_here if state["count"] < 3 else asyncio.Event()).wait()
            for _ in range(20 * state["count"]):  # The first ends, the second fails, then this.
                await asyncio.sleep(0)
            log.append(1 // (state["count"] - 1))

        return sends(each, 200)

    plain, watched = [], []
    with pytest.raises(ZeroDivisionError):
        asyncio.run(graph(plain).ainvoke(EMPTY))
    run = debug(graph(watched)).start(EMPTY).resume()
    assert (run.error.type, watched, plain) == ("ZeroDivisionError", [-1], [-1])


@pytest.mark.parametrize(
    ("kind", "has_policy", "tries"),
    [(TimeoutError, True, 1), (ConnectionError, True, 3), (TimeoutError, False, 1)],
)
def test_a_retry_policy_that_does_not_take_the_error_is_pointed_out(debug, kind, has_policy, tries):
    log = []

    def fetch(state):
        log.append("fetch")
        raise kind("No answer.")

    policy = RetryPolicy(initial_interval=0, jitter=False) if has_policy else None
    run = debug(chain(("fetch", fetch, {"retry_policy": policy}))).start(EMPTY).resume()
    assert len(log) == tries
    assert (f"does not take {kind.__name__}" in run.error.hint) == (has_policy and tries == 1)


def test_colliding_writes_name_the_key_and_the_nodes(debug):
    run, _ = asked(debug, "colliding_writes")
    assert (run.error.type, run.error.node) == ("InvalidUpdateError", None)
    assert all(word in run.error.hint for word in ("`a`", "`b`", "`count`"))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_node_that_exits_is_a_failed_run(debug, is_async):
    async def leave(state):
        sys.exit(3)

    run = debug(chain(("leave", leave if is_async else lambda state: sys.exit(3)))).start(EMPTY)
    assert (run.resume().error.type, run.error.node) == ("SystemExit", "leave")


@pytest.mark.parametrize(
    ("input", "says"),
    [
        ({"amount": "ten"}, "`amount`: Input should be a valid number"),
        (3, "Expected dict"),
        (None, "needs an input"),
    ],
)
def test_a_refused_input_is_explained_and_stores_nothing(debug, db, input, says):
    debugger = debug(chain(("a", lambda order: None), schema=Order))
    run = debugger.start({"amount": 1}).resume()
    before = list(sqlite3.connect(db).iterdump())
    for give in (debugger.start, run.follow_up):
        with pytest.raises(InputError, match=says):
            give(input)
    assert (run.status, list(sqlite3.connect(db).iterdump())) == ("finished", before)
    assert run.follow_up({"amount": 2}).values["amount"] == 2


def test_an_input_key_that_langgraph_drops_is_pointed_out(debug):
    (notice,) = debug(line([], "a")).start({"trial": []}).view().notices
    assert "`trial`" in notice
