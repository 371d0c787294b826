"""A fork and a reopened run have the very values of their snapshot."""

import collections
import copy
import dataclasses
import datetime as dt
import random
import sqlite3
import sys
import threading
from typing import Annotated, Any, TypedDict

import numpy as np
import pandas as pd
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from graphstep import Debugger
from tests.storage import samples
from tests.storage.samples import Cart, Line, Price, described, random_value, sequence


@pytest.fixture
def db(tmp_path):
    return tmp_path / "runs.sqlite"


def reopened(graph, db, run_id):
    with Debugger(graph, db) as debugger:
        return debugger.open(run_id).resume()


def approved(run):
    return run.answer({run.interrupts[0].id: "yes"})


def after_restart(db, make, use):
    """What `use` gives for a state that `make` wrote before a restart."""
    graph = sequence(lambda _: make(), lambda state: {"out": use(state)})
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({}).step().id
    run = reopened(graph, db, run_id)
    assert (run.error, run.view().notices) == (None, ())
    return run.values["out"]


class Everywhere(TypedDict, total=False):
    tracked: Any
    pending: Any
    untracked: Annotated[Any, UntrackedValue]


@pytest.mark.parametrize("seed", range(25))
def test_nested_values_come_back_from_every_place(db, seed):
    rng, seen = random.Random(seed), {}
    value = [random_value(rng), samples.LEAVES[seed % len(samples.LEAVES)]()]

    def make(_):
        get_store().put(("values",), "one", {"value": value})
        sends = [Send("early", None), Send("sent", value)]
        return Command(update={"tracked": value, "untracked": value}, goto=sends)

    def last(state):
        seen.update(state, stored=get_store().get(("values",), "one").value["value"])

    builder = StateGraph(Everywhere).add_node(make).add_node(last).add_edge(START, "make")
    builder.add_node("early", lambda _: {"pending": value}).add_edge("early", "last")
    graph = builder.add_node("sent", lambda arg: seen.update(sent=arg)).compile()
    with Debugger(graph, db) as debugger:
        source = debugger.start({}).step().step("early")
        source.fork().resume()
    forked, expected = described(sorted(seen.items())), ["pending", "sent", "stored", "tracked"]
    seen.clear()
    assert reopened(graph, db, source.id).view().notices == ()
    exact = described([(place, value) for place in (*expected, "untracked")])
    assert forked == described(sorted(seen.items())) == exact


def containers(value):
    """Each list, dict and object's attributes that can be changed in place."""
    inside = vars(value) if isinstance(value, BaseModel | Line | Cart) else value
    if isinstance(inside, list | dict):
        yield inside
        for item in inside.values() if isinstance(inside, dict) else inside:
            yield from containers(item)


@pytest.mark.parametrize("seed", range(2))
def test_each_change_in_place_is_in_its_snapshot(db, seed):
    rng, expected = random.Random(seed), []
    makers = [
        lambda: rng.choice([1, 1.0, True, "1", "x" * 3000]),
        lambda: {"n": 1, "tags": []},
        lambda: {"n": 1.5, "data": rng.choice([b"a", bytearray(b"a"), (1,)])},
        lambda: AIMessage("hello", id=str(rng.random()), response_metadata={"n": 1}),
        lambda: Line([1]),
        lambda: Cart({}),
        lambda: [1] * rng.randrange(200),
    ]

    def change(state):
        target = rng.choice([state["v"], *rng.sample([*containers(state["v"])], 3)])
        if isinstance(target, dict) and "type" in target:
            target["content"] += "!"
        elif isinstance(target, dict):
            target[rng.choice([*target, "n"][:1])] = rng.choice(makers)()
        elif target and rng.random() < 0.6:
            place = rng.randrange(len(target))
            target[place : place + 1] = rng.choice([[], [True], [1.0]])
        else:
            target.insert(rng.randrange(len(target) + 1), rng.choice(makers)())
        for item in state["w"]:
            if rng.random() < 0.1:
                item[len(expected) % 2] += 1
        expected.append(described([state["v"], state["w"]]))

    others = [np.zeros(2), bytearray(2), pd.Series([0, 0]), collections.deque([0, 0])]
    first = {"v": [rng.choice(makers)() for _ in range(120)], "w": [*others, collections.Counter()]}
    with Debugger(sequence(*[change] * 30), db) as debugger:
        past = debugger.start(first).resume().history()[1:]
        assert [described([each.values["v"], each.values["w"]]) for each in past] == expected


def test_a_written_message_that_its_reducer_changes_in_place_is_stored_as_it_was_each_time(db):
    def stamp(messages, new):
        for message in new:
            message.tool_calls[0]["args"]["places"].append(len(messages))
            message.response_metadata["usage"]["cost"] = 1.0
        return messages + new

    def ask(state):
        call = {"name": "look", "args": {"places": []}, "id": "1"}
        usage = {"usage": {"cost": 1}}
        return {"v": [AIMessage("Looking. " * 40, tool_calls=[call], response_metadata=usage)]}

    class Stamped(TypedDict):
        v: Annotated[list, stamp]

    with Debugger(sequence(ask, ask, schema=Stamped), db) as debugger:
        stored = debugger.start({}).resume().history()[-1].values["v"]
    assert [message.tool_calls[0]["args"]["places"] for message in stored] == [[0], [1]]
    assert [repr(message.response_metadata["usage"]["cost"]) for message in stored] == ["1.0"] * 2


def test_an_object_in_two_places_stays_one_object(db):
    def make():
        rows = [{"n": n} for n in range(200)]
        table = pd.DataFrame({"a": [1]})
        return {"v": {"rows": rows, "table": table}, "w": (rows[150], Cart(table), rows[150])}

    def use(state):
        row, cart, again = state["w"]
        return [row is state["v"]["rows"][150] is again, cart.item is state["v"]["table"]]

    assert after_restart(db, make, use) == [True, True]


@pytest.mark.parametrize("seed", range(2))
def test_rows_of_a_long_table_that_come_to_be_shared_and_cease_to_are_so_in_each_snapshot(db, seed):
    rng, expected = random.Random(seed), []

    def sharing(state):
        first = {}
        return [first.setdefault(id(row), len(first)) for row in (*state["v"], *state["w"])]

    def change(state):
        rows, place = state["v"], rng.randrange(1500)
        state["w"][:] = rng.choice([[], [], [rows[place]], rows[place : place + 900]])
        rows[:] = {id(row): row for row in rows}.values()
        added = rng.choice([[], [{"n": rng.random()}], [rows[place]], rows[place : place + 900]])
        rows.extend(added)
        rows[rng.randrange(1500)]["n"] += 1
        expected.append((sharing(state), copy.deepcopy(rows)))

    first = {"v": [{"n": n, "text": f"{n:>80}"} for n in range(2500)], "w": []}
    with Debugger(sequence(*[change] * 25), db) as debugger:
        past = debugger.start(first).resume().history()[1:]
        assert [(sharing(each.values), each.values["v"]) for each in past] == expected


def test_cycles_and_great_depth_and_many_times_shared_parts_come_back(db):
    def make():
        cart, deep, doubled = Cart([]), [], ["leaf"]
        cart.item.append(cart)
        for _ in range(150):
            deep = [deep]
        for _ in range(30):
            doubled = [doubled, doubled]
        return {"v": (cart, deep, doubled)}

    def use(state):
        cart, deep, doubled = state["v"]
        return [cart.item[0] is cart, len(repr(deep)), doubled[0] is doubled[1]]

    assert after_restart(db, make, use) == [True, 302, True]


def test_classes_made_in_a_function_come_back_as_those_of_the_new_graph(db):
    def make_graph():
        @dataclasses.dataclass
        class Order:
            total: int

        class Book(dict):
            pass

        def use(state):
            return {"out": [type(each) for each in state["v"]] == [Order, Book]}

        return sequence(lambda _: {"v": [Order(1), Book()]}, use)

    graph = make_graph()
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({}).step().id
    assert reopened(graph, db, run_id).values["out"] is True


def test_a_fork_copies_all_but_the_connection_itself(db):
    connection = sqlite3.connect(":memory:", check_same_thread=False)

    def make(_):
        counts = collections.defaultdict(lambda: 10)
        return {"v": Cart({"connection": connection, "table": pd.Series([1]), "counts": counts})}

    def use(state):
        held = state["v"].item
        held["table"] += 1
        held["counts"]["a"] += 1
        return {"out": [held["connection"] is connection, held["table"][0], held["counts"]["a"]]}

    with Debugger(sequence(make, use), db) as debugger:
        source = debugger.start({}).step()
        ends = [run.resume().values["out"] for run in (source.fork(), source.fork(), source)]
    assert ends == [[True, 2, 11]] * 3
    assert any("`v` holds a Connection" in notice for notice in source.view().notices)


def test_a_lock_in_an_artifact_takes_no_message_with_it(db):
    found = ToolMessage("found", tool_call_id="1", artifact={"lock": threading.Lock(), "n": (1,)})
    graph = sequence(
        lambda _: {"messages": [found]}, lambda _: {"messages": ["bye"]}, schema=MessagesState
    )
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({"messages": [HumanMessage("hi")]}).step().id
    run = reopened(graph, db, run_id)
    assert [message.content for message in run.values["messages"]] == ["hi", "found", "bye"]
    assert run.values["messages"][1].artifact["n"] == (1,)
    assert any("`messages` held a lock" in notice for notice in run.view().notices)


def test_a_class_that_is_gone_or_edited_loses_nothing_else(db, monkeypatch):
    value = {"shelf": samples.Shelf([1]), "price": Price(cents=2), "line": Line(1), "pair": (1, 2)}
    graph = sequence(lambda _: {"v": value}, lambda state: {"out": copy.copy(state["v"])})
    with Debugger(graph, db) as debugger:
        run_id = debugger.start({}).step().id
    fields = ["item", "doubled", ("notes", list, dataclasses.field(default_factory=list))]
    edited = dataclasses.make_dataclass("Line", fields, namespace={"__module__": samples.__name__})
    monkeypatch.setattr(samples, "Line", edited)
    monkeypatch.delattr(sys.modules[samples.__name__], "Shelf")
    monkeypatch.delattr(sys.modules[samples.__name__], "Price")
    run = reopened(graph, db, run_id)
    out = run.values["out"]
    assert (out["line"], out["pair"], out["price"]) == (edited(1, (1, 2)), (1, 2), {"cents": 200})
    shelf, price = run.view().notices
    assert shelf.startswith("`v` held a Shelf, which can no longer be loaded")
    assert price.startswith("`v` held a Price, whose class this project does not have")


def test_after_an_answer_a_node_gets_what_a_plain_resume_gives_it_in_any_fork(db):
    def make(_):
        return {"v": [(1, 2), Price(cents=2), dt.datetime(2024, 1, 1, tzinfo=samples.BERLIN)]}

    def ask(state):
        return {"w": (interrupt("Go on?"), repr(state["v"]))}

    graph = sequence(
        make, ask, lambda s: {"out": repr([s["v"], s["w"]])}, checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "1"}}
    graph.invoke({}, config)
    plain = graph.invoke(Command(resume="yes"), config)["out"]
    assert "20000" in plain
    with Debugger(graph, db) as debugger:
        run, left = (approved(debugger.start({}).resume()) for _ in range(2))
        forks = [run.fork(), run.step().fork()]
        assert [each.resume().values["out"] for each in (run, *forks[1:])] == [plain] * 2
        again = forks[0].resume()
        assert (approved(again).resume() if again.interrupts else again).values["out"] == plain
    assert reopened(graph, db, left.id).values["out"] == plain
