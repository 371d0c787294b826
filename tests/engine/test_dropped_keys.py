"""A key that a node returns and the state lacks is named, though LangGraph says nothing of it."""

import math
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send
from typing_extensions import TypedDict

from graphstep.analysis.inspector import Inspector
from graphstep.analysis.symptoms import Examiner
from tests.engine.shapes import State, chain

EMPTY = {"trail": []}


class Private(TypedDict, total=False):
    count: int
    scratch: str


class Budgeted(State, total=False):
    left: RemainingSteps


def dropped(run):
    symptoms = Examiner({}).examine(run, math.inf).symptoms
    return [each.check for each in symptoms if each.check.code == "key-dropped"]


async def misspelt(state):
    return {"cuont": 1}


def assigned(state):
    state["cuont"] = 1
    return state


@pytest.mark.parametrize(
    "node",
    [
        lambda state: {"cuo" + "nt": 1, "trail": ["a"]},
        lambda state: Command(update={"cuont": 1}),
        lambda state: [Command(update={"trail": ["a"]}), {"cuont": 1}],
        assigned,
        misspelt,
    ],
)
def test_a_key_that_the_state_lacks_is_named_with_the_nearest_one(debug, node):
    run = debug(chain(("a", node))).start(EMPTY).resume()
    assert "cuont" not in run.values
    (found,) = dropped(run)
    assert found.message == "`a` returned `cuont`, which the state does not have."
    assert found.explanation.startswith("It may have meant `count`.")
    assert Inspector(run).effects()[0].step.unknown_keys == ("cuont",)


def test_it_is_still_named_in_a_subgraph_a_fork_and_a_reopened_run(debug):
    graph = chain(("inner", chain(("a", lambda state: {"total": 1}))), ("b", lambda state: {}))
    run = debug(graph).start(EMPTY).resume()
    early, late = (run.fork(run.history()[place].id).resume() for place in (0, -2))
    for each in (run, early, late, debug(graph).open(run.id)):
        assert [check.involves for check in dropped(each)] == [("inner/a",)]


def test_a_tools_command_counts(debug):
    @tool
    def remember(call: Annotated[str, InjectedToolCallId]) -> Command:
        """Note the user's name."""
        return Command(update={"user": "A", "messages": [ToolMessage("Noted.", tool_call_id=call)]})

    graph = chain(("tools", ToolNode([remember])), schema=MessagesState)
    asking = AIMessage("", tool_calls=[{"name": "remember", "args": {}, "id": "1"}])
    (found,) = dropped(debug(graph).start({"messages": [asking]}).resume())
    assert found.message.startswith("`tools` returned `user`,")


def test_a_node_that_makes_up_many_keys_is_named_once(debug):
    def fan(state):
        return [Send("a", {"number": number}) for number in range(20)]

    def a(given):
        return {f"{given['number']} {other}" * 100: 1 for other in range(1000)}

    graph = StateGraph(State).add_node(a).add_conditional_edges(START, fan).compile()
    (found,) = dropped(debug(graph).start(EMPTY).resume())
    assert len(found.message) < 1500


def test_a_secret_that_is_used_as_a_key_is_not_stored(debug):
    secret = "sk-" + "k3y" * 12
    graph = chain(("a", lambda state, config: {config["configurable"]["api_key"]: 1}))
    (found,) = dropped(debug(graph).start(EMPTY, {"configurable": {"api_key": secret}}).resume())
    assert secret not in found.message


def passing_on_a_send():
    builder = StateGraph(State).add_node("a", lambda given: {**given, "count": 1})
    return builder.add_conditional_edges(START, lambda _: [Send("a", {"item": 1})]).compile()


def with_a_private_state():
    def read(state: Private):
        return {"count": len(state["scratch"])}

    return chain(("a", lambda state: {"scratch": "abc"}), ("b", read))


def functional():
    @task
    def look_up():
        return {"anything": 1}

    @entrypoint()
    def workflow(given):
        return look_up().result() | {"more": 2}

    return workflow


INNER = chain(("note", lambda state: {"scratch": "x"}), schema=Private)


@pytest.mark.parametrize(
    "graph",
    [
        chain(("inner", INNER)),
        chain(("calls", lambda state: INNER.invoke({}))),
        chain(("all", lambda state: dict(state)), schema=Budgeted),
        chain(("whole", lambda state: {"any": "key"}), schema=dict),
        passing_on_a_send(),
        with_a_private_state(),
        functional(),
    ],
)
def test_keys_that_are_passed_on_or_declared_elsewhere_are_no_mistake(debug, graph):
    run = debug(graph).start(EMPTY).resume()
    assert (run.status, dropped(run)) == ("finished", [])
