"""Step, Over, Out, Continue, run to, Play, Pause and Stop."""

import asyncio
import contextlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain.agents import create_agent
from langgraph.func import entrypoint

from graphstep import Budget, InputError, RunStateError
from tests.engine.driving import start
from tests.engine.shapes import (
    SHAPES,
    Model,
    avisit,
    chain,
    chat,
    fan,
    line,
    looping,
    ping_tool,
    sends,
    visit,
)

EMPTY = {"trail": []}


def begun(debug, name):
    log = []
    case = SHAPES[name](log)
    return start(debug(case.graph), case), log


def test_a_run_starts_paused_and_steps_one_task_at_a_time(debug):
    run, log = begun(debug, "sequence")
    assert (run.status, run.next, run.path, log) == ("paused", ["a"], [], [])
    run.step()
    assert (run.status, run.next, run.values, log) == ("paused", ["b"], {"trail": ["a"]}, ["a"])
    run.resume()
    assert (run.status, run.next, run.error) == ("finished", [], None)
    assert [(each.next, each.values["trail"]) for each in run.history()] == [
        (["a"], []),
        (["b"], ["a"]),
        (["c"], ["a", "b"]),
        ([], ["a", "b", "c"]),
    ]
    with pytest.raises(RunStateError, match="has finished"):
        run.step()


def test_step_enters_a_subgraph_over_passes_it_and_out_leaves_it(debug):
    run, _ = begun(debug, "nested_subgraphs")
    assert run.step().next == ["outer/m"]
    assert run.step().step().next == ["outer/inner/x"]
    assert (run.history()[-1].subgraph, run.values) == ("outer/inner", EMPTY)
    assert run.step_out().next == ["z"]
    run, _ = begun(debug, "nested_subgraphs")
    assert run.step_over().next == ["z"]


def test_parallel_tasks_all_wait_and_any_may_go_first(debug):
    log = []
    run = debug(fan(*((name, visit(log, name)) for name in "abc"))).start(EMPTY)
    assert run.next == ["a", "b", "c"]
    run.step("c")
    assert (log, run.next, run.values) == (["c"], ["a", "b"], {"trail": ["c"]})
    with pytest.raises(InputError, match=r"`c` is not waiting\. These are: a, b"):
        run.step("c")
    assert run.resume().values == {"trail": ["a", "b", "c", "merge"]}


def test_more_sends_than_threads_all_wait_and_can_be_told_apart(debug):
    run = debug(sends(lambda state: {"trail": [state["count"]]}, 40)).start(EMPTY)
    waiting = run.view().waiting
    assert (run.next, waiting[33].detail) == (["each"] * 40, '{"count": 33}')
    assert run.step(waiting[33].id).values == {"trail": [33]}


@pytest.mark.parametrize("is_async", [False, True])
def test_max_concurrency_holds_while_every_task_shows(debug, is_async):
    busy, peak = [], []

    def each(state):
        busy.append(1), peak.append(len(busy)), time.sleep(0.01), busy.pop()

    async def aeach(state):
        await asyncio.to_thread(each, state)

    run = debug(sends(aeach if is_async else each, 8)).start(EMPTY, {"max_concurrency": 2})
    assert len(run.next) == 8
    assert (run.resume().status, max(peak)) == ("finished", 2)


def test_continue_frees_a_stepped_task_that_waits_for_its_sibling(debug):
    meeting = threading.Barrier(2)
    meet = lambda state: {"trail": [meeting.wait(10) > -1]}  # noqa: E731
    run = debug(fan(("a", meet), ("b", meet))).start(EMPTY)
    with ThreadPoolExecutor() as pool:
        stepping = pool.submit(run.step)
        while not meeting.n_waiting:
            time.sleep(0.001)
        assert (run.status, run.view().running, run.next) == ("running", ("a",), ["b"])
        assert run.resume().status == stepping.result().status == "finished"


def test_run_to_pauses_before_a_node_at_any_depth(debug):
    run, log = begun(debug, "nested_subgraphs")
    assert (run.run_to("outer/inner/y").next, log) == (["outer/inner/y"], ["m", "x"])
    with pytest.raises(InputError, match="no node `y`"):
        run.run_to("y")


def test_a_budget_of_nodes_pauses_an_endless_loop(debug):
    graph = looping(visit([], "turn"), lambda state: False)
    run = debug(graph).start(EMPTY, {"recursion_limit": 1000})
    assert len(run.resume(Budget(nodes=25)).path) == 25
    assert (run.status, run.view().reason) == ("paused", "it has run 25 nodes without a stop")
    assert len(run.play(0, Budget(nodes=5)).path) == 30


def test_a_budget_of_model_calls_holds_between_nodes_and_inside_one(debug):
    calls = []
    model = Model(rounds=10**6, calls=calls)
    debug(create_agent(model, [ping_tool([])])).start(chat()).resume(Budget(model_calls=4))
    assert len(calls) == 4

    @entrypoint()
    def chatter(text):
        while True:
            model.invoke(text)

    run = debug(chatter).start("hi").resume(Budget(model_calls=3))
    assert (run.status, run.next, len(calls)) == ("paused", ["chatter"], 7)
    run.resume(Budget(model_calls=3))
    assert len(calls) == 10


@pytest.mark.parametrize("command", [lambda run: run.resume(), lambda run: run.play(0.01)])
def test_pause_lets_the_busy_task_end_and_no_other_begin(debug, command):
    def turn(state):
        if len(state["trail"]) == 2:
            run.pause()
        return {"trail": ["turn"]}

    run = debug(looping(turn, lambda state: False)).start(EMPTY)
    assert (command(run).status, len(run.path)) == ("paused", 3)


def test_stop_is_at_once_and_discards_what_the_node_does_later(debug):
    entered, go_on, log = threading.Event(), threading.Event(), []

    def stuck(state, runtime):
        entered.set(), go_on.wait(10)
        runtime.store.put(("notes",), "late", {"a": 1})
        return {"trail": ["late"]}

    debugger = debug(chain(("stuck", stuck), ("b", visit(log, "b"))))
    run = debugger.start(EMPTY)
    with ThreadPoolExecutor() as pool:
        moving = pool.submit(run.resume)
        entered.wait(10)
        assert run.stop().status == moving.result().status == "stopped"
    assert not run.wait_ended(0)
    go_on.set()
    assert run.wait_ended(10)
    reopened = debug(debugger.resources.graph).open(run.id)
    assert (reopened.status, reopened.values, reopened.path, log) == ("stopped", EMPTY, [], [])
    assert debugger.resources.store.search(("notes",)) == []


def test_stop_inside_a_subgraph_starts_no_fallback_retry_or_handler(debug):
    log = []
    inner = line(log, "x", "y")

    def careful(state):
        try:
            return inner.invoke(state)
        except Exception:
            log.append("fallback")

    graph = fan(
        ("careful", careful, {"error_handler": visit(log, "handler")}), ("b", visit(log, "b"))
    )
    run = debug(graph).start(EMPTY).step("careful").step().stop()
    assert (run.wait_ended(10), log) == (True, ["x"])


def test_a_stopped_node_whose_thread_runs_on_starts_no_subgraph_model_or_tool(debug):
    entered, go_on, done, log = threading.Event(), threading.Event(), threading.Event(), []
    starters = [line(log, "x"), Model(calls=log), ping_tool(log)]

    def stuck(state):
        entered.set(), go_on.wait(10)
        for starter, input in zip(starters, (EMPTY, "hi", {"text": "hi"}), strict=True):
            with contextlib.suppress(BaseException):
                starter.invoke(input)
        done.set()

    run = debug(chain(("stuck", stuck), ("b", avisit(log, "b")))).start(EMPTY)
    threading.Thread(target=run.step).start()
    entered.wait(10)
    assert run.stop().wait_ended(10)
    go_on.set()
    assert (done.wait(10), log) == (True, [])


def test_a_stopped_node_that_blocks_the_event_loop_holds_up_no_later_run(debug):
    entered, go_on = threading.Event(), threading.Event()

    async def stuck(state):
        entered.set(), go_on.wait(30)

    run = debug(chain(("stuck", stuck))).start(EMPTY)
    threading.Thread(target=run.step).start()
    entered.wait(10)
    run.stop()
    other, _ = begun(debug, "functional_async")
    assert other.resume().status == "finished"
    go_on.set()


def test_a_program_exits_with_a_node_stuck_and_a_run_left_paused(db):
    script = f"""
import threading
from graphstep import Debugger
from tests.engine.shapes import SHAPES, fan
case = SHAPES["sub_agent"]([])
assert Debugger(case.graph, {str(db)!r}).start(case.input).run_to("tools/tools").status == "paused"
entered = threading.Event()
stuck = lambda state: (entered.set(), threading.Event().wait())
run = Debugger(fan(("a", stuck), ("b", stuck)), {str(db)!r}).start({{}})
threading.Thread(target=run.resume).start()
entered.wait()
run.stop()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_follow_up_continues_the_thread(debug):
    agent = create_agent(Model(rounds=0), [])
    run = debug(agent).start(chat("one")).resume()
    run = debug(agent).open(run.id).follow_up(chat("two"))
    assert (run.status, run.next) == ("paused", ["model"])
    said = [message.content for message in run.resume().values["messages"]]
    assert said == ["one", "saw one", "two", "saw two"]


def test_changing_the_values_that_a_run_gave_does_not_change_the_run(debug):
    run, _ = begun(debug, "sequence")
    run.step().values["trail"].append("forged")
    run.history()[-1].values["trail"].append("forged")
    assert run.resume().values == {"trail": ["a", "b", "c"]}


def test_a_graph_that_is_not_watched_runs_plainly_beside_one_that_is(debug):
    graph = line([], "a", "b")
    run = debug(graph).start(EMPTY)
    assert (graph.invoke(EMPTY), graph.checkpointer, run.next) == (
        {"trail": ["a", "b"]},
        None,
        ["a"],
    )


def test_a_second_debugger_on_a_run_takes_over_without_repeating_a_step(debug):
    log = []
    graph = line(log, "a", "b", "c")
    first = debug(graph).start(EMPTY).step()
    debug(graph).open(first.id).step()
    assert (first.step().status, log) == ("finished", ["a", "b", "c"])
