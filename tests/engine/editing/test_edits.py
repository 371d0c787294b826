"""What you type is what the state becomes, and what was about to run still runs."""

import datetime
import enum
import operator
import sqlite3
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import MessagesState
from langgraph.prebuilt import create_react_agent
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from graphstep import Breakpoint, Debugger, InputError
from graphstep.analysis.inspector import Inspector
from graphstep.engine.values.plain import to_plain
from tests.engine.driving import finish, start
from tests.engine.shapes import SHAPES, Model, chain, chat, line, ping_tool
from tests.engine.test_parallel_pauses import AllAtOnce
from tests.versions.features import layer

EMPTY = {"trail": []}


def at(debug, name, steps, log=None):
    case = SHAPES[name]([] if log is None else log)
    run = start(debug(case.graph), case)
    for _ in range(steps):
        run.step()
    return run


@pytest.mark.parametrize(
    ("name", "steps", "ends_with"),
    [
        ("sequence", 1, ["b", "c"]),
        ("command", 1, ["b", "c"]),
        ("send", 3, [3, 4, 5, 6, 7, 8]),
        ("uneven_join", 1, ["b1", "b2", "b3", "join"]),
        ("uneven_join", 3, ["b3", "join"]),
        ("deferred", 3, ["last"]),
        ("subgraph_with_no_checkpointer", 2, ["y", "z", "b"]),
        ("nested_subgraphs", 4, ["y", "z"]),
        ("interrupt_in_a_subgraph", 3, ["yes to ask 0", "yes to ask 1", "y"]),
        ("delta_channel", 2, ["z"]),
    ],
)
def test_an_edit_replaces_the_value_and_keeps_what_was_next(debug, name, steps, ends_with):
    run = at(debug, name, steps)
    before = run.history()[-1]
    fork = run.fork(before.id, set={"trail": ["typed"]})
    edited = fork.history()[-1]
    assert (edited.values["trail"], edited.next, fork.next) == (["typed"], before.next, before.next)
    assert run.history()[-1].values == before.values
    assert fork.step().status != "failed"
    assert (
        any("typed" in each.values["trail"] for each in fork.history()[-1:])
        or fork.status == "interrupted"
    )
    assert sorted(finish(fork).path) == sorted(finish(run).path)
    assert fork.values["trail"][-len(ends_with) :] == ends_with


def test_an_edit_shows_as_a_change_of_its_own(debug):
    inspector = Inspector(at(debug, "sequence", 1).fork(set={"count": 5}, unset=["trail"]))
    (effect,) = inspector.effects()
    assert [(c.key, c.kind) for c in effect.changes] == [("trail", "removed"), ("count", "added")]
    assert (inspector.state().keys[1].writer, inspector.timeline().moments[-1].note) == (
        "an edit",
        "forked and edited",
    )


def test_untracked_values_and_outer_graphs_can_be_edited(debug):
    assert at(debug, "untracked", 1).fork(set={"calls": 3}).resume().values["trail"] == [None, 3]
    fork = at(debug, "untracked_beside_other_tasks_and_in_sends", 1).fork(set={"calls": 9})
    assert fork.resume().values["trail"] == ["b", 9, 7, 7]
    fork = at(debug, "nested_subgraphs", 4).fork(set={"count": 5}, level=0)
    assert (fork.next, fork.values["count"], fork.resume().values["count"]) == (
        ["outer/inner/y"],
        5,
        5,
    )


def test_an_edit_at_the_end_gives_a_finished_run_that_takes_a_follow_up(debug):
    fork = at(debug, "sequence", 3).fork(set={"trail": ["new"]})
    assert fork.follow_up(EMPTY).resume().values == {"trail": ["new", "a", "b", "c"]}


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("make", [create_agent, create_react_agent])
def test_edited_added_and_removed_tool_calls_reach_the_tools(debug, make):
    log = []
    run = debug(make(Model(), [ping_tool(log)])).start(chat()).run_to("tools")
    messages = to_plain(run.values["messages"])
    calls = messages[-1]["tool_calls"]
    calls[0]["args"]["text"] = "edited"
    calls += [{"name": "ping", "args": {"text": text}} for text in ("two", "three")]
    fork = run.fork(set={"messages": messages})
    assert fork.next == ["tools"] * 3
    fork.step(fork.view().waiting[2].id)
    messages = to_plain(fork.values["messages"])
    del messages[1]["tool_calls"][1]
    last = fork.fork(set={"messages": messages})
    assert (last.next, last.resume().status, log) == (
        ["tools"],
        "finished",
        ["ping three", "ping edited"],
    )


def test_an_edited_call_reaches_the_approver_and_the_tool_of_a_sub_agent(debug):
    log = []
    for run in (at(debug, "approval", 2), at(debug, "sub_agent", 3, log)):
        messages = to_plain(run.history()[-1].values["messages"])
        messages[-1]["tool_calls"][0]["args"]["text"] = "edited"
        fork = run.fork(set={"messages": messages}).resume()
        assert log == ["ping edited"] or fork.view().questions[0].approvals[0].args == {
            "text": "edited"
        }
    assert log == ["ping edited"]


def review(text):
    return {"type": "edit", "edited_action": {"name": "ping", "args": {"text": text}}}


def with_calls(run, text):
    """The conversation, with that text in the last reply's last call."""
    messages = to_plain(run.values["messages"])
    next(m for m in messages[::-1] if m["tool_calls"])["tool_calls"][-1]["args"]["text"] = text
    return messages


@pytest.mark.parametrize("whole_state", [False, True])
def test_an_edited_call_overrules_a_reviewers_earlier_edit_of_it(debug, whole_state):
    log, layers = [], [HumanInTheLoopMiddleware({"ping": True})]
    run = debug(create_agent(AllAtOnce(), [ping_tool(log)], middleware=layers)).start(chat())
    asked = run.resume().interrupts[0].id
    run.answer({asked: {"decisions": [review(f"reviewed {n}") for n in range(3)]}})
    assert all("reviewed" in each.detail for each in run.view().waiting)
    messages = with_calls(run, "mine")
    expected = ["ping mine", "ping reviewed 0", "ping reviewed 1"]
    run.fork(set=(run.values if whole_state else {}) | {"messages": messages}).resume()
    assert sorted(log) == expected
    log.clear()
    run.write_as("HumanInTheLoopMiddleware.after_model", {"messages": messages[-1:]}).resume()
    assert sorted(log) == expected


def test_an_answer_does_not_count_for_a_call_that_was_edited_since(debug):
    log, layers = [], [layer(HumanInTheLoopMiddleware, {"ping": True}, interrupt_mode="per_call")]
    agent = create_agent(AllAtOnce(), [ping_tool(log)], middleware=layers)
    run = debug(agent).start(chat(), breakpoints=[Breakpoint(tool="ping")]).resume()
    run.answer(
        {each.id: review(f"reviewed {each.value['args']['text']}") for each in run.interrupts}
    )
    run.step(next(each.id for each in run.view().waiting if "reviewed a" in each.detail))
    run.breakpoints = []
    fork = run.fork(set={"messages": with_calls(run, "mine")}).resume()
    assert sorted(each.value["args"]["text"] for each in fork.interrupts) == ["b", "mine"]
    assert (finish(fork).status, sorted(log)) == (
        "finished",
        ["ping b", "ping mine", "ping reviewed a"],
    )


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Item(BaseModel):
    name: str
    count: int = Field(1, ge=1)


@dataclass
class Parcel:
    items: list[Item]
    size: Size


class Shop(TypedDict, total=False):
    amount: int
    parcel: Parcel
    items: Annotated[list[Item], operator.add]
    due: datetime.date
    notes: dict[Any, Any]


STOCK = {
    "parcel": Parcel([Item(name="pen")], Size.SMALL),
    "notes": {1: b"\x00", "price": Decimal("1.5"), "tags": {"a"}, "item": Item(name="ink")},
}


def test_typed_json_keeps_the_types_and_untouched_parts(debug):
    run = debug(chain(("a", lambda state: None), schema=Shop)).start(STOCK)
    typed = to_plain(STOCK)
    typed["parcel"]["items"].append({"name": "cap", "count": 2})
    typed["parcel"]["size"] = "large"
    typed["notes"] |= {"price": "2.5", "tags": ["a", "b"], "item": {"name": "nib"}}
    fork = run.fork(set=typed | {"items": [{"name": "new"}], "due": "2030-01-02"}).resume()
    assert fork.values == {
        "parcel": Parcel([Item(name="pen"), Item(name="cap", count=2)], Size.LARGE),
        "items": [Item(name="new")],
        "due": datetime.date(2030, 1, 2),
        "notes": {
            1: b"\x00",
            "price": Decimal("2.5"),
            "tags": {"a", "b"},
            "item": Item(name="nib"),
        },
    }


def test_a_class_defined_in_a_function_keeps_its_type(debug):
    class Local(BaseModel):
        n: int

    class Holder(TypedDict):
        thing: Any
        n: int

    graph = chain(("a", lambda state: {"n": state["thing"].n}), schema=Holder)
    run = debug(graph).start({"thing": Local(n=1)})
    assert [run.fork(set=edit).resume().values["n"] for edit in ({}, {"thing": {"n": 2}})] == [1, 2]


def nested(depth):
    return [nested(depth - 1)] if depth else []


@pytest.mark.parametrize(
    ("edit", "says"),
    [
        ({"amuont": 1}, "no key `amuont`. Did you mean `amount`"),
        ({"amount": "5"}, "`amount` is declared as int"),
        ({"due": "soon"}, "`due` is declared as date"),
        ({"items": [{"count": 1}]}, "`0.name`: Field required"),
        (
            {"parcel": {"items": [{"name": "pen", "count": 0}], "size": "small"}},
            r"`parcel.items\[0\]` is not a valid Item",
        ),
        ({"parcel": {"colour": "red"}}, "which has no `colour`"),
        ({"notes": {"a": "x" * 21_000_000}}, "limit of 20 MB"),
        ({"notes": {"a": nested(150)}}, "limit of 100 levels"),
    ],
)
def test_a_bad_edit_is_explained_and_stores_nothing(debug, db, edit, says):
    run = debug(chain(("a", lambda state: None), schema=Shop)).start(STOCK)
    before = list(sqlite3.connect(db).iterdump())
    with pytest.raises(InputError, match=says):
        run.fork(set=edit)
    assert list(sqlite3.connect(db).iterdump()) == before


def test_a_pydantic_states_own_limits_are_checked(debug):
    run = debug(chain(("a", lambda item: None), schema=Item)).start({"name": "pen"})
    with pytest.raises(InputError, match="greater than or equal to 1"):
        run.fork(set={"count": 0})


CHAT = [
    HumanMessage("hi", id="h"),
    AIMessage("", id="a", tool_calls=[{"name": "ping", "args": {}, "id": "c"}]),
    ToolMessage("pong", id="t", tool_call_id="c", artifact=b"\x01"),
]


def test_messages_can_be_changed_deleted_and_inserted(debug):
    run = debug(chain(("a", lambda state: None), schema=MessagesState)).start({"messages": CHAT})
    _, call, result = to_plain(CHAT)
    typed = [
        {"role": "system", "content": "Be brief."},
        call,
        {**result, "content": "changed"},
        "thanks",
    ]
    messages = run.fork(set={"messages": typed}).resume().values["messages"]
    assert [m.type for m in messages] == ["system", "ai", "tool", "human"]
    assert (messages[1], messages[2].content, messages[2].artifact) == (CHAT[1], "changed", b"\x01")
    for bad, says in [
        ([result], r"`messages\[0\]` is a tool's result, but no message before it"),
        (
            [{"id": "h"}, {"id": "other"}],
            r"`messages\[1\]` is not a message: no message had this id",
        ),
        ([call, call], "id of an earlier message"),
        ([{"type": "robot", "content": ""}], "its type must be"),
        ([{"type": "human"}], "lacks 'content'"),
        ([{"type": "tool", "content": ""}], "tool_call_id"),
        ([3], "is not a message"),
        ("hi", "must be a list"),
    ]:
        with pytest.raises(InputError, match=says):
            run.fork(set={"messages": bad})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.floats(-9, 9) | st.text('a分"', max_size=2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(JSON, max_size=3), st.lists(JSON, max_size=3))
def test_any_json_typed_over_any_other_is_what_the_state_becomes(old, new):
    with Debugger(line([], "a"), ":memory:") as debugger:
        fork = debugger.start({"trail": old, "count": 1}).fork(set={"trail": new})
        assert repr(fork.step().values) == repr({"trail": [*new, "a"], "count": 1})
