"""Two runs that are made alike do not differ, whatever ids and times they hold."""

import datetime
import uuid
from contextlib import ExitStack
from typing import Any

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, ToolErrorMiddleware, ToolRetryMiddleware
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.graph import MessagesState

from graphstep import Debugger
from graphstep.analysis.comparison import compare, compare_states
from graphstep.analysis.inspector import Inspector
from tests.engine.shapes import Model, chain, chat
from tests.gallery.test_stepped import ANSWERS


def differences(*runs):
    """Where they part, and the keys and messages that differ at their ends."""
    sides = [Inspector(run) for run in runs]
    states = compare_states(*sides, tuple(len(run.history()) - 1 for run in runs), None)
    parting = compare(*sides).parting
    keys = [key.key for key in states.keys if not key.same]
    return parting and parting.nodes[0], keys, sum(not pair.same for pair in states.messages)


def test_two_runs_of_a_gallery_graph_do_not_differ(every_graph, load, example, context, tmp_path):
    def once(debugger):
        run = debugger.start(example(every_graph), context=context(every_graph), own_store=True)
        while run.status in ("paused", "interrupted"):
            asked = {each.id: ANSWERS[every_graph] for each in run.interrupts}
            run.answer(asked) if asked else run.resume()
        return run

    with Debugger(load(every_graph), tmp_path / "runs.sqlite") as debugger:
        assert differences(once(debugger), once(debugger)) == (None, [], 0)


class Noted(MessagesState):
    note: Any


ORDERS = [str(uuid.uuid4()) for _ in range(2)]


def calling(state):
    call = {"name": "ping", "args": {}, "id": f"call_{uuid.uuid4().hex}"}
    return {"messages": [AIMessage("", tool_calls=[call], id=f"reply-{uuid.uuid4().hex}")]}


def call_id(state):
    return state["messages"][-1].tool_calls[0]["id"]


NO_DIFFERENCE = {
    "id as a key": lambda state, *_: {"note": {each.id: 1 for each in state["messages"]}},
    "id in a text": lambda state, *_: {"note": f"/results/{call_id(state)}_1.txt"},
    "id in a message": lambda state, *_: {"messages": [f"see {call_id(state)}"]},
    "id of its own": lambda *_: {"note": [uuid.uuid4(), f"ticket {uuid.uuid4()}"]},
    "thread": lambda state, config, _: {"note": config["configurable"]["thread_id"]},
    "clock": lambda *_: {
        "note": [datetime.datetime.now(), str(datetime.datetime.now(datetime.UTC))]
    },
    "removal": lambda state, *_: {"messages": [RemoveMessage(state["messages"][0].id)]},
}
DIFFERENCE = {
    "another message's id": lambda state, _, n: {"note": state["messages"][n].id},
    "another removal": lambda state, _, n: {"messages": [RemoveMessage(state["messages"][n].id)]},
    "a value under an id": lambda state, _, n: {"note": {call_id(state): n}},
    "one of the ids given": lambda state, _, n: {"note": state["note"][n]},
    "a model's choice": lambda state, _, n: {"messages": [AIMessage(str(uuid.uuid4()))]},
    "a date": lambda state, _, n: {"note": datetime.datetime(2020, 1, 1 + n)},
}


@pytest.mark.parametrize("case", [*NO_DIFFERENCE, *DIFFERENCE])
def test_an_id_does_not_count_but_what_it_stands_for_does(case, tmp_path):
    def write(state, config):
        return (NO_DIFFERENCE | DIFFERENCE)[case](state, config, config["configurable"]["n"])

    graph = chain(("call", calling), ("write", write), schema=Noted)
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        runs = [
            debugger.start(
                {"messages": ["hi"], "note": ORDERS}, {"configurable": {"n": n}}
            ).resume()
            for n in range(2)
        ]
        node, keys, _ = differences(*runs)
    assert (node, bool(keys)) == (("write", True) if case in DIFFERENCE else (None, False))


def test_an_id_in_the_input_or_in_an_edit_counts(tmp_path):
    graph = chain(("copy", lambda state: {"messages": [state["note"]]}), schema=Noted)
    with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
        runs = [debugger.start({"note": order}).resume() for order in ORDERS]
        assert differences(*runs) == ("__start__", ["messages", "note"], 1)
        start = runs[0].history()[0].id
        forks = [runs[0].fork(start, {"note": str(uuid.uuid4())}).resume() for _ in range(2)]
        assert differences(*forks) == ("copy", ["messages", "note"], 1)


def test_two_orders_of_a_stack_part_where_they_act_differently(tmp_path):
    def run(*layers):
        tries = []

        @tool
        def ping(text: str) -> str:
            """Fail once."""
            tries.append(text)
            return str(1 / (len(tries) - 1))

        agent = create_agent(Model(), [ping], middleware=[PIIMiddleware("email"), *layers])
        return stack.enter_context(Debugger(agent, tmp_path / "runs.sqlite")).start(chat()).resume()

    retry = ToolRetryMiddleware(retry_on=(ZeroDivisionError,), initial_delay=0, jitter=False)
    catch = ToolErrorMiddleware(on_error=lambda error, request: "It failed.")
    with ExitStack() as stack:
        assert differences(run(retry, catch), run(catch, retry))[0] == "tools"
