"""Checks names each value that the graph's own checkpointer will not bring back."""

import enum
import math
import operator
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, TypedDict
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Send
from pydantic import BaseModel, PrivateAttr, SecretStr, field_validator

from graphstep import Debugger
from graphstep.analysis.symptoms import Examiner
from tests.engine.shapes import chain, fan

DUE = datetime(2027, 3, 1, 9, tzinfo=ZoneInfo("Europe/Berlin"))


class State(TypedDict, total=False):
    v: Any
    log: Annotated[list, operator.add]
    messages: Annotated[list, add_messages]
    live: Annotated[Any, UntrackedValue]


class Price(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def from_euros(cls, euros):
        return euros * 100


class Pet(BaseModel):
    name: str = "rex"
    _visits: int = PrivateAttr(0)


class Dog(Pet):
    tricks: int = 3


class Home(BaseModel):
    pet: Pet


class Stage(enum.Enum):
    PAID = "paid"


@dataclass
class Line:
    sku: str
    tags: set = field(default_factory=set)


def visited():
    pet = Pet()
    pet._visits = 2
    return pet


def local():
    class Draft(BaseModel):
        n: int = 1

    return Draft()


@pytest.fixture
def losses(tmp_path):
    def examine(graph, input=None, config=None):
        with Debugger(graph, tmp_path / "runs.sqlite") as debugger:
            run = debugger.start(input or {}, config).resume()
            assert run.status == "finished", run.error
            found = Examiner({}).examine(run, math.inf).symptoms
        return [each.check for each in found if each.check.code == "lost-in-checkpoint"]

    return examine


def writing(value, **options):
    return chain(
        ("make", lambda state: {"v": value}), ("rest", lambda _: None), schema=State, **options
    )


def test_a_finding_has_the_key_the_node_and_before_and_after(losses):
    (check,) = losses(writing(DUE))
    assert check.message == (
        "`v` loses its time zone after any interrupt or restart. `make` wrote it."
    )
    assert (check.severity, check.involves) == ("finding", ("v", "make"))
    assert (check.before, check.after) == (
        "datetime(2027-03-01 09:00:00+01:00 Europe/Berlin)",
        "datetime(2027-03-01 09:00:00+01:00)",
    )


@pytest.mark.parametrize(
    ("value", "claim"),
    [
        ({"at": [DUE] * 50}, "`v['at'][0]` loses its time zone"),
        ((1, 2), "`v` turns from a tuple into a list"),
        (Price(cents=2), "`v.cents` comes back with another value"),
        (Home(pet=Dog()), "`v.pet` comes back as a Pet and not as a Dog"),
        (visited(), "`v._visits` comes back with another value"),
        (local(), "`v` comes back as a dict and not as a Draft"),
        (defaultdict(list), "`v` loses its default"),
        (Counter("a"), "`v` comes back as a dict and not as a Counter"),
        (deque([1], maxlen=2), "`v` loses its `maxlen`"),
        ({date(2027, 1, 1): 1}, "`v` comes back with other keys"),
        (np.arange(3), "`v` comes back read-only"),
        ({"rows": pd.DataFrame()}, "`v['rows']` holds a DataFrame, which the checkpointer cannot"),
        ([1, threading.Lock()], "`v[1]` holds a lock, which the checkpointer cannot save"),
        (
            ToolMessage("", tool_call_id="1", artifact=[Document("a")]),
            "`v.artifact[0]` comes back as a dict and not as a Document",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_each_kind_of_loss_is_named_once(losses, value, claim):
    assert [check.message[: len(claim)] for check in losses(writing(value))] == [claim]


def test_what_comes_back_as_it_was_is_no_finding(losses):
    whole = [
        *(datetime(2027, 1, 1, tzinfo=zone) for zone in (None, UTC, ZoneInfo("UTC"))),
        *(Decimal("1.50"), UUID(int=1), Path("a"), Stage.PAID, SecretStr("hush"), b"x"),
        *(float("nan"), {1: "a"}, {1, 2}, deque([1]), Line("a", {"b"}), Home(pet=Pet())),
        AIMessage("hi", tool_calls=[{"name": "t", "args": {}, "id": "1"}]),
        AIMessage("hi").text,
    ]
    update = {"v": whole, "messages": [("user", "hi")], "live": threading.Lock()}
    assert losses(chain(("make", lambda state: update), schema=State)) == []


def test_it_is_the_graphs_own_serializer_that_counts(losses):
    pickling = InMemorySaver(serde=JsonPlusSerializer(pickle_fallback=True))
    assert losses(writing(pd.DataFrame({"a": [1]}), checkpointer=pickling)) == []
    strict = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
    assert (
        "as a dict and not as a Line" in losses(writing(Line("a"), checkpointer=strict))[0].message
    )
    unsaved = writing(DUE, checkpointer=False)
    assert losses(chain(("call", lambda state: unsaved.invoke({}) and None))) == []


def test_a_pydantic_state_mends_what_its_fields_declare(losses):
    class Typed(BaseModel):
        pair: tuple[int, int] = (0, 0)
        due: datetime | None = None

    graph = chain(("make", lambda state: {"pair": (1, 2), "due": DUE}), schema=Typed)
    assert [check.involves for check in losses(graph)] == [("due", "make")]


def test_the_writer_is_the_input_a_subgraphs_node_or_the_one_of_parallel_tasks(losses):
    assert losses(writing(1), {"log": [DUE]})[0].message.endswith("It came with the input.")
    (inner,) = losses(chain(("sub", writing(DUE)), schema=State))
    assert inner.involves == ("v", "sub/make")
    writers = ("a", lambda state: {"log": [1]}), ("b", lambda state: {"log": [DUE]})
    assert [check.involves for check in losses(fan(*writers, schema=State))] == [("log[1]", "b")]


def test_a_tasks_result_and_a_sends_argument_are_checked_too(losses):
    plan = task(name="plan")(lambda: DUE)
    (result,) = losses(entrypoint()(lambda _: str(plan().result())), 1)
    assert result.message.startswith("`plan()` loses its time zone")
    builder = StateGraph(State).add_node("pick", lambda _: None).add_node("work", lambda _: None)
    builder.add_edge(START, "pick").add_conditional_edges("pick", lambda _: [Send("work", DUE)])
    (sent,) = losses(builder.compile())
    assert (sent.involves, sent.message[-15:]) == (("Send('work').arg", "pick"), "`pick` sent it.")


def test_a_finding_shows_no_secret(losses):
    key = "hush-" + "z" * 30
    (check,) = losses(writing((key,)), config={"configurable": {"api_key": key}})
    assert "hush" not in repr(check)
