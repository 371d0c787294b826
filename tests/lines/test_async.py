"""A pause in async code holds up its own run, and no other, and trips no time-out."""

import asyncio
import threading
import time

import pytest

from graphstep.errors import RunStateError
from tests.lines import subjects
from tests.lines.subjects import ORDER, alone, at, mark_of, shop, together
from tests.versions.features import LACKING, TimeoutPolicy, lacks

LIMIT = 0.4


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_paused_runs_go_on_in_any_order_and_others_meanwhile(debug, order):
    threads = []

    async def note(state):
        threads.append(threading.current_thread())

    debugger, other = debug(shop(subjects.async_price)), debug(alone(note))
    other.start({}).resume()
    runs = [debugger.start({"prices": [n]}, breakpoints=[at("late")]).resume() for n in (2, 4, 6)]
    assert [run.evaluate("amount") for run in runs] == [2, 4, 6]
    for n in order:
        assert debugger.start(ORDER).resume().status == "finished"
        assert mark_of(runs[n].step_line()) == "awaited"
        assert runs[n].resume().values["total"] == 3 * (n + 1)
    other.start({}).resume()
    assert threads[0] is threads[1]


def test_no_task_of_the_run_gets_in_between_two_awaits(debug):
    count = subjects.counting(box := {"count": 0})
    run = debug(together(a=count, b=count, c=count)).start({}, breakpoints=[at("write")])
    seen = []
    while run.resume().status == "paused":
        seen.append(run.evaluate("seen"))
    assert (seen, box["count"]) == ([0, 1, 2], 3)


def test_stepping_another_task_there_is_refused(debug):
    count = subjects.counting({"count": 0})
    run = debug(together(a=count, b=count)).start({}).step_line("a")
    with pytest.raises(RunStateError, match="`a` is paused between two `await`s"):
        run.step("b")


async def napping(state):
    await asyncio.wait_for(asyncio.sleep(0.02), LIMIT)


@pytest.mark.filterwarnings("ignore:Using `step_timeout`")
@pytest.mark.parametrize("kind", ["step", "sync step", "node", "idle"])
def test_time_at_a_line_trips_no_time_out(debug, kind):
    node, mark = (subjects.price, "rate") if kind == "sync step" else (subjects.async_price, "nap")
    graph = together(a=subjects.ship if kind == "sync step" else napping, b=node)
    if kind.endswith("step"):
        graph.step_timeout = LIMIT
    elif "TimeoutPolicy" in LACKING:
        lacks("node time-outs")
    else:
        policy = LIMIT if kind == "node" else TimeoutPolicy(idle_timeout=LIMIT)
        builder = subjects.StateGraph(subjects.Cart)
        for name, work in {"a": napping, "b": node}.items():
            builder.add_node(name, work, timeout=policy).add_edge(subjects.START, name)
        graph = builder.compile()
    run = debug(graph).start(ORDER, breakpoints=[at(mark)]).resume()
    assert mark_of(run) == mark
    time.sleep(LIMIT * 1.2)
    assert (run.resume().status, run.error) == ("finished", None)


def test_on_the_callers_loop_an_awaited_command_pauses_and_the_caller_goes_on(debug):
    count = subjects.counting(box := {"count": 0})

    async def main():
        run = await debug(together(a=count, b=count)).astart({}, breakpoints=[at("write")])
        seen = []
        while (await run.aresume()).status == "paused":
            await asyncio.sleep(0.01)
            seen.append((run.evaluate("seen"), await run.aevaluate("seen")))
            with pytest.raises(RunStateError, match="Await it instead"):
                run.step_line()
        return seen

    assert (asyncio.run(main()), box["count"]) == ([(0, 0), (1, 1)], 2)


def test_a_loop_that_ends_during_a_pause_leaves_the_run_before_its_task(debug):
    async def main():
        return await (await debug(shop(subjects.async_price)).astart(ORDER)).astep_line()

    run = asyncio.run(main())
    assert (run.where.kind, run.resume().values["total"]) == ("task", 45)


def test_a_blocking_command_on_the_callers_loop_says_that_it_ran_on(debug):
    async def main():
        run = debug(shop(subjects.async_price)).start(ORDER, breakpoints=[at("late")]).resume()
        return run.view().reason, run.path

    reason, path = asyncio.run(main())
    assert ("ran on past subjects.py" in reason, path) == (True, ["price"])


def test_a_second_run_cannot_pause_on_top_of_the_first_there(debug):
    async def main():
        debugger = debug(shop(subjects.async_price))
        first, second = [await debugger.astart(ORDER, breakpoints=[at("late")]) for _ in range(2)]
        await first.aresume(), await second.aresume()
        return second.view().reason, (await first.aresume()).status

    reason, status = asyncio.run(main())
    assert ("another run is already waiting" in reason, status) == (True, "finished")
