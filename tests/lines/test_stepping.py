"""Breakpoints on lines, and stepping by line."""

import copy
import sys
import threading
import time

import pytest

from graphstep import Breakpoint
from graphstep.common.line_views import anchor_of
from graphstep.errors import InputError, RunStateError
from graphstep.views import Budget
from tests.lines import subjects
from tests.lines.subjects import ORDER, alone, at, mark_of, number, shop, together


def walk(run, move):
    marks = []
    while move().status == "paused":
        marks.append(mark_of(run))
    return " ".join(mark or "-" for mark in marks)


def test_step_line_enters_helpers_routers_and_the_next_node(debug):
    run = debug(shop()).start(ORDER)
    walked = walk(run, run.step_line)
    assert walked == "zero loop add loop add loop call rate taxed priced route ship"
    assert run.values == shop().invoke(ORDER)


def test_step_line_follows_a_coroutine(debug):
    run = debug(shop(subjects.async_price)).start(ORDER)
    assert walk(run, run.step_line) == "sum sleep await nap late awaited route ship"
    assert run.values["total"] == 45


def test_a_statement_is_one_step_however_it_is_written(debug):
    run = debug(alone(subjects.wordy)).start(ORDER)
    assert walk(run, run.step_line) == "comprehension long try divide except handle best"


@pytest.mark.parametrize(
    ("node", "start", "walked"),
    [
        (subjects.price, "call", "priced route - -"),
        (subjects.price, "rate", "taxed priced route - -"),
        (subjects.async_price, "sum", "sleep await awaited route - -"),
    ],
)
def test_over_stays_in_the_function_and_then_its_callers(debug, node, start, walked):
    run = debug(shop(node)).start(ORDER, breakpoints=[at(start)]).resume()
    assert f"{walk(run, run.step_over)} -" == walked


@pytest.mark.parametrize(
    ("node", "start", "end"),
    [(subjects.price, "rate", "priced"), (subjects.async_price, "nap", "awaited")],
)
def test_out_runs_to_the_caller_and_step_to_the_end_of_the_task(debug, node, start, end):
    run = debug(shop(node)).start(ORDER, breakpoints=[at(start)]).resume()
    assert mark_of(run.step_out()) == end
    assert (run.step().where.kind, run.path, run.next) == ("task", ["price"], ["ship"])


def test_a_breakpoint_says_where_and_is_met_each_time(debug):
    run = debug(shop()).start(ORDER, breakpoints=[at("add")]).step()
    where = run.where
    assert (where.kind, where.name, where.task) == ("line", "price", "price")
    assert (where.file, where.line) == (subjects.__file__, number("add"))
    assert run.view().reason == f"breakpoint at subjects.py:{number('add')}"
    assert [run.evaluate("each"), run.resume().evaluate("each")] == [10, 20]
    assert run.resume().status == "finished"


@pytest.mark.parametrize("mark", ["comprehension", "long", "argument"])
def test_a_breakpoint_is_met_once_for_its_statement(debug, mark):
    run = debug(alone(subjects.wordy)).start(ORDER, breakpoints=[at(mark)])
    assert walk(run, run.resume) == mark.replace("argument", "long")


def test_a_condition_reads_the_locals(debug):
    run = debug(shop()).start(ORDER, breakpoints=[at("add", when="each > 15")]).resume()
    assert run.evaluate("subtotal") == 10
    assert run.resume().status == "finished"


def test_a_path_may_be_the_end_of_one(debug):
    point = Breakpoint(line=f"lines/subjects.py:{number('route')}")
    assert debug(shop()).start(ORDER, breakpoints=[point]).resume().where.name == "route"


def test_a_breakpoint_can_be_set_and_removed_at_a_pause(debug):
    run = debug(shop()).start(ORDER, breakpoints=[at("rate")]).resume()
    run.breakpoints = [at("priced"), at("ship")]
    assert mark_of(run.resume()) == "priced"
    run.breakpoints = []
    assert run.resume().status == "finished"


@pytest.mark.parametrize(
    "node",
    [
        subjects.in_pool,
        subjects.in_thread,
        subjects.off_the_loop,
        subjects.in_own_loop,
        subjects.calls_sync_graph,
    ],
)
def test_a_helper_pauses_wherever_the_node_runs_it(debug, node):
    run = debug(alone(node)).start(ORDER, breakpoints=[at("rate")]).resume()
    assert (mark_of(run), run.evaluate("amount")) == ("rate", 30)
    assert mark_of(run.step_line()) == "taxed"
    assert run.resume().status == "finished"


def test_stepping_leaves_a_task_for_its_caller(debug):
    run = debug(subjects.flow).start(ORDER).step()
    assert walk(run, run.step_line) == "task flowed"


def test_the_router_after_start_pauses_and_reopens(debug):
    debugger = debug(subjects.routed())
    run = debugger.start(ORDER, breakpoints=[at("entry")])
    assert (mark_of(run), run.evaluate("state['prices']")) == ("entry", [10, 20])
    assert run.fork().resume().resume().values["log"] == ["shipped"]
    assert run.resume().values["log"] == ["shipped"]


def test_breakpoints_outlast_a_fork_and_a_restart(debug):
    first = debug(shop())
    run = first.start(ORDER, breakpoints=[at("call")]).resume()
    assert run.fork(set={"prices": [1]}).resume().evaluate("subtotal") == 1
    first.close()
    again = debug(shop()).open(run.id)
    assert (again.where.kind, again.next) == ("task", ["price"])
    assert again.resume().evaluate("subtotal") == 30


def test_only_the_run_with_the_breakpoint_pauses(debug):
    debugger = debug(shop())
    paused = debugger.start(ORDER, breakpoints=[at("add")]).resume()
    assert debugger.start(ORDER).resume().status == "finished"
    assert shop().invoke(ORDER)["total"] == 45
    assert mark_of(paused) == "add"


def test_parallel_tasks_each_pause_and_are_stepped_by_name(debug):
    run = debug(together(a=subjects.price, b=subjects.ship))
    run = run.start(ORDER, breakpoints=[at("call"), at("ship")]).resume()
    assert run.next == ["a", "b"]
    assert (mark_of(run.step_line("a")), run.next) == ("rate", ["a", "b"])


def test_a_task_that_waits_for_the_paused_ones_lock_does_not_hide_the_pause(debug):
    work = subjects.locking(threading.Lock())
    run = debug(together(a=work, b=work)).start(ORDER, breakpoints=[at("locked")]).resume()
    assert mark_of(run) == "locked"
    run.breakpoints = []
    assert run.resume().values["log"] == ["had it"] * 2


def test_a_budget_ends_a_step_through_nodes_without_lines(debug):
    run = debug(together(a=copy.copy, b=subjects.ship)).start({}).step_line(budget=Budget(nodes=1))
    assert (run.path, run.where.kind) == (["a"], "task")


@pytest.mark.parametrize("node", [subjects.price, subjects.async_price])
def test_stop_at_a_line_ends_the_thread(debug, node):
    run = debug(shop(node)).start(ORDER).step_line().stop()
    assert run.wait_ended(10)
    assert (run.status, run.path) == ("stopped", [])


def test_a_call_of_breakpoint_pauses(debug):
    run = debug(alone(subjects.stops_itself)).start({}).step()
    assert (mark_of(run), run.view().reason) == ("itself", "it called breakpoint()")
    assert run.evaluate("local") == 41
    assert mark_of(run.step_over()) == "after"
    assert run.resume().values["total"] == 42


def test_pythonbreakpoint_0_turns_that_off(debug, monkeypatch):
    monkeypatch.setenv("PYTHONBREAKPOINT", "0")
    assert debug(alone(subjects.stops_itself)).start({}).resume().status == "finished"


def test_nothing_is_traced_without_a_line_breakpoint_or_after_one(debug):
    def tracers():
        tools = map(sys.monitoring.get_tool, range(6)) if hasattr(sys, "monitoring") else ()
        return sys.gettrace(), list(tools)

    def until_untraced():
        while "graphstep" in tracers()[1]:  # It is turned off just after a run has ended.
            time.sleep(0.01)
        return tracers()

    before, seen = until_untraced(), []
    debugger = debug(alone(lambda state: seen.append(tracers())))
    assert debugger.start({}, breakpoints=[at("add")]).resume().wait_ended(10)
    until_untraced()
    debugger.start({}).resume()
    assert seen[0] != before == seen[1]


@pytest.mark.parametrize(
    ("point", "message"),
    [
        (Breakpoint(line="subjects.py"), "Write a line as"),
        (Breakpoint(line="nowhere.py:3"), "There is no file `nowhere.py`"),
        (Breakpoint(line=f"{subjects.__file__}:{number('rate') - 1}"), f"`{number('rate')}`"),
        (Breakpoint(line=f"{threading.__file__}:300"), "Python's or graphstep's own"),
        (at("add", when="subtotl > 1"), "Did you mean subtotal"),
        (at("add", node="price"), "exactly one of"),
    ],
)
def test_a_line_that_could_never_be_met_is_refused(debug, point, message):
    with pytest.raises(InputError, match=message):
        debug(shop()).start(ORDER, breakpoints=[point])


def test_a_finished_run_has_no_line_to_step_to(debug):
    with pytest.raises(RunStateError, match="has finished"):
        debug(shop()).start(ORDER).resume().step_line()


def test_a_breakpoint_follows_its_code_to_another_line(debug):
    anchor = anchor_of(subjects.LINES[number("call") - 1])
    stale = Breakpoint(line=f"{subjects.__file__}:2", anchor=anchor)
    run = debug(shop()).start(ORDER, breakpoints=[stale]).resume()
    assert (mark_of(run), run.breakpoints) == ("call", (at("call"),))
