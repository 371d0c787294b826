"""Proofs on named shapes. Wherever one is not to hold, a real run shows that it does not."""

import dataclasses
import operator
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model, wrap_tool_call
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

from graphstep import NotFoundError
from graphstep.models.offline import OfflineModel
from graphstep.models.tools import get_weather, look_up_order, refund
from graphstep.structure.proofs import prove


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    given: Any
    label: str
    labels: list[str]


def logs(name):
    return lambda state: {"log": [name]}


def build(*edges, **nodes):
    builder = StateGraph(State)
    ends = [end for edge in edges for part in edge.split(">") for end in part.split("+")]
    for name in dict.fromkeys([*ends, *nodes]):
        if name not in ("", "end"):
            node = nodes.get(name) or logs(name)
            builder.add_node(name, **node if isinstance(node, dict) else {"action": node})
    for edge in edges:
        source, target = edge.split(">")
        sources = source.split("+") if "+" in source else source or START
        builder.add_edge(sources, END if target == "end" else target)
    return builder


def guarded(first, router=None):
    builder = build(">first", "check>pay", *([] if router else ["first>check"]), first=first)
    if router:
        builder.add_conditional_edges("first", router, ["check"])
    return builder.compile()


JUMP = Command(goto="pay")
HANDLERS = {"go": lambda: JUMP}
changing = {"to": "check"}
leaving = build(">out", out=lambda state: Command(goto="pay", graph=Command.PARENT)).compile()


def lying(state) -> Command[Literal["check"]]:
    return Command(goto="pay")


def computed(state) -> Command[Literal["check"]]:
    return Command(goto=state["label"])


def imported_late(state) -> dict:
    from copy import copy

    return copy(JUMP)


def appended(state):
    commands = []
    commands.append(Command(goto="pay"))
    return commands


def filled_elsewhere(state):
    commands = []
    operator.iadd(commands, [JUMP])
    return commands


def from_a_changed_table(state):
    changing["to"] = state["label"]
    return Command(goto=changing["to"])


def runs_what_it_is_given(state):
    graph = state["given"]["graph"]
    graph.invoke({})
    return {}


def runs_a_leaving_graph(state):
    leaving.invoke({})
    return {}


def in_a_loop(state):
    for each in [JUMP]:
        return each
    return None


class Moody:
    to = "check"

    def __call__(self, state):
        self.to = state["label"]
        return Command(goto=self.to)


class Custom(Runnable):
    def invoke(self, input, config=None, **_):
        return JUMP


GIVEN = {"label": "pay", "given": {"command": JUMP, "make": lambda: JUMP, "graph": leaving}}


@pytest.mark.parametrize(
    ("first", "holds"),
    [
        (lying, False),
        (appended, False),
        (lambda state: JUMP, False),
        (lambda state: Send("pay", {}), False),
        (partial(lambda state, to: Command(goto=to), to="pay"), False),
        (RunnableLambda(dict) | RunnableLambda(lying), False),
        (leaving, False),
        (runs_a_leaving_graph, False),
        (computed, None),
        (imported_late, None),
        (filled_elsewhere, None),
        (from_a_changed_table, None),
        (runs_what_it_is_given, None),
        (in_a_loop, None),
        (Moody(), None),
        (Custom(), None),
        (lambda state: HANDLERS["go"](), None),
        (lambda state: state["given"]["command"], None),
        (lambda state: state["given"]["make"](), None),
        (lambda state: dataclasses.replace(Command(), goto="pay"), None),
        (lambda state: Command(**{"goto": "pay"}), None),
        (eval("lambda state: JUMP"), None),
        (build(">inner", inner=runs_a_leaving_graph).compile(), True),
    ],
)
def test_a_hidden_command_never_gives_holds(first, holds):
    if holds:  # a Command to the parent goes up one graph only
        assert prove(guarded(first), "check", "pay").holds
        assert guarded(first).invoke(GIVEN)["log"] == ["check", "pay"]
        return
    proof = prove(guarded(first), "check", "pay")
    assert guarded(first).invoke(GIVEN)["log"].count("pay") == 2
    assert proof.holds is holds
    assert (proof.bypass[-1] == "pay") if holds is False else proof.doubtful == "first"


def helper(state):
    update = {}
    update["label"] = str(state).lower()
    return update


async def awaits(state):
    reply = await OfflineModel().ainvoke("hello")
    return {"label": reply.text} if reply else None


@pytest.mark.parametrize(
    "first",
    [
        awaits,
        lambda state: state,
        lambda state: helper(state),
        lambda state: State(label="pay"),
        lambda state: Command(update={"label": "pay"}),
        lambda state: Command(goto="check" if state else END),
    ],
)
def test_ordinary_nodes_are_no_cause_for_doubt(first):
    assert prove(guarded(first), "check", "pay").holds


def test_a_path_map_holds_labels_but_not_sends():
    assert prove(guarded(helper, lambda state: state["label"]), "check", "pay").holds
    sending = guarded(helper, lambda state: [Send("pay", {})])
    assert prove(sending, "check", "pay").bypass == (START, "first", "pay")
    assert sending.invoke({})["log"] == ["pay"]
    assert prove(guarded(helper, lambda state: state["given"]), "check", "pay").holds is None


def test_a_router_that_returns_nothing_ends_the_run():
    graph = guarded(logs("first"), lambda state: state["labels"])
    assert graph.invoke({"labels": []})["log"] == ["first"]
    assert [prove(graph, "check", to).holds for to in ("pay", END)] == [True, None]


def test_doubt_beyond_the_gate_or_beside_a_bypass_does_not_matter():
    assert prove(build(">check", "check>pay", check=computed).compile(), "check", "pay").holds
    graph = build(">a", ">pay", "a>check", a=computed).compile()
    assert prove(graph, "check", "pay").bypass == (START, "pay")


def test_a_join_waits_for_all_and_two_edges_do_not():
    assert prove(build(">a", ">check", "a+check>pay").compile(), "check", "pay").holds
    assert prove(build(">a", ">check", "a>pay", "check>pay").compile(), "check", "pay").bypass


def test_a_join_that_may_starve_ends_the_run():
    builder = build("a+b>audit")
    builder.add_conditional_edges(START, lambda state: state["label"], ["a", "b"])
    assert builder.compile().invoke({"label": "a"})["log"] == ["a"]
    assert prove(builder.compile(), "audit").holds is None


def test_a_subgraph_ends_only_when_all_its_branches_have():
    inner = build(">work", ">check").compile()
    graph = build(">sub", "sub>pay", sub=inner).compile()
    assert prove(graph, "sub/check", "pay").holds
    assert prove(graph, "sub", "sub/work").holds
    assert prove(graph, "sub/check", "sub/work").bypass == (
        START,
        "sub",
        "sub/__start__",
        "sub/work",
    )


def test_an_error_handler_can_lead_past_the_gate():
    failing = {"action": lambda state: 1 / 0, "error_handler": lambda state: JUMP}
    graph = build(">check", "check>pay", check=failing).compile()
    proof = prove(graph, "check", "pay")
    assert graph.invoke({})["log"] == ["pay"]
    assert proof.bypass == (START, "check", "__error_handler__check", "pay")
    assert "If `check` fails" in proof.message


@pytest.mark.parametrize(("declared", "holds"), [(["end"], None), (["tools"], False)])
def test_a_jump_to_the_tools_passes_the_model_by(declared, holds):
    @before_model(can_jump_to=declared)
    def hurry(state, runtime):
        return {"jump_to": "tools"} if state["messages"][-1].type == "ai" else None

    agent = create_agent(OfflineModel(), [get_weather], middleware=[hurry])
    call = {"id": "1", "name": "get_weather", "args": {"city": "Paris"}}
    given = {"messages": [{"role": "assistant", "content": "", "tool_calls": [call]}]}
    ran = []
    with suppress(KeyError):
        ran += (node for update in agent.stream(given) for node in update)
    assert ran[1] == "tools"
    assert prove(agent, "model", "get_weather").holds is holds


def test_tools_of_a_sub_agent_count_as_the_agents_own():
    cashier = create_agent(OfflineModel(), [refund])

    @tool
    def delegate(request: str, to: str = "check") -> str:
        """Ask the cashier."""
        return cashier.invoke({"messages": [request]})["messages"][-1].text

    @wrap_tool_call
    def passes_on(request, handler):
        return handler(request)

    agent = create_agent(OfflineModel(), [look_up_order, delegate], middleware=[passes_on])
    assert prove(agent, "look_up_order", "refund").bypass == (START, "model", "tools", "refund")
    assert prove(guarded(agent), "check", "pay").holds


def test_a_node_comes_before_a_tool_of_its_name():
    agent = create_agent(OfflineModel(), [refund])
    graph = build(">agent", "agent>check", "check>refund", agent=agent).compile()
    assert [prove(graph, "check", to).holds for to in ("refund", "tool:refund")] == [True, False]


def test_an_unknown_name_is_refused_with_the_nearest():
    graph = build(">sub", sub=build(">check").compile()).compile()
    with pytest.raises(NotFoundError, match="Did you mean sub/check"):
        prove(graph, "check")


def fan_out(state):
    return [Send("check", {}) for _ in state["labels"]]


def fan_out_or_end(state):
    return [Send("check", {}) for _ in state["labels"]] or END


def command_fan_out(state):
    return Command(goto=[Send("check", {}) for _ in state["labels"]])


@pytest.mark.parametrize(
    ("first", "router", "dead_ends"),
    [(None, fan_out, ("first",)), (command_fan_out, None, ("first",)), (None, fan_out_or_end, ())],
)
def test_a_bypass_through_an_empty_fan_out_is_explained_and_is_no_edge(first, router, dead_ends):
    builder = build(">first", "check>end", first=first)
    if router:
        builder.add_conditional_edges("first", router, ["check"] if dead_ends else ["check", END])
    graph = builder.compile()
    assert "check" not in graph.invoke({"labels": []})["log"]
    proof = prove(graph, "check")
    assert (proof.bypass, proof.dead_ends) == ((START, "first", END), dead_ends)
    assert ("may route nowhere" in proof.message) == bool(dead_ends)
    assert (("first", END) in proof.edges) != bool(dead_ends)
