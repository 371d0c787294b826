"""What the offline model makes of system prompts, and of tools that organise work."""

from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    FilesystemFileSearchMiddleware,
    ModelRefusalMiddleware,
    TodoListMiddleware,
    ToolSearchMiddleware,
)
from langchain_core.exceptions import ModelRefusalError
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from pydantic import BaseModel

from graphstep.models.offline import Fault, OfflineModel, failing
from graphstep.models.tools import get_weather, look_up_order, refund, send_email


@tool
def shell(command: str | None = None, restart: bool | None = None) -> str:
    """Execute a shell command."""
    return "Pretended to."


@tool
def skip_song() -> str:
    """Play the next song."""
    return "Skipped."


def calls(request, tools, **options):
    agent = create_agent(OfflineModel(), tools, **options)
    messages = agent.invoke({"messages": [request]})["messages"]
    return [(c["name"], c["args"]) for m in messages for c in getattr(m, "tool_calls", ())]


@pytest.mark.parametrize(
    ("prompt", "opening", "first"),
    [
        ("Call look_up_order before refund.", "", "look_up_order"),
        ("Before any refund, look up the order.", "", "look_up_order"),
        ("Call look_up_order before refund.", "Do not look up the order. ", "refund"),
        ("Think before you refund.", "", "refund"),
    ],
)
def test_one_tool_before_another(prompt, opening, first):
    made = calls(f"{opening}Refund 5 on B123.", [look_up_order, refund], system_prompt=prompt)
    assert (made[0][0], made[-1][0]) == (first, "refund")


def test_a_glossary_steers_a_choice():
    class Pet(BaseModel):
        kind: Literal["cat", "dog"]

    model = OfflineModel().with_structured_output(Pet)
    assert model.invoke("It barks").kind == "cat"
    assert model.invoke([("system", "- dog: barks, fetches"), ("user", "It barks")]).kind == "dog"


def test_a_supervisor_finishes_once_named_agents_have_spoken():
    class Route(BaseModel):
        next: Literal["coder", "tester", "FINISH"]

    model = OfflineModel().with_structured_output(Route)
    said = ["Have the coder and the tester fix it."]
    for expected in ("coder", "tester", "FINISH"):
        assert model.invoke(said).next == expected
        said.append(AIMessage("Done.", name=expected))


@pytest.mark.parametrize(
    ("request_", "listed"), [("Weather in Paris?", 0), ("Plan for the weather in Paris.", 2)]
)
def test_only_a_plan_or_several_parts_get_a_to_do_list(request_, listed):
    made = calls(request_, [get_weather], middleware=[TodoListMiddleware()])
    assert [name for name, _ in made].count("write_todos") == listed
    assert ("get_weather", {"city": "Paris"}) in made


def test_a_hidden_tool_is_searched_for_and_then_called():
    layer = ToolSearchMiddleware(searchable_tools=["get_weather"])
    made = calls("What is the weather in Paris?", [get_weather], middleware=[layer])
    assert [name for name, _ in made] == ["tool_search", "get_weather"]


def test_commands_patterns_and_emails(tmp_path):
    tools = [shell, send_email, skip_song]
    assert calls("Run `echo hi`", tools) == [("shell", {"command": "echo hi"})]
    assert calls("Skip this song", tools) == [("skip_song", {})]
    assert calls("Send an email to ada@example.com saying hello", tools) == [
        ("send_email", {"to": "ada@example.com", "text": "hello"})
    ]
    layer = FilesystemFileSearchMiddleware(root_path=str(tmp_path))
    assert calls("Find files matching *.md", [], middleware=[layer]) == [
        ("glob_search", {"pattern": "*.md"})
    ]


@pytest.mark.parametrize("stream_mode", ["values", "messages"])
def test_a_refusal(stream_mode):
    model = OfflineModel(fault=Fault("refusal"))
    agent = create_agent(model, middleware=[ModelRefusalMiddleware()])
    with pytest.raises(ModelRefusalError):
        list(agent.stream({"messages": ["hello"]}, stream_mode=stream_mode))
    with pytest.raises(ValueError, match="Only a model"):
        failing(get_weather, Fault("refusal"))
