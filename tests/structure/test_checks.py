import operator
from typing import Annotated, Literal, TypedDict

import pytest
from langchain_core.messages import AnyMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from graphstep.structure.checks import graph_checks


def nothing(state):
    return {}


def found(builder):
    return [(c.code, c.severity, c.involves) for c in graph_checks(builder.compile())]


def test_an_unreachable_node_at_any_depth(chain):
    inner = chain(a=nothing).add_node("lost", nothing)
    assert found(chain(sub=inner.compile())) == [("unreachable-node", "finding", ("sub/lost",))]


def test_a_route_that_cannot_be_drawn_may_reach_anything(chain):
    builder = chain(a=nothing).add_node("b", nothing)
    builder.add_conditional_edges("a", lambda state: state["log"][0])
    assert found(builder) == [("route-not-drawn", "advice", ("a",))]


def test_an_undeclared_command_is_followed_and_reported(chain):
    builder = chain(a=lambda state: Command(goto="b")).add_node("b", nothing)
    assert found(builder) == [("route-not-drawn", "advice", ("a",))]


def test_a_misspelt_goto(chain):
    def a(state) -> Command[Literal["b"]]:
        return Command(goto="b" if state else "bb")

    assert found(chain(a=a).add_node("b", nothing)) == [("route-to-no-node", "finding", ("a",))]


@pytest.mark.parametrize(
    ("b", "severity"), [(nothing, "finding"), (lambda state: {"log": interrupt("?")}, "advice")]
)
def test_no_way_to_the_end(chain, b, severity):
    builder = chain(a=nothing, b=b).add_edge("b", "a")
    assert found(builder) == [("no-way-to-end", severity, ("a", "b"))]


@pytest.mark.parametrize("direct", [False, True])
def test_tools_need_a_way_back_unless_their_result_is_the_answer(direct):
    @tool(return_direct=direct)
    def ping() -> str:
        """Ping."""
        return "pong"

    builder = StateGraph(MessagesState).add_node("llm", nothing).add_edge(START, "llm")
    builder.add_node("tools", ToolNode([ping])).add_edge("tools", END)
    builder.add_conditional_edges("llm", tools_condition)
    expected = [("tools-no-way-back", "finding", ("tools", "llm"))]
    assert found(builder) == ([] if direct else expected)


def test_lists_of_messages_without_a_reducer():
    class State(TypedDict):
        messages: list
        history: list[AnyMessage]
        kept: Annotated[list[AnyMessage], operator.add]
        names: list[str]

    assert found(StateGraph(State).add_node(nothing).add_edge(START, "nothing")) == [
        ("messages-no-reducer", "finding", ("messages",)),
        ("messages-no-reducer", "advice", ("history",)),
    ]


def failing(state):
    raise ConnectionError("the service is down")


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (None, []),
        (nothing, []),
        (failing, []),
        (lambda state: Command(goto="fetch"), ["no-way-to-end"]),
    ],
)
def test_a_node_that_always_raises_loops_only_if_its_handler_leads_back(chain, handler, expected):
    builder = chain(a=nothing).add_node("fetch", failing, error_handler=handler)
    findings = found(builder.add_edge("a", "fetch"))
    assert [code for code, severity, _ in findings if severity == "finding"] == expected
