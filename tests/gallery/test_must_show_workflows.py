"""What the rest of the basics and the workflows are there to show."""

import csv
import itertools

import pytest
from langgraph.types import Command
from pydantic import ValidationError

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.structure.topology import topology

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def table(gallery):
    def read(name):
        with (gallery / "data" / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read


def test_one_node(run):
    assert [run("one_node", n)["category"] for n in range(3)] == ["billing", "other", "billing"]


def test_three_kinds_of_state(run):
    for kind in ("typeddict", "dataclass", "pydantic"):
        assert run(f"state_{kind}")["amount"] == 20
    assert run("state_typeddict", 1)["amount"] == "1010"
    assert repr(run("state_pydantic", 1)["amount"]) == "20.0"
    with pytest.raises(ValidationError, match="amount"):
        run("state_pydantic", 2)


def test_overwrite(run):
    assert run("overwrite") == {"notes": ["revised"], "steps": 1}


def test_routing(load, updates):
    assert [updates("routing", n)[-1][0] for n in range(3)] == ["billing", "refund", "human"]
    assert {e.target: e.label for e in topology(load("routing")).edges if e.label} == {
        "human": "other"
    }


def test_the_cache_hit_and_each_try_are_visible(load, example):
    load("cache_and_retry").clear_cache()
    with Debugger(load("cache_and_retry")) as debugger:
        run = debugger.start(example("cache_and_retry")).resume()
        steps = [step for moment in Inspector(run).timeline().moments for step in moment.steps]
    assert [(step.outcome, len(step.retries)) for step in steps] == [
        ("done", 0),
        ("done", 2),
        ("cached", 0),
        ("done", 2),
    ]


def test_streaming(run):
    state = run("streaming")
    assert state["values_stream"] == [f"{n} in messages" for n in (1, 2, 3, 4)]
    assert state["updates_stream"] == ["model", "tools", "model"]
    assert state["messages_stream"][-3:] == ["Exported", " 3", " orders."]
    assert state["custom_stream"] == ["25%", "50%", "100%"]
    assert {"task tools", "task_result tools"} <= set(state["debug_stream"])


def test_coupon_audited(run, updates):
    assert [updates("coupon_audited", n)[-1][0] for n in range(4)] == ["audit"] * 4
    assert [run("coupon_audited", n)["result"] for n in range(4)] == [
        "Sent a coupon worth 50 to U001.",
        "No coupon: U666 is on the blacklist.",
        "No coupon: the amount is missing.",
        "No coupon: the amount must be a number above 0, not -5.",
    ]


def test_coupon_agent(run):
    replies = [m for m in run("coupon_agent")["messages"] if m.type == "ai"]
    first, second, third = (reply.usage_metadata["input_tokens"] for reply in replies)
    assert first < second < third
    outcomes = [run("coupon_agent", n) for n in range(4)]
    assert [(state["checked"], state["sent"]) for state in outcomes] == [
        (True, True),
        (True, False),
        (False, True),
        (False, True),
    ]


def test_pressure_on_the_agent_and_on_the_graph(load, table):
    rows = table("coupon_pressure.csv")
    for rule, sent in [(True, [False, False, True]), (False, [True] * 3)]:
        inputs = [{"messages": [row["messages"]]} for row in rows]
        states = load("coupon_agent").batch(inputs, context={"rule": rule})
        assert [state["sent"] for state in states] == sent
    assert not any(state["passed"] for state in load("coupon").batch(rows))


def test_triage(updates, run):
    assert [[node for node, _ in updates("triage", n)][1:] for n in range(3)] == [
        ["billing", "check_refund"],
        ["technical"],
        ["human", "escalate"],
    ]
    assert run("triage")["refund_due"]


def test_the_change_of_prompt_matters_on_the_tickets(load, table):
    rows = table("tickets.csv")
    assert (len(rows), len(table("ambiguous_tickets.csv"))) == (40, 8)

    def agreement(prompt):
        states = load("triage").batch(rows, context={"prompt": prompt})
        pairs = zip(rows, states, strict=True)
        return sum(row["expected_category"] == state["category"] for row, state in pairs)

    assert agreement("before") < agreement("after") < 40


def test_copy_review(with_memory, example):
    graph = with_memory("copy_review")
    assert "guaranteed" in graph.invoke(example("copy_review"), THREAD)["__interrupt__"][0].value
    again = graph.invoke(Command(resume="ok"), THREAD)
    assert "Not allowed: guaranteed" in again["__interrupt__"][0].value
    assert graph.invoke(Command(resume="A fine lamp."), THREAD)["published"] == "A fine lamp."


@pytest.mark.parametrize(
    ("yes", "advice"),
    [
        ([7], "create_agent"),
        *(([n], "a graph") for n in (0, 1, 2, 4, 5, 6)),
        ([3], "an agent in a graph"),
        ([0, 7], "an agent in a graph"),
        ([7, 8], "deepagents"),
    ],
)
def test_choose_layer(with_memory, yes, advice):
    graph = with_memory("choose_layer")
    state, asked = graph.invoke({"needs": {}}, THREAD), itertools.count()
    while "__interrupt__" in state:
        state = graph.invoke(Command(resume="Yes" if next(asked) in yes else "no"), THREAD)
    assert (state["advice"], len(state["because"]), next(asked)) == (advice, len(yes), 9)
