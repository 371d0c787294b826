import operator
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.tools import tool
from langgraph.channels import EphemeralValue
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from pydantic import BaseModel, Field, SecretStr

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather, refund
from graphstep.structure.describe import describe
from graphstep.views import GraphCard


def view(graph):
    return describe(graph, GraphCard("id", "Title"))


def view_of(state, **options):
    builder = StateGraph(state, **options).add_node("a", lambda state: None).add_edge(START, "a")
    return view(builder.compile())


def by_name(fields):
    return {each.name: each for each in fields}


class Size(Enum):
    SMALL = "s"
    LARGE = "l"


class Everything(TypedDict):
    text: Annotated[str, "What to say"]
    count: NotRequired[int | None]
    ratio: int | float
    flag: bool
    mood: Literal["up", "down"] | None
    size: Size
    items: Annotated[list[str], operator.add]
    handle: object
    _private: str
    passing: Annotated[str, EphemeralValue]


class WithManaged(Everything):
    left: RemainingSteps


def test_a_typeddict_gives_a_field_for_each_key_that_can_be_set():
    described = view_of(WithManaged, input_schema=Everything)
    fields = by_name(described.input_fields)
    assert {name: (each.kind, each.type_name) for name, each in fields.items()} == {
        "text": ("text", "str"),
        "count": ("integer", "int | None"),
        "ratio": ("number", "int | float"),
        "flag": ("boolean", "bool"),
        "mood": ("choice", "'up' | 'down' | None"),
        "size": ("choice", "Size"),
        "items": ("json", "list[str]"),
        "handle": ("json", "object"),
    }
    assert (fields["mood"].choices, fields["size"].choices) == (("up", "down"), ("s", "l"))
    assert fields["text"].description == "What to say"
    assert not any(each.required for each in fields.values())
    assert "left" not in described.state_keys
    assert "left" not in by_name(view_of(WithManaged).input_fields)


@dataclass
class Data:
    amount: float
    notes: Annotated[list, operator.add]
    size: Size = field(default=Size.LARGE, metadata={"description": "How big"})


class Model(BaseModel):
    amount: float
    notes: Annotated[list, operator.add]
    size: Size = Field(Size.LARGE, description="How big")


@pytest.mark.parametrize("schema", [Data, Model])
def test_required_means_that_a_run_fails_without_it(schema):
    graph = StateGraph(schema).add_node("a", lambda s: None).add_edge(START, "a").compile()
    fields = by_name(view(graph).input_fields)
    assert [name for name, each in fields.items() if each.required] == ["amount"]
    assert (fields["size"].default, fields["size"].description) == ("l", "How big")
    assert graph.invoke({"amount": 1})["amount"] == 1
    with pytest.raises((TypeError, ValueError), match="amount"):
        graph.invoke({"notes": []})


def test_a_chat_needs_its_messages_and_shows_no_private_key():
    agent = create_agent(chat_model(), middleware=[ModelCallLimitMiddleware(run_limit=1)])
    for described in (view(agent), view_of(MessagesState)):
        (only,) = described.input_fields
        assert (only.name, only.kind, only.required) == ("messages", "messages", True)


@pytest.mark.parametrize("schema", [dict, int, Annotated[list, operator.add]])
def test_a_state_of_one_value_has_no_form(schema):
    described = view_of(schema)
    assert (described.input_fields, described.state_keys) == (None, ())


def test_an_entrypoints_form_comes_from_its_argument():
    @entrypoint()
    def keyed(request: "Data"): ...

    @entrypoint()
    def single(number: int): ...

    assert list(by_name(view(keyed).input_fields)) == ["amount", "notes", "size"]
    assert view(single).input_fields is None


@dataclass
class Context:
    user: str
    client: "NotImportedAtRunTime" = None  # noqa: F821
    max_tokens: "int" = 10
    api_key: str = "from-the-environment"
    pin: SecretStr | None = None


def test_context_fields_hide_secrets_and_survive_a_bad_annotation():
    fields = by_name(view_of(Data, context_schema=Context).context_fields)
    assert {name: (f.kind, f.required, f.secret, f.default) for name, f in fields.items()} == {
        "user": ("text", True, False, None),
        "client": ("json", False, False, None),
        "max_tokens": ("integer", False, False, 10),
        "api_key": ("text", False, True, None),
        "pin": ("text", False, True, None),
    }


def test_tools_are_found_at_any_depth(chain):
    helper = create_agent(chat_model(), [get_weather])
    by_hand = {"calculator": calculator}

    @tool
    def ask(question: str) -> str:
        """Ask the helper."""
        return helper.invoke({"messages": [question]})

    agent = create_agent(chat_model(), [ask, refund])
    graph = chain(agent=agent, sums=lambda state: by_hand["calculator"].invoke("1")).compile()
    assert sorted(view(graph).tools) == ["ask", "calculator", "get_weather", "refund"]
