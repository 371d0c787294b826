"""One thread, read without its code."""

import dataclasses
import datetime
import decimal
import enum
import pathlib
import uuid

import ormsgpack
import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Overwrite, Send
from pydantic import BaseModel, SecretStr

from graphstep.analysis.values import conversation_in
from graphstep.common.encoded import Encoded
from graphstep.compat.stock_values import decode
from graphstep.engine.values.plain import to_plain
from graphstep.errors import NotFoundError
from graphstep.features.threads import overview, states
from tests.threads.graphs import Deltas, State, ask, chain, chat, fail, line, refund, say, visit
from tests.threads.owner import on


def labels(view):
    return [f"{row.path}: {row.label}" if row.depth else row.label for row in view.rows]


def test_the_timeline_enters_subgraphs_and_ends_at_the_open_question(owner):
    [asked] = owner.run(refund(), {"trail": []})["__interrupt__"]
    view = owner.view()
    assert labels(view) == [
        *("new input", "__start__", "find"),
        *("review: new input", "review: __start__", "review: check"),
    ]
    assert (view.at, view.is_present) == (view.rows[-1], True)
    [task] = view.tasks
    assert (task.name, task.outcome) == ("review/ask", "interrupted")
    assert [(q.id, q.value) for q in task.questions] == [(asked.id, {"amount": 99})]
    assert owner.view(at=view.rows[2].id).tasks == view.tasks

    inner, outer = (owner.look(states.state, view.at.id, level) for level in (None, 0))
    assert [level.name for level in inner.stack] == ["", "review"]
    assert [(key.name, key.preview, key.writer) for key in inner.keys if key.changed] == [
        ("trail", '["check"]', "review/check")
    ]
    assert [key.preview for key in outer.keys] == ["[]", '"found"']

    owner.run(refund(), Command(resume="yes"))
    then = owner.view(at=view.at.id)
    assert (then.is_present, then.at.answered, then.tasks[0].answers) == (False, True, ("yes",))
    assert (owner.view().tasks, owner.view().card.status) == ((), "finished")


def test_every_state_is_the_one_that_langgraph_gives(owner):
    graph = owner.attach(chat())
    for text in ("one", "two"):
        graph.invoke(say(text), on("t"))
    graph.update_state(on("t"), say("by hand"))
    for snapshot in graph.get_state_history(on("t")):
        values = owner.values(snapshot.config["configurable"]["checkpoint_id"])
        assert values.get("messages", []) == snapshot.values["messages"]
    assert owner.view().at.label == "update_state"
    [effect] = owner.look(states.effects)
    assert [(change.kind, change.after.text) for change in effect.changes] == [("added", "by hand")]
    assert conversation_in(owner.values(), None, 0).messages[1].text == "You said one"


def test_branches_part_where_the_owner_went_back(owner):
    graph = owner.attach(chain(a=visit("a"), sub=line("x"), c=visit("c")))
    graph.invoke({"trail": []}, on("t"))
    after_a = next(s for s in graph.get_state_history(on("t")) if s.next == ("sub",))
    graph.invoke(None, graph.update_state(after_a.config, {"value": "edited"}))
    second = owner.view()
    first = owner.view(head=second.branches[0].head)
    inside = ["sub: new input", "sub: __start__", "sub: x", "sub", "c"]
    assert labels(first) == ["new input", "__start__", "a", *inside]
    assert labels(second) == ["new input", "__start__", "a", "update_state", *inside]
    assert (first.rows[2].branches, second.rows[2].branches) == ((2,), (1,))
    assert [owner.values(view.at.id).get("value") for view in (first, second)] == [None, "edited"]
    assert owner.view(at=first.rows[4].id).branch == first.branch
    assert owner.view(at=first.rows[1].id, head=first.branch.head).branch == first.branch


def test_sends_joins_and_deferred_nodes_are_named_without_the_graph(owner):
    builder = StateGraph(State).add_node("last", visit("last"), defer=True)
    for name in ("a", "each", "b", "join"):
        builder.add_node(name, visit(name))
    builder.add_conditional_edges(START, lambda _: ["a", Send("each", {}), Send("each", {})])
    builder.add_edge("each", "b").add_edge(["a", "b"], "join").add_edge("a", "last")
    owner.run(builder.compile(), {})
    view = owner.view()
    assert labels(view)[2:] == ["a, each ×2", "b", "join", "last"]
    [effect] = owner.look(states.effects, view.rows[2].id)
    assert [write.reducer for write in effect.writes] == ["by a", "by each", "by each"]
    assert effect.leads_to == ("b",)


def test_a_failure_shows_beside_what_its_siblings_wrote(owner):
    builder = StateGraph(State).add_node("a", visit("a")).add_node("b", chain(deep=fail))
    graph = owner.attach(builder.add_edge(START, "a").add_edge(START, "b").compile())
    with pytest.raises(LookupError):
        graph.invoke({}, on("t") | {"max_concurrency": 1})
    failed, done = owner.view().tasks
    assert (failed.name, failed.error) == ("b/deep", "LookupError('no such order')")
    assert (done.name, done.outcome, done.writes[0].preview) == ("a", "done", '["a"]')


def test_delta_channels_are_pieced_together(owner):
    def tidy(state):
        count = len(state["messages"])
        if count == 4:
            return {"messages": [RemoveMessage(state["messages"][0].id)], "files": {"1": None}}
        if count == 7:
            return {"messages": Overwrite([AIMessage("summary", id="s")])}
        return {"messages": [AIMessage(f"at {count}", id="edited")], "files": {str(count): "x"}}

    graph = owner.attach(chain(Deltas, tidy=tidy))
    for turn in range(9):
        graph.invoke(say(f"turn {turn}"), on("t"))
    for snapshot in graph.get_state_history(on("t")):
        values = owner.values(snapshot.config["configurable"]["checkpoint_id"])
        assert {"messages": [], "files": {}} | values == snapshot.values
    assert owner.look(states.state, None, None).keys[0].reducer == states.DELTA


def test_messages_that_were_written_as_pairs_are_a_conversation(sqlite):
    sqlite.run(chat(Deltas), {"messages": [("user", "hi")]})
    assert [message.content for message in sqlite.values()["messages"]] == ["hi", "You said hi"]
    assert [change.kind for change in sqlite.look(states.effects)[0].changes] == ["added"]
    [given] = sqlite.look(states.effects, sqlite.view().rows[0].id)[0].writes
    assert (given.key, given.preview) == ("input", '{"messages": [["user", "hi"]]}')


class Colour(enum.Enum):
    RED = "red"


class Order(BaseModel):
    colour: Colour


@dataclasses.dataclass
class Box:
    order: Order


def test_objects_show_as_their_contents_and_secrets_do_not(owner):
    value = [
        Box(Order(colour=Colour.RED)),
        datetime.datetime(2026, 5, 1, 12, tzinfo=datetime.UTC),
        datetime.date(2026, 5, 1),
        datetime.timedelta(hours=1),
        decimal.Decimal("1.50"),
        uuid.UUID(int=1),
        pathlib.Path("/a/b"),
        {1},
        {(1, 2): b"abc"},
        SecretStr("sk-in-state"),
    ]
    owner.attach(line("a")).invoke({"value": value}, on("t", user="ann", api_key="sk-in-config"))
    assert to_plain(owner.values()["value"]) == to_plain(value)
    assert owner.view().metadata == {"user": "ann", "api_key": "<secret>"}


@pytest.mark.parametrize("module", ["pathlib", "pathlib._local"])
def test_a_path_shows_as_text_whichever_python_and_system_stored_it(module):
    def shown(name, *parts):
        content = ormsgpack.packb([module, name, parts])
        return decode(Encoded("msgpack", ormsgpack.packb(ormsgpack.Ext(1, content))))

    assert shown("PosixPath", "/", "data", "a.pdf") == "/data/a.pdf"
    assert shown("WindowsPath", "C:\\", "data", "a.pdf") == "C:\\data\\a.pdf"


def test_steps_that_were_not_stored_are_not_made_up(owner):
    graph = chain(a=visit("a"), b=visit("b"), ask=ask, c=visit("c"), d=visit("d"))
    owner.run(graph, {"value": 1}, durability="exit")
    owner.run(graph, Command(resume=1), durability="exit")
    assert labels(owner.view()) == ["steps not stored"] * 2


def test_a_long_timeline_comes_in_pages(sqlite):
    sqlite.run(line(*(f"n{n}" for n in range(overview.PAGE_ROWS + 8))), {})
    last = sqlite.view()
    first = sqlite.view(at=last.earlier)
    assert (len(first.rows), len(last.rows)) == (10, overview.PAGE_ROWS)
    assert (first.earlier, first.later, last.later) == (None, last.rows[0].id, None)


def test_what_is_not_there_is_named(owner):
    owner.run(line("a"), {})
    with pytest.raises(NotFoundError, match="no thread 'other'"):
        owner.view("other")
    with pytest.raises(NotFoundError, match="no checkpoint 'nope'"):
        owner.view(at="nope")
