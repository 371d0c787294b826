import contextlib
import queue
import re
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from graphstep import Breakpoint, InputError
from graphstep.engine.conditions import Condition
from tests.engine.driving import start
from tests.engine.shapes import SHAPES, Model, State, chain, chat, looping, ping_tool, sends, visit

EMPTY = {"trail": []}


def counting():
    def turn(state):
        return {"trail": ["turn"], "count": (len(state["trail"]) + 1) // 3}

    return looping(turn, lambda state: len(state["trail"]) == 8)


def stops(run):
    """How many tasks had run at each pause."""
    found = []
    while run.resume().status == "paused":
        found.append(len(run.path))
    return found


@pytest.mark.parametrize(
    ("point", "expected"),
    [
        (Breakpoint(node="turn"), [1, 2, 3, 4, 5, 6, 7]),
        (Breakpoint(node="turn", when="count == 1"), [3, 4, 5]),
        (Breakpoint(when="count >= 1"), [3]),
        (Breakpoint(when="len(trail) % 3 == 2"), [2, 5]),
        (Breakpoint(when="missing > 1", pending=True), []),
        (Breakpoint(change="count"), [1, 3, 6]),
    ],
)
def test_where_continue_pauses(debug, point, expected):
    assert stops(debug(counting()).start(EMPTY, breakpoints=[point])) == expected


def test_a_breakpoint_inside_a_subgraph_is_stored_and_ends_over_too(debug):
    case = SHAPES["nested_subgraphs"]([])
    run = start(debug(case.graph), case)
    run.breakpoints = [Breakpoint(node="outer/inner/y")]
    run = debug(case.graph).open(run.id).step_over()
    assert (run.next, run.view().reason) == (["outer/inner/y"], "breakpoint on outer/inner/y")


def test_a_condition_on_a_sent_task_reads_its_argument(debug):
    for when, status in [("count == 2", "paused"), ("count == 9", "finished")]:
        graph = chain(("a", visit([], "a")), ("sub", sends(visit([], "each"))))
        run = debug(graph).start(EMPTY, breakpoints=[Breakpoint(node="sub/each", when=when)])
        assert run.resume().status == status


def test_a_tool_breakpoint_pauses_before_the_tool_wherever_it_is_called(debug):
    log = []
    ping = ping_tool(log)
    by_hand = chain(("call", lambda state: {"trail": [ping.invoke({"text": "hi"})]}))

    async def call(state):
        return {"trail": [await ping.ainvoke({"text": "hi"})]}

    for graph, input, node in [
        (create_agent(Model(), [ping]), chat(), "tools"),
        (by_hand, EMPTY, "call"),
        (chain(("call", call)), EMPTY, "call"),
    ]:
        log.clear()
        run = debug(graph).start(input, breakpoints=[Breakpoint(tool="ping")]).resume()
        assert (run.next, run.view().waiting[0].detail, log) == ([node], 'ping {"text": "hi"}', [])
        assert (run.step().path[-1], log) == (node, ["ping hi"])


@pytest.mark.parametrize(
    ("shape", "point", "said"),
    [
        ("sub_agent", Breakpoint(tool="pign"), "no tool `pign`. Did you mean ping?"),
        ("sequence", Breakpoint(tool="ping"), "no tool `ping`. It has none"),
        ("sequence", Breakpoint(change="cuont"), "no key `cuont`. Did you mean count?"),
        ("sequence", Breakpoint(when="len(trial) > 1"), "no key `trial`. Did you mean trail?"),
        ("sequence", Breakpoint(when="state['cuont']"), "no key `cuont`"),
        ("sequence", Breakpoint(when="state.get('cuont')"), "no key `cuont`"),
        ("sequence", Breakpoint(when="state.cuont"), "no key `cuont`"),
        ("sequence", Breakpoint(when="count == true"), "no key `true`"),
        ("sequence", Breakpoint(node="a", when="cuont"), "`a` is given no key `cuont`"),
        ("sequence", Breakpoint(node="__end__"), "no node `__end__`"),
        ("nested_subgraphs", Breakpoint(node="y"), "no node `y`. Did you mean outer/inner/y"),
        ("nested_subgraphs", Breakpoint(node="outer/iner/y"), "Did you mean outer/inner/y"),
        ("sub_agent", Breakpoint(node="tools/modle"), "Did you mean tools/model"),
    ],
)
def test_a_misspelt_name_is_refused(debug, shape, point, said):
    case = SHAPES[shape]([])
    debugger = debug(case.graph)
    with pytest.raises(InputError, match=re.escape(said)):
        start(debugger, case, breakpoints=[point])
    run = start(debugger, case)
    with pytest.raises(InputError, match=re.escape(said)):
        run.breakpoints = [point]
    assert (len(debugger.runs()), run.breakpoints) == (1, ())


def test_names_that_no_schema_declares_are_accepted(debug):
    builder = StateGraph(State).add_node("each", lambda sent: {"trail": [sent["city"]]})
    builder.add_conditional_edges(START, lambda state: [Send("each", {"city": "Oslo"})])
    point = Breakpoint(node="sub/each", when="any(c == 'O' for c in city) and state.keys()")
    graph = chain(("sub", builder.compile()))
    assert debug(graph).start(EMPTY, breakpoints=[point]).resume().next == ["sub/each"]


def test_a_pending_breakpoint_waits_for_a_tool_that_the_run_makes(debug):
    log, point = [], Breakpoint(tool="ping", pending=True)
    server = queue.SimpleQueue()
    server.put(ping_tool(log))
    graph = chain(("call", lambda state: {"trail": [server.get().invoke({"text": "hi"})]}))
    run = debug(graph).start(EMPTY, breakpoints=[point])
    assert (debug(graph).open(run.id).resume().next, log) == (["call"], [])


def test_a_misspelt_attribute_is_an_error_but_one_of_another_class_is_not():
    state = {"messages": [HumanMessage("hi")], "order": Breakpoint(node="a")}
    assert not Condition("messages[-1].tool_calls or order.price").holds(state)
    assert not Condition("order.price").holds(state)
    for text, meant in [("messages[-1].contnet", "content"), ("order.chnage", "change")]:
        with pytest.raises(InputError, match=f"Did you mean {meant}"):
            Condition(text).holds(state)


def test_a_condition_that_cannot_be_worked_out_pauses_and_says_so(debug):
    run = debug(counting()).start(EMPTY, breakpoints=[Breakpoint(when="trail > 3")]).resume()
    assert "`trail > 3` could not be worked out" in run.view().reason


@pytest.mark.parametrize(
    "text",
    ["", "a = 1", "trail.pop()", "a.__class__", "open('f')", "9**9**9", "lambda: 1", "(x := 1)"],
)
def test_a_condition_that_could_do_more_than_read_is_refused(text):
    with pytest.raises(InputError):
        Condition(text)


@pytest.mark.parametrize("text", ["'a' * 10000000000", "'%9999999999d' % 1", "[[0] * 9999] * 9999"])
def test_a_condition_cannot_fill_the_memory(text):
    with pytest.raises(InputError, match="could not be worked out"):
        Condition(text).holds({})


@pytest.mark.parametrize("text", ["seen['new']", "seen.new", "sum(lines)", "1 in lines"])
def test_a_condition_leaves_a_defaultdict_and_an_iterator_as_they_were(text):
    state = {"seen": defaultdict(list), "lines": iter([1, 2])}
    with contextlib.suppress(InputError):
        assert not Condition(text).holds(state)
    assert (state["seen"], list(state["lines"])) == ({}, [1, 2])


def test_a_key_comes_before_a_method_or_a_function_of_its_name():
    state = {"order": {"items": [], "count": 2}}
    assert Condition("order.items == [] and order.count * 2 == len(order.items()) + 2").holds(state)
    assert not Condition("sum").holds(state)


def test_a_condition_reads_only_the_parts_that_it_names():
    ring = [1]
    ring.append(ring)
    assert Condition("len(ring) == 2 and round(ring[0], -99999999) == 0").holds({"ring": ring})


WORDS = st.sampled_from(
    [
        "a",
        "b",
        "1",
        "'x'",
        "[",
        "]",
        "(",
        ")",
        ".get(",
        ".count(",
        "len(",
        "sorted(",
        "+",
        "*",
        "==",
        " in ",
        ",",
    ]
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(WORDS, max_size=7).map("".join))
def test_any_text_is_refused_or_leaves_the_state_alone(text):
    state = {"a": [2, 1], "b": {"x": [1]}}
    with contextlib.suppress(InputError):
        Condition(text).holds(state)
    assert state == {"a": [2, 1], "b": {"x": [1]}}
