"""The invocations on one thread are the turns of one run."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from graphstep import Debugger, RunStateError
from graphstep.engine.watching.watcher import Watcher
from tests.watching.graphs import State, line, only_run, thread, visit


def ask(state):
    return {"trail": [interrupt("Go on?")]}


def chat():
    return line(greet=visit("greet"), ask=ask).compile(InMemorySaver())


def test_a_chat_and_its_approvals_are_one_run_also_after_a_restart(db):
    graph = chat()
    for given in ({"trail": ["hi"]}, Command(resume="yes"), {"trail": ["more"]}):
        with Watcher(db):
            graph.invoke(given, thread())
    with Watcher(db) as watcher:
        output = graph.invoke(Command(resume="no"), thread())
        run = only_run(watcher)
    assert run.values == output == {"trail": ["hi", "greet", "yes", "more", "greet", "no"]}
    assert (run.status, run.path) == ("finished", ["greet", "ask"] * 2)


def test_another_thread_checkpointer_or_past_is_another_run(watcher):
    first, second = chat(), chat()
    first.invoke({"trail": []}, thread())
    first.invoke({"trail": []}, thread("2"))
    second.invoke({"trail": []}, thread())
    first.invoke(Command(resume="a"), thread())
    second.invoke(Command(resume="b"), thread())
    earliest = list(first.get_state_history(thread()))[-2]
    first.invoke(None, earliest.config)
    trails = sorted(watcher.open(card.id).values["trail"] for card in watcher.runs())
    assert trails == [["greet"], ["greet"], ["greet", "a"], ["greet", "b"]]


def test_the_programs_own_changes_to_a_thread_show_in_its_run(watcher):
    graph = chat()
    graph.invoke({"trail": []}, thread())
    graph.update_state(thread(), {"trail": ["edited"]}, as_node="greet")
    graph.invoke(None, thread())
    output = graph.invoke(Command(resume="yes", update={"trail": ["with it"]}), thread())
    run = only_run(watcher)
    assert run.values == output == {"trail": ["greet", "edited", "with it", "yes"]}
    assert [each.values["trail"][-1:] for each in run.history()] == [
        [],
        ["greet"],
        ["edited"],
        ["with it"],
        ["yes"],
    ]
    assert run.fork(run.history()[-2].id).resume().values == output


def test_a_fork_repeats_no_task_that_had_finished_before_the_watching_began(db):
    ran = []
    builder = StateGraph(State).add_node("ask", ask)
    builder.add_node("pay", lambda state: ran.append("pay") or {"trail": ["paid"]})
    graph = builder.add_edge(START, "ask").add_edge(START, "pay").compile(InMemorySaver())
    graph.invoke({"trail": []}, thread())
    with Watcher(db) as watcher:
        output = graph.invoke(Command(resume="yes"), thread())
        run = only_run(watcher)
        fork = run.fork(run.history()[0].id).resume()
        assert fork.answer({fork.interrupts[0].id: "yes"}).values == output
    assert ran == ["pay"]


def test_each_turn_keeps_its_own_context(db):
    def greet(state, runtime):
        return {"trail": [runtime.context["user"]]}

    graph = line(greet=greet).compile(InMemorySaver())
    with Watcher(db) as watcher:
        for user in ("ann", "bob"):
            graph.invoke({"trail": []}, thread(), context={"user": user})
        live = only_run(watcher)
    with Debugger(graph, db) as later:
        stored = later.open(live.id)
        starts = [each.id for each in stored.history() if each.next]
        assert [stored.fork(at).resume().values["trail"] for at in starts] == [
            ["ann"],
            ["ann", "bob"],
        ]


def test_only_the_program_answers_its_own_run(watcher):
    graph = chat()
    graph.invoke({"trail": []}, thread())
    run = only_run(watcher)
    with pytest.raises(RunStateError, match="Fork it"):
        run.answer({run.interrupts[0].id: "mine"})
    fork = run.fork().resume()
    assert fork.answer({fork.interrupts[0].id: "mine"}).values == {"trail": ["greet", "mine"]}
    assert graph.invoke(Command(resume="its"), thread()) == run.values
    assert run.values == {"trail": ["greet", "its"]}


def test_a_failed_turn_is_retried_in_the_same_run(watcher):
    errors = [ValueError("once")]

    def flaky(state):
        if errors:
            raise errors.pop()
        return {"trail": ["flaky"]}

    graph = line(first=visit("first"), flaky=flaky).compile(InMemorySaver())
    with pytest.raises(ValueError, match="once"):
        graph.invoke({"trail": []}, thread())
    assert only_run(watcher).error.node == "flaky"
    graph.invoke(None, thread())
    assert (only_run(watcher).status, only_run(watcher).path) == ("finished", ["first", "flaky"])
