"""A copied thread is an ordinary run."""

import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langgraph.channels import Topic
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import SecretStr

from graphstep.analysis.inspector import Inspector
from graphstep.errors import InputError
from graphstep.features.threads.copying import copy_thread
from tests.threads.graphs import Deltas, State, ask, chain, chat, fail, line, refund, say, visit
from tests.threads.owner import on


def row(owner, label, path=""):
    return next(r.id for r in owner.view().rows if (r.label, r.path) == (label, path))


def test_a_copy_steps_forks_edits_and_outlives_a_restart(owner, debug, tmp_path):
    owner.run(refund(), {"value": 7})
    owner.run(refund(), Command(resume="yes"))
    first = debug(refund())
    copied = copy_thread(first, owner.db, "t", row(owner, "__start__", "review"))
    first.close()
    run = debug(refund()).open(copied.id)
    assert (run.view().card.title, run.view().card.steps) == ("Thread t · value 7", 1)
    assert (run.status, run.path, run.next) == ("paused", ["find"], ["review/check"])
    assert run.step().step().status == "interrupted"
    assert run.answer({run.interrupts[0].id: "no"}).resume().values["value"] == "no"

    fork = run.fork(run.history()[1].id, set={"trail": ["edited"]}).resume()
    fork.answer({fork.interrupts[0].id: 1}).resume()
    owner.run(refund(), {"trail": ["edited"]}, "plain")
    assert fork.values == owner.run(refund(), Command(resume=1), "plain")
    with SqliteSaver.from_conn_string(str(tmp_path / "ours.sqlite")) as stock:
        graph = refund()
        graph.checkpointer = stock
        assert graph.get_state(on(run.id)).values == run.values


def test_yesterdays_failure_happens_again_and_can_be_mended(owner, debug):
    def pay(state):
        return fail(state) if state["value"] is None else {"trail": ["paid"]}

    graph = chain(ask=ask, pay=pay)
    owner.run(graph, {})
    with pytest.raises(LookupError):
        owner.run(graph, Command(resume={owner.view().tasks[0].questions[0].id: None}))
    run = copy_thread(debug(graph), owner.db, "t")
    assert run.next == ["pay"]
    assert "`pay` failed here with LookupError('no such order')" in run.view().notices[0]
    assert run.step().error.frames[-1].function == "fail"
    assert run.fork(set={"value": 1}).resume().values["trail"] == ["paid"]


def test_a_conversation_goes_on_with_its_delta_channels_whole(owner, debug):
    graph = chat(Deltas)
    for turn in range(4):
        owner.run(graph, say(str(turn)))
    run = copy_thread(debug(graph), owner.db, "t")
    assert run.status == "finished"
    theirs = owner.run(graph, say("last"))["messages"]
    ours = run.fork().follow_up(say("last")).resume().values["messages"]
    assert [m.content for m in ours] == [m.content for m in theirs]
    assert [m.note for m in Inspector(run).timeline().moments].count("new input") == 3


def test_each_branch_is_copied_without_the_others(sqlite, debug):
    graph = sqlite.attach(chain(a=visit("a"), sub=line("x", "y"), c=visit("c")))
    first = graph.invoke({}, on("t"))
    after_a = next(s for s in graph.get_state_history(on("t")) if s.next == ("sub",))
    inside = next(s for s in graph.get_state_history(after_a.tasks[0].state) if s.next == ("y",))
    endings = [
        first,
        graph.invoke(None, graph.update_state(after_a.config, {"trail": ["edit"]})),
        graph.invoke(None, after_a.config),
        graph.invoke(None, graph.update_state(inside.config, {"trail": ["inner edit"]})),
    ]
    debugger, branches = debug(graph), sqlite.view().branches
    for branch, ending in zip(branches, endings, strict=True):
        rows = sqlite.view(head=branch.head).rows
        for each in rows[-3:]:
            run = copy_thread(debugger, sqlite.db, "t", each.id)
            assert run.resume().values == ending
            assert run.path[-3:] == ["sub/y", "sub", "c"]


def test_a_join_that_was_saved_too_late_still_runs(sqlite, debug):
    builder = StateGraph(State)
    for name in ("a", "b", "c", "join"):
        builder.add_node(name, visit(name))
    builder.add_edge(START, "a").add_edge(START, "b").add_edge("b", "c")
    graph = builder.add_edge(["a", "c"], "join").compile()
    ending = sqlite.run(graph, {}, durability="sync")
    at = row(sqlite, "a, b")
    saved = sqlite.saver.get_tuple(on("t", checkpoint_id=at))
    saved.checkpoint["channel_values"]["join:a+c:join"].add("c")
    sqlite.saver.put(saved.parent_config, saved.checkpoint, saved.metadata, {})
    run = copy_thread(debug(graph), sqlite.db, "t", at)
    assert run.next == ["c"]
    assert run.resume().values == ending


class Logged(TypedDict, total=False):
    topic: Annotated[list, Topic(str, accumulate=True)]
    extended: Annotated[list, operator.iadd]
    added: Annotated[list, operator.add]
    replaced: list


@pytest.mark.parametrize("words", ["abc", "aaa"])
def test_lists_that_grew_before_they_were_saved_are_not_doubled(owner, debug, monkeypatch, words):
    def writing(word):
        return lambda state: {key: [word] for key in Logged.__annotations__} | {"topic": word}

    steps = [(f"n{place}", writing(word)) for place, word in enumerate(words)]
    graph = StateGraph(Logged).add_sequence(steps).add_edge(START, "n0").compile()
    endings = []
    for _ in range(2):
        unsaved = []
        with monkeypatch.context() as slow:
            slow.setattr(owner.saver, "put", lambda *given, later=unsaved: later.append(given))
            endings.append(owner.run(graph, {"extended": ["in"]}))
        for given in unsaved:
            owner.saver.put(*given)
    after_first = [each.id for each in owner.view().rows if each.label == "n0"]
    for turn, at in enumerate(sorted(after_first)):
        assert owner.values(at)["topic"] == [*words * turn, words[0]]
        run = copy_thread(debug(graph), owner.db, "t", at)
        assert run.values["topic"] == [*words * turn, words[0]]
        assert run.resume().values == run.history()[-1].values == endings[turn]


def test_a_subgraph_that_remembers_brings_its_memory(sqlite, debug):
    def count(state):
        return {"value": (state.get("value") or 0) + 1}

    memory = chain(count=count, checkpointer=True)
    graph = chain(call=lambda state: {"trail": [memory.invoke({})["value"]]})
    sqlite.run(graph, {}), sqlite.run(graph, {})
    debugger, rows = debug(graph), sqlite.view().rows
    for each in rows[len(rows) // 2 :]:
        run = copy_thread(debugger, sqlite.db, "t", each.id).resume()
        assert run.follow_up({}).resume().values == {"trail": [1, 2, 3]}


def test_a_subgraph_that_its_node_makes_is_entered_too(sqlite, debug):
    graph = chain(make=lambda state: chain(x=visit("x"), ask=ask).invoke({}))
    sqlite.run(graph, {})
    run = copy_thread(debug(graph), sqlite.db, "t")
    assert (run.next, run.history()[-1].values) == (["make/ask"], {"trail": ["x"]})
    assert run.answer({run.interrupts[0].id: 5}).resume().values == {"trail": ["x"], "value": 5}


def test_tasks_before_a_subgraph_of_an_entrypoint_are_not_run_again(sqlite, debug):
    calls, inner = [], line("x", "y")

    @task
    def note(name):
        calls.append(name)

    @task
    def nested():
        return inner.invoke({})["trail"]

    @entrypoint()
    def flow(_):
        note("before").result()
        trail = nested().result()
        note("after").result()
        return [*trail, interrupt("more?")]

    sqlite.run(flow, 1)
    run = copy_thread(debug(flow), sqlite.db, "t", row(sqlite, "x", "flow/nested"))
    assert run.next == ["flow/nested/y"]
    run.resume().answer({run.interrupts[0].id: "z"}).resume()
    assert (run.values, calls) == (["x", "y", "z"], ["before", "after", "after"])


@dataclass
class Parcel:
    weight: int


def test_the_projects_own_classes_context_and_thread_id_reach_the_nodes(owner, debug):
    def weigh(state, runtime, config):
        thread = config["configurable"]["thread_id"]
        return {"trail": [state["value"].weight, runtime.context["unit"], thread]}

    graph = chain(weigh=weigh)
    owner.run(graph, {"value": Parcel(3)}, interrupt_before="weigh")
    run = copy_thread(debug(graph), owner.db, "t", context={"unit": "kg"})
    assert run.resume().values["trail"] == [3, "kg", "t"]


def test_a_secret_in_the_state_stays_a_secret(sqlite, debug):
    graph = chain(use=lambda state: {"trail": [len(state["value"].get_secret_value())]})
    sqlite.run(graph, {"value": SecretStr("sk-12345")}, interrupt_before="use")
    run = copy_thread(debug(graph), sqlite.db, "t")
    assert "sk-12345" not in f"{Inspector(run).state()} {run.view()} {sqlite.page()}"
    assert run.resume().values["trail"] == [8]


class Other(TypedDict):
    trail: list


@pytest.mark.parametrize(
    ("graph", "lacks"),
    [
        (line("a", "b"), "no node `find`"),
        (chain(Other, find=visit("find")), "no state key `value`"),
        (chain(find=visit("find"), review=line("check", "approve")), "no node `review/ask`"),
        (entrypoint()(fail), "no node `__start__`"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused_by_name(sqlite, debug, graph, lacks):
    sqlite.run(refund(), {"value": 1})
    debugger = debug(graph)
    with pytest.raises(InputError, match=f"`mine` does not fit this thread: it has {lacks}"):
        copy_thread(debugger, sqlite.db, "t")
    assert not debugger.runs()


def test_turns_that_an_older_version_of_the_graph_ran_are_left_out(sqlite, debug):
    sqlite.run(line("old", "b"), {})
    sqlite.run(line("new", "b"), {}, interrupt_before="b")
    run = copy_thread(debug(line("new", "b")), sqlite.db, "t")
    assert "left out: 1" in run.view().notices[0]
    assert run.resume().values == {"trail": ["old", "b", "new", "b"]}
