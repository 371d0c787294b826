"""The trace of a run: its tree, its rows, and the checks that read it."""

import asyncio
import math
import operator
import random
import subprocess
import sys
import time
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.channels import UntrackedValue
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send, interrupt

from graphs.research_team import graph as team
from graphstep import Debugger
from graphstep.analysis.costs import Price
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.symptoms import Examiner
from graphstep.analysis.trace.printing import trace_json, trace_lines
from graphstep.analysis.trace.rows import ROWS_A_PAGE, Outline
from graphstep.analysis.trace.tree import Trace, read_trace
from graphstep.analysis.trace.views import TraceQuery
from graphstep.models import chat_model
from graphstep.models.tools import get_weather
from tests.engine.driving import finish, start
from tests.engine.random_graphs import random_case

TOPICS = {"topics": ["solar power", "tidal power", "wind power"]}


class Items(TypedDict, total=False):
    items: Annotated[list, operator.add]


def one_node(node, state=Items):
    return StateGraph(state).add_node("work", node).add_edge(START, "work").compile()


def trace_of(run):
    return read_trace(run.reader.resources.database, run.id)


def spans(trace, kind):
    return [span for span in trace.root.walk() if span.kind == kind]


def outline(span):
    """The tree without its times."""
    own = (span.kind, span.name, span.detail, span.said, span.outcome, span.model_calls)
    return (*own, [outline(child) for child in span.children if child.kind != "mark"])


def symptoms(run):
    return {each.check.code: each for each in Examiner({}).examine(run, math.inf).symptoms}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return tmp_path_factory.mktemp("trace") / "runs.sqlite"


@pytest.fixture(scope="module")
def looped(db):
    with Debugger(team, db) as debugger:
        yield debugger.start(TOPICS).resume()


def test_each_sub_agent_has_its_name_its_task_and_its_totals(looped):
    trace = trace_of(looped)
    agents = spans(trace, "agent")
    assert [(each.name, each.detail, each.model_calls, each.loop) for each in agents] == [
        ("researcher", "Search for solar power", 2, (0, "")),
        ("researcher", "Search for tidal power", 16, (8, "search")),
        ("researcher", "Search for wind power", 2, (0, "")),
    ]
    totals = looped.reader.history.totals
    assert sum(each.input_tokens for each in agents) == totals["input_tokens"]
    assert trace.root.output_tokens == totals["output_tokens"]
    assert {call.detail for call in agents[1].walk() if call.kind == "tool"} == {
        '{"query": "tidal power"}'
    }


def test_the_loop_is_one_row_that_unfolds(looped):
    lines = Outline(trace_of(looped))
    rows = lines.page(TraceQuery()).rows
    [repeat] = [row for row in rows if row.kind == "repeat"]
    assert (repeat.times, repeat.model_calls, repeat.tool_calls) == (8, 16, 8)
    assert len(lines.page(TraceQuery(opened={repeat.id: True})).rows) == len(rows) + 40
    folded = lines.page(TraceQuery(others_open=False)).rows
    assert [row.loop for row in folded[1:]] == [None, (8, "search"), None, None]


def test_filters_keep_what_a_match_is_inside_of(looped):
    trace = trace_of(looped)
    lines = Outline(trace)
    page = lines.page(TraceQuery(tool="search", text="WIND"))
    assert [(row.kind, row.is_context) for row in page.rows] == [
        ("turn", True),
        ("agent", True),
        ("tool", False),
    ]
    assert not lines.page(TraceQuery(only="errors")).rows
    assert lines.page(TraceQuery(only="loops")).matches == 8
    costly = [row for row in lines.page(TraceQuery(only="costly")).rows if not row.is_context]
    sizes = sorted(call.input_tokens + call.output_tokens for call in spans(trace, "model"))
    assert sorted(row.input_tokens + row.output_tokens for row in costly) == sizes[-10:]
    followed = lines.page(TraceQuery(instance=spans(trace, "agent")[0].id, tool="search"))
    assert [row.detail for row in followed.rows] == [
        "Search for solar power",
        '{"query": "solar power"}',
    ]


def test_a_place_shows_that_very_call(looped):
    trace, inspector = trace_of(looped), Inspector(looped)
    for agent in spans(trace, "agent"):
        for call in (span for span in agent.walk() if span.kind == "model"):
            place = trace.place(call)
            shown = inspector.model_call(place.at, place.model_call)
            assert shown.request[1].text == agent.detail
            messages = inspector.values(place.at, frame=place.frame)["messages"]
            assert messages[0].text == agent.detail
            assert shown.reply.id in [message.id for message in messages]


def test_costs_add_up(looped):
    [model] = {call["model"] for call in looped.reader.history.model_calls}
    trace = Trace({model: Price(2, 10)})
    trace.extend(looped.reader.history.events)
    expected = (2 * trace.root.input_tokens + 10 * trace.root.output_tokens) / 1e6
    assert (trace.root.cost, trace.root.unpriced) == (pytest.approx(expected), 0)
    assert trace_of(looped).root.unpriced == 20


def test_checks_names_the_agent_that_loops(looped):
    [found] = symptoms(looped).values()
    assert "`researcher` on “Search for tidal power”" in found.check.message
    assert Examiner({}).examine(looped, 0).symptoms == (found,)
    assert "`search` was called 8 times" in found.check.message
    assert trace_of(looped).spans[found.row].owner.detail == "Search for tidal power"


def test_it_prints_without_langgraph(looped, db):
    code = (
        "import sys; from graphstep.storage.database import Database;"
        "from graphstep.analysis.trace import printing, tree;"
        "trace = tree.read_trace(Database(sys.argv[1]), sys.argv[2]);"
        "assert not any(name.startswith(('langgraph', 'langchain')) for name in sys.modules);"
        "print(ascii(printing.trace_lines(trace)))"
    )
    words = [sys.executable, "-c", code, str(db), looped.id]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert printed.strip() == ascii(trace_lines(trace_of(looped)))
    [turn] = trace_json(trace_of(looped))
    assert [child["name"] for child in turn["children"]] == ["research"] * 3 + ["write"]


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_steps_gives_the_same_tree_with_parallel_bars(seed):
    dice, given = random.Random(seed), {"topics": ["solar power", "wind power"]}
    with Debugger(team) as debugger:
        plain, stepped = debugger.start(given).resume(), debugger.start(given)
        while stepped.status == "paused":
            stepped.step(dice.choice(stepped.reader.waiting()).id)
        trace = trace_of(stepped)
        assert outline(trace.root) == outline(trace_of(plain).root)
    first, second, write = trace.root.children[0].children
    assert first.start == second.start == 0
    assert write.start == pytest.approx(max(first.seconds, second.seconds))


def test_the_waterfall_keeps_to_max_concurrency():
    builder = StateGraph(Items).add_node("work", lambda _: time.sleep(0.005))
    graph = builder.add_conditional_edges(START, lambda _: [Send("work", n) for n in range(3)])
    with Debugger(graph) as debugger:
        tasks = spans(trace_of(debugger.start({}, {"max_concurrency": 1}).resume()), "task")
    assert [each.detail for each in tasks] == ["0", "1", "2"]
    assert tasks[2].start == pytest.approx(tasks[0].seconds + tasks[1].seconds)


@pytest.mark.parametrize("is_async", [False, True])
def test_sub_agents_stand_under_the_tool_calls_that_began_them(is_async):
    helper = create_agent(chat_model(), [get_weather], name="helper")

    def ask(city: str) -> str:
        """Ask."""
        return helper.invoke({"messages": [f"Weather in {city}?"]})["messages"][-1].text

    async def ask_async(city: str) -> str:
        """Ask."""
        await asyncio.sleep(0)
        return (await helper.ainvoke({"messages": [f"Weather in {city}?"]}))["messages"][-1].text

    calls = [{"name": "ask", "args": {"city": city}, "id": city} for city in ("Paris", "Shanghai")]
    graph = one_node(ToolNode([tool("ask")(ask_async if is_async else ask)]), MessagesState)
    with Debugger(graph) as debugger:
        run = debugger.start({"messages": [AIMessage("", tool_calls=calls)]}).resume()
        assert (run.status, run.error) == ("finished", None)
        trace = trace_of(run)
    assert {(agent.parent.call_id, agent.detail) for agent in spans(trace, "agent")} == {
        ("Paris", "Weather in Paris?"),
        ("Shanghai", "Weather in Shanghai?"),
    }
    assert trace.root.tool_calls == 4


def test_a_question_in_a_sub_agent_a_fork_and_a_second_turn():
    inner = one_node(lambda _: {"items": [interrupt("Go on?")]})
    with Debugger(one_node(lambda _: inner.invoke({"items": []}))) as debugger:
        run = debugger.start({"items": ["first"]}).resume()
        assert [each.outcome for each in spans(trace_of(run), "task")] == ["interrupted"] * 2
        run.answer({run.interrupts[0].id: "yes"}).resume().follow_up({"items": ["second"]}).resume()
        first, second = trace_of(run).root.children
        fork = trace_of(run.fork().resume())
    assert (first.outcome, second.detail, second.outcome) == (
        "done",
        'items ["second"]',
        "interrupted",
    )
    [agent] = [span for span in first.walk() if span.kind == "agent"]
    assert [each.outcome for each in agent.children] == ["interrupted", "done"]
    assert outline(fork.root.children[0]) == outline(first)
    assert [mark.name for mark in spans(fork, "mark")] == ["answered", "forked"]


def test_tasks_stand_under_their_caller_and_an_error_counts_once():
    @task
    def part(n, password):
        return 1 // n

    @entrypoint()
    def whole(numbers):
        return [part(n, "hunter2-hunter2").result() for n in numbers]

    with Debugger(whole) as debugger:
        trace = trace_of(debugger.start([1, 0]).resume())
    caller, *parts = spans(trace, "task")
    assert [(each.parent, each.detail, each.outcome) for each in parts] == [
        (caller, "n 1", "done"),
        (caller, "n 0", "failed"),
    ]
    assert trace.root.errors == 1


def test_captions_hold_no_secret_and_nothing_untracked():
    class Given(TypedDict):
        api_key: str
        note: str
        session: Annotated[str, UntrackedValue]

    key = "correct-horse-battery-42"
    inner = one_node(lambda _: None, Given)
    builder = StateGraph(Given).add_node("work", lambda state: inner.invoke(state) and None)
    builder.add_conditional_edges(START, lambda state: [Send("work", state)])
    with Debugger(builder) as debugger:
        given = {"api_key": key, "note": f"use {key}", "session": "not-for-storing"}
        trace = trace_of(debugger.start(given, {"configurable": {"api_key": key}}).resume())
    assert {span.detail for span in trace.root.walk()} == {"", "note use <secret>"}


@pytest.mark.parametrize("seed", range(3))
def test_folding_and_paging_lose_no_step(seed):
    dice = random.Random(seed)
    route = [name for _ in range(14) for name in dice.choices("abc", k=2) * dice.randint(1, 5)]
    builder = StateGraph(Items)
    for name in "abc":
        builder.add_node(name, lambda _: {"items": [1]})
    for name in (START, *"abc"):
        builder.add_conditional_edges(name, lambda state: [*route, END][len(state["items"])])
    with Debugger(builder) as debugger:
        run = debugger.start({"items": []}, {"recursion_limit": 999}).resume()
        lines = Outline(trace_of(run))
    repeats = [row for row in lines.rows() if row.kind == "repeat"]
    assert repeats
    opened = {row.id: True for row in repeats}
    pages = [lines.page(TraceQuery(opened=opened, page=n)) for n in range(4)]
    rows = [row for page in pages[: pages[0].pages] for row in page.rows if row.kind == "task"]
    assert [(row.number, row.name) for row in rows] == list(enumerate(route, 1))
    for row in rows[:: ROWS_A_PAGE // 2]:
        page = lines.page(TraceQuery(step=row.step))
        assert page.selected == row.id in [each.id for each in page.rows]


def check_whole(run):
    """Each step and call is in the tree once, where its name says, and the totals are the run's."""
    history, trace = run.reader.history, trace_of(run)
    inside = list(trace.root.walk())
    assert len(inside) == len(set(inside)) == len(trace.spans) + 1
    for step in history.steps:
        span = trace.by_event[step.seq]
        callers = [each.name for each in span.parent.chain() if each.kind == "task"]
        assert span.name == step["name"]
        assert span.name.startswith(f"{callers[0]}/") if callers else span.parent.kind == "turn"
        assert span.owner.id == step["frame"] or span.owner.kind == "turn"
    assert trace.root.model_calls == len(history.model_calls)
    assert trace.root.tool_calls == sum(span.kind == "tool" for span in inside)
    if run.status == "finished":
        assert all(span.outcome for span in inside[1:])
    assert trace_lines(trace)


@pytest.mark.parametrize("seed", range(12))
def test_the_tree_of_a_random_graph_and_of_its_fork_is_whole(seed):
    dice, case = random.Random(seed), random_case(seed, [])
    with Debugger(case.graph) as debugger:
        run = finish(start(debugger, case), lambda run: run.step(dice.choice(run.next)))
        check_whole(run)
        check_whole(finish(run.fork(dice.choice(run.history()).id)))


def model_saying(*replies):
    return GenericFakeChatModel(messages=iter(replies))


@pytest.mark.parametrize("is_told", [False, True])
def test_an_error_that_no_model_reads(is_told):
    @tool
    def refund(order: str) -> str:
        """Refund."""
        raise ValueError("The bank is closed.")

    model = model_saying("Refunding.", "Done.")
    tools = ToolNode([refund], handle_tool_errors=True)

    def work(state):
        model.invoke("Refund A1")
        asked = AIMessage("", tool_calls=[{"name": "refund", "args": {"order": "A1"}, "id": "c1"}])
        [result] = tools.invoke([asked])
        model.invoke([asked, result] if is_told else "Say that it is done")

    with Debugger(one_node(work)) as debugger:
        found = symptoms(debugger.start({}).resume())
    assert list(found) == ([] if is_told else ["tool-error-unread"])


def test_a_cut_reply_and_a_message_that_fills_the_context():
    cut = AIMessage("It began", response_metadata={"finish_reason": "length"})
    asked = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "c1"}])
    picture = HumanMessage([{"type": "image", "base64": "A" * 50_000, "mime_type": "image/png"}])
    request = [picture, asked, ToolMessage("word " * 2000, tool_call_id="c1", name="read")]
    with Debugger(one_node(lambda _: model_saying(cut).invoke(request) and None)) as debugger:
        found = symptoms(debugger.start({}).resume())
    assert list(found) == ["reply-cut", "message-fills-context"]
    assert "A result of `read`, 10,000 characters" in found["message-fills-context"].check.message
