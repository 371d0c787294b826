"""What the agents, the middleware, the pitfalls and the teams are there to show."""

import runpy
import sys

import pytest
from langchain.agents.middleware import PIIDetectionError
from langgraph.types import Command

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def calls(load, example, context):
    """Every model call of an example, as the debugger records it."""

    def record(name, number=0):
        with Debugger(load(name)) as debugger:
            run = debugger.start(example(name, number), context=context(name, number)).resume()
            count = run.view().model_calls
            return [Inspector(run).model_call(number=n + 1) for n in range(count)]

    return record


def texts(messages):
    return [message.text for message in messages]


def tool_names(call):
    return [tool["function"]["name"] for tool in call.tools]


@pytest.mark.parametrize("name", ["react_by_hand", "react_prebuilt"])
def test_react(name, run, load):
    state = run(name)
    assert (state["llm_calls"], len(state["messages"])) == (3, 7)
    assert len(state["messages"][1].tool_calls) == 2
    assert state["messages"][-1].text.endswith("19 - 15 = 4.")
    endless = " Then ".join(f"calculate {n} + 1." for n in range(8))
    assert load(name).invoke({"messages": [endless]})["llm_calls"] == 6


def test_other_paradigms_reach_the_same_answer_at_a_higher_cost(calls, run):
    names = ["react_by_hand", "plan_and_execute", "reflection", "todo_agent"]
    assert all(run(name)["messages"][-1].text.endswith("= 4.") for name in names)
    made = [calls(name) for name in names]
    assert list(map(len, made)) == [3, 5, 6, 5]
    react, *others = (sum(call.input_tokens for call in each) for each in made)
    assert react < min(others)
    assert {todo["status"] for todo in run("todo_agent")["todos"]} == {"completed"}


def test_pitfalls(run, calls):
    with pytest.raises(ValueError, match="does not follow an AI message"):
        run("pitfall_no_reducer")
    with pytest.raises(KeyError, match="tools"):
        run("pitfall_path_map")
    for name, kinds in {
        "unbound_tools": "human ai",
        "no_way_back": "human ai tool",
        "mutation": "system system human ai tool ai",
    }.items():
        assert [message.type for message in run(f"pitfall_{name}")["messages"]] == kinds.split()
    assert len(run("pitfall_big_result")["messages"][2].text) > 30_000
    assert [call.input_tokens > 7_000 for call in calls("pitfall_big_result")] == [0, 1, 1, 1]


def test_tool_error(run):
    with pytest.raises(LookupError, match="Atlantis"):
        run("tool_error")
    assert "No weather station" in run("tool_error", 1)["messages"][-1].text
    assert "less than or equal to 7" in run("tool_error", 2)["messages"][2].text


def test_pii(run):
    asked, _, result, answer = texts(run("pii")["messages"])
    assert "[REDACTED_EMAIL]" in asked
    assert "**** **** **** 1111" in asked
    assert "[REDACTED_EMAIL], on [REDACTED_PHONE], last seen at 192.0.2.7" in result
    assert "<ip_hash:" in answer
    assert "192.0.2.7" not in answer
    with pytest.raises(PIIDetectionError):
        run("pii", 1)


@pytest.mark.parametrize(("number", "last"), [(0, "tool"), (1, "ai")])
def test_structured_order(run, number, last):
    state = run("structured_order", number)
    assert dict(state["structured_response"]) == {"item": "lamp", "quantity": 2, "city": "Paris"}
    assert state["messages"][-1].type == last


def test_a_run_is_a_thread_and_whoever_goes_on_with_it_reads_it(load, example):
    with Debugger(load("memory")) as debugger:
        run = debugger.start(example("memory")).resume().follow_up(example("memory", 1)).resume()
        assert texts(run.values["messages"])[2:] == ["Who am I?", "You are Leo."]
        other = debugger.start(example("memory", 1)).resume()
        assert "haven't told me" in other.values["messages"][-1].text
        run.follow_up({"messages": ["I am Mia"]}).resume()
        assert Inspector(run).model_call().request[0].text == "I am Leo"


def test_the_store_outlives_a_thread_and_keeps_users_apart(load, example, context):
    name = "long_term_memory"
    with Debugger(load(name)) as debugger:
        runs = [
            debugger.start(example(name, n), context=context(name, n)).resume() for n in range(3)
        ]
        assert ["Leo" in run.values["messages"][-1].text for run in runs] == [True, True, False]


def test_long_chat(run, calls):
    held = texts(run("long_chat")["messages"])
    seen = texts(calls("long_chat")[-1].request)
    assert held[0].startswith("Here is a summary")
    assert (seen[3], held[3]) == ("[cleared]", "It is 13°C and overcast in Paris.")


def test_many_tools(calls, load):
    assert len(load("many_tools").nodes["tools"].bound.tools_by_name) == 30
    offered = tool_names(calls("many_tools")[1])
    assert len(offered) == 5
    assert "cancel_booking" in offered


def test_custom_middleware(run, calls):
    state = run("custom_middleware")
    turn = ["Outer.before_model", "Inner.before_model", "Inner.after_model", "Outer.after_model"]
    assert state["trail"] == [
        *("Outer.before_agent", "Inner.before_agent"),
        *turn * 2,
        *("Inner.after_agent", "Outer.after_agent"),
    ]
    assert state["messages"][2].text.endswith("[Inner] [Outer]")
    manager, guest = (calls("custom_middleware", n)[0] for n in range(2))
    assert manager.request[0].text == "You help a manager with orders. [Outer] [Inner]"
    assert ["refund" in tool_names(call) for call in (manager, guest)] == [True, False]


@pytest.mark.parametrize(("name", "faulty"), [("", True), ("_fixed", False)])
def test_production_stack(calls, name, faulty):
    made = calls(f"production_stack{name}")
    assert ("customer@example.com" in made[0].request[0].text) == faulty
    assert ("timed out" in made[-1].reply.text) == faulty


def test_supervisor(updates):
    paths = [[node for node, _ in updates("supervisor", n)] for n in range(2)]
    assert [path[1::2] for path in paths] == [["researcher", "writer"], ["researcher"]]
    assert set(paths[0][::2]) == {"supervisor"}


def test_swarm(run):
    state = run("swarm")
    assert state["active"] == "billing"
    assert state["messages"][-1].text.endswith("Refunded 99 on order B123.")
    assert "active" not in run("swarm", 1)


def test_hierarchy(run):
    shop, travel = run("hierarchy")["reports"]
    assert shop.startswith("shop: tracker: Order C777")
    assert travel.startswith("travel: forecaster: It is 13°C")


def test_deep_agent(with_memory, example, run):
    graph = with_memory("deep_agent")
    state = graph.invoke(example("deep_agent"), THREAD)
    assert state["__interrupt__"][0].value["action_requests"][0]["name"] == "write_file"
    state = graph.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert state["files"]["/report.md"]["content"] == "It is 19°C and cloudy in Shanghai."
    assert [todo["status"] for todo in state["todos"]] == ["completed"] * 2
    assert run("deep_agent", 1)["messages"][-1].text == "You are Leo."


def test_without_its_extra_the_deep_agent_says_how_to_install_it(gallery, monkeypatch):
    monkeypatch.setitem(sys.modules, "deepagents", None)
    with pytest.raises(ImportError, match=r"graphstep\[deep\]"):
        runpy.run_path(str(gallery / "deep_agent.py"))
