"""What each graph is there to show, under plain LangGraph."""

import pytest
from langchain_core.callbacks import get_usage_metadata_callback
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.types import Command

from graphstep.structure.topology import topology

THREAD = {"configurable": {"thread_id": "1"}}


def test_sequence(updates, run):
    assert [(node, list(wrote)) for node, wrote in updates("sequence")] == [
        ("classify", ["category"]),
        ("draft", ["reply"]),
    ]
    assert [run("sequence", n)["category"] for n in range(3)] == ["billing", "other", "billing"]


def test_reducers(run):
    state = run("reducers")
    assert (len(state["notes"]), state["cost"], len(state["messages"])) == (3, 0.03, 2)
    assert state["messages"][1].text.startswith("Thank you!")


def test_parallel(run):
    assert len(run("parallel")["found"]) == 2
    with pytest.raises(InvalidUpdateError, match="found"):
        run("parallel_no_reducer")


def test_loops(run):
    assert run("loop")["tries"] == 3
    with pytest.raises(GraphRecursionError, match="limit of 5"):
        run("endless_loop")


def test_command(updates):
    ends = [updates("command", number)[-1][0] for number in range(3)]
    assert ends == ["auto_refund", "auto_refund", "need_approval"]


def test_send(updates, run):
    assert [node for node, _ in updates("send")] == ["check_one"] * 3
    assert run("send")["checked"] == ["INV-001: valid", "INV-002: valid", "X-17: not valid"]


def test_functional(updates):
    path = [node for node, _ in updates("functional")]
    assert path == ["outline", "write_section", "write_section", "write_guide"]


def test_coupon(load, example, updates, run):
    assert [updates("coupon", n)[-1][0] for n in range(3)] == ["send_coupon", "reject", "reject"]
    forged = load("coupon").stream(example("coupon", 2), stream_mode="values")
    assert [state["passed"] for state in forged] == [True, False, False]
    with pytest.raises(KeyError, match="amount") as raised:
        run("coupon", 3)
    assert "send_coupon" in [entry.name for entry in raised.traceback]


@pytest.mark.parametrize("name", ["coupon_with_writer", "agent_as_node"])
def test_a_blacklisted_user_costs_no_model_call(name, run):
    for number, calls_the_model in enumerate([True, False]):
        with get_usage_metadata_callback() as usage:
            run(name, number)
        assert bool(usage.usage_metadata) == calls_the_model


def test_the_writers_note(run):
    assert run("coupon_with_writer")["note"].startswith("Hello! A coupon worth 50 is on its way.")


@pytest.mark.parametrize(
    ("answer", "decision", "opening"),
    [
        ("approve", "approve", "Refunded 6578"),
        (True, "approve", "Refunded"),
        ("No", "reject", "Sorry"),
    ],
)
def test_refund_approval(with_memory, example, answer, decision, opening):
    graph = with_memory("refund_approval")
    assert "6578" in graph.invoke(example("refund_approval"), THREAD)["__interrupt__"][0].value
    again = graph.invoke(Command(resume="perhaps"), THREAD)
    assert "not a decision" in again["__interrupt__"][0].value
    state = graph.invoke(Command(resume=answer), THREAD)
    assert state["decision"] == decision
    assert state["result"].startswith(opening)


def test_a_small_refund_asks_nobody(updates):
    assert [node for node, _ in updates("refund_approval", 1)] == ["look_up", "refund"]


@pytest.mark.parametrize(("name", "size"), [("weather_agent", (4, 4)), ("guarded_agent", (8, 10))])
def test_nodes_and_edges(load, name, size):
    found = topology(load(name))
    assert (len(found.nodes), len(found.edges)) == size


@pytest.mark.parametrize(("number", "answer"), [(0, "19°C and cloudy"), (2, "上海现在 19°C")])
def test_weather_agent(updates, run, number, answer):
    assert [node for node, _ in updates("weather_agent", number)] == ["model", "tools", "model"]
    messages = run("weather_agent", number)["messages"]
    assert len(messages) == 4
    assert answer in messages[-1].text


def test_runaway_agent(load, run):
    assert len(run("runaway_agent")["messages"]) == 8
    assert len(load("runaway_agent").invoke({"messages": ["hello"]})["messages"]) == 8


EDITED = {"name": "refund", "args": {"order_id": "B123", "amount": 50}}


@pytest.mark.parametrize(
    ("decision", "answer"),
    [
        ({"type": "approve"}, "Refunded 99 on order B123."),
        (
            {"type": "edit", "edited_action": EDITED},
            "The reviewer changed the request first. Refunded 50 on order B123.",
        ),
        ({"type": "reject"}, "I did not run refund: the reviewer rejected it."),
        (
            {"type": "reject", "message": "Too late"},
            "I did not run refund: the reviewer rejected it. Their reason: Too late.",
        ),
        (
            {"type": "respond", "message": "Paid by hand"},
            "The reviewer answered instead: Paid by hand.",
        ),
    ],
)
def test_guarded_agent(with_memory, example, decision, answer):
    graph = with_memory("guarded_agent")
    state = graph.invoke(example("guarded_agent"), THREAD)
    (request,) = state["__interrupt__"][0].value["action_requests"]
    assert (request["name"], request["args"]) == ("refund", {"order_id": "B123", "amount": 99})
    assert "[REDACTED_EMAIL]" in state["messages"][0].text
    state = graph.invoke(Command(resume={"decisions": [decision]}), THREAD)
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "ai"]
    assert state["messages"][-1].text == answer


def test_guarded_agent_sums_up_a_long_chat_without_the_address(with_memory):
    graph = with_memory("guarded_agent")
    for text in ["I am Leo, at customer@example.com", *["Where is order B123?"] * 4, "who am I?"]:
        messages = graph.invoke({"messages": [text]}, THREAD)["messages"]
    assert messages[0].text.startswith("Here is a summary")
    assert "[REDACTED_EMAIL]" in messages[0].text
    assert messages[-1].text == "You are Leo."
