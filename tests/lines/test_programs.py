"""A pause at a line of a program that invokes its own graph."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from graphstep.engine.watching.watcher import Watcher
from tests.lines import subjects
from tests.lines.subjects import ORDER, alone, at, mark_of, shop

LIMIT = 0.4


def paused_run(watcher):
    while not (waiting := watcher.waiting()):
        time.sleep(0.01)
    return watcher.open(waiting[0])


def test_it_steps_on_the_programs_thread_and_shows_the_programs_frames(db):
    def program(name="the program"):
        return shop().invoke(ORDER)

    with ThreadPoolExecutor() as pool, Watcher(db, breakpoints=[at("call")]) as watcher:
        result, run = pool.submit(program), paused_run(watcher)
        assert (mark_of(run), run.evaluate("name", frame=1)) == ("call", "the program")
        assert mark_of(run.step_line()) == "rate"
        assert "console was used" in run.resume().view().notices[0]
        assert result.result()["total"] == 45


@pytest.mark.filterwarnings("ignore:Using `step_timeout`")
def test_it_holds_the_programs_loop_says_so_and_times_nothing_out(db):
    async def nap(state):
        await asyncio.sleep(0.1)

    other, ticks = alone(nap), []
    other.step_timeout = LIMIT

    async def sibling(state):
        while not ticks or ticks[-1]:
            ticks.append(True)
            await asyncio.sleep(0.005)

    async def program():
        graph = subjects.together(a=subjects.async_price, b=sibling)
        return await asyncio.gather(other.ainvoke({}), graph.ainvoke(ORDER))

    with ThreadPoolExecutor() as pool, Watcher(db, breakpoints=[at("late")]) as watcher:
        result, run = pool.submit(asyncio.run, program()), paused_run(watcher)
        assert "nothing else runs on the program's event loop" in run.view().reason
        before = len(ticks)
        time.sleep(LIMIT * 1.2)
        assert len(ticks) == before
        ticks.append(False)
        run.resume()
        assert result.result()[1]["total"] == 45


def test_closing_the_watcher_lets_the_program_go_on(db):
    with ThreadPoolExecutor() as pool:
        with Watcher(db, breakpoints=[at("add")]) as watcher:
            result = pool.submit(shop().invoke, ORDER)
            paused_run(watcher)
        assert result.result()["total"] == 45
