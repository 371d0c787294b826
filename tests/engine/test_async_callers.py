"""A debugger in async code runs the graph on its caller's event loop."""

import asyncio
import contextvars
import sqlite3
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from graphstep import Debugger, RunStateError

who = contextvars.ContextVar("who", default="nobody")


class State(TypedDict, total=False):
    out: object


def line(*nodes):
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile()


def asking_a_task():
    """A graph whose nodes need a task of the running loop, as a client's session is."""
    requests, loop = asyncio.Queue(), asyncio.get_running_loop()

    async def serve():
        while True:
            (await requests.get()).set_result("pong")

    async def ping(state):
        assert asyncio.get_running_loop() is loop
        requests.put_nowait(reply := loop.create_future())
        return {"out": [await reply, who.get()]}

    async def ask(state):
        return {"out": [*state["out"], interrupt("Go on?")]}

    return line(ping, ask), asyncio.create_task(serve())


def test_awaited_commands_use_the_callers_loop_and_context(db):
    async def main():
        graph, _server = asking_a_task()
        who.set("ann")
        async with Debugger(graph, db) as debugger:
            run = await debugger.astart({})
            assert (await run.astep()).values == {"out": ["pong", "ann"]}
            await run.aresume()
            await run.aanswer({run.interrupts[0].id: "yes"})
            fork = await run.afork(run.history()[0].id)
            return run.values, (await fork.astep()).values

    assert asyncio.run(main()) == ({"out": ["pong", "ann", "yes"]}, {"out": ["pong", "ann"]})


@pytest.mark.parametrize("from_a_thread", [False, True])
def test_a_blocking_command_keeps_the_callers_loop_going(db, from_a_thread):
    async def main():
        graph, _server = asking_a_task()
        others = [asyncio.create_task(asyncio.sleep(0, n)) for n in range(5)]
        await asyncio.sleep(0)  # The turn of the loop that we block has more callbacks to run.
        with Debugger(graph, db) as debugger:
            run = debugger.start({})
            await asyncio.to_thread(run.step) if from_a_thread else run.step()
            return run.values, await asyncio.gather(*others)

    assert asyncio.run(main()) == ({"out": ["pong", "nobody"]}, [0, 1, 2, 3, 4])


def test_a_run_outlives_the_loop_that_it_was_awaited_on(debug):
    async def first(state):
        return {"out": 1}

    async def second(state):
        return {"out": state["out"] + 1}

    run = asyncio.run(debug(line(first, second)).astart({}))
    assert asyncio.run(run.astep()).status == "paused"
    assert run.resume().values == {"out": 2}
    assert run.path == ["first", "second"]


def test_cancelling_a_command_pauses_the_run(debug):
    async def main():
        begun, go_on = asyncio.Event(), asyncio.Event()

        async def slow(state):
            begun.set()
            await go_on.wait()

        async def last(state):
            return {"out": "done"}

        run = await debug(line(slow, last)).astart({})
        command = asyncio.create_task(run.aresume())
        await begun.wait()
        command.cancel()
        await asyncio.wait([command])
        go_on.set()
        while run.status == "running":
            await asyncio.sleep(0.01)
        return run.status, run.next

    assert asyncio.run(main()) == ("paused", ["last"])


def test_an_awaited_step_pauses_at_a_line_of_a_coroutine(db):
    async def count(state):
        total = 1
        total += 1
        return {"out": total}

    async def then(state):
        return {}

    async def main():
        async with Debugger(line(count, then), db) as debugger:
            run = await debugger.astart({})
            await run.astep_line()
            await run.astep_line()
            assert await run.aevaluate("total") == 1
            with pytest.raises(RunStateError, match="Await it instead"):
                run.step_line()
            assert (await run.aresume()).values == {"out": 2}
            assert "astep_line" in debugger.start({}).step_line().view().reason

    asyncio.run(main())


def test_what_belongs_to_another_thread_or_loop_fails_with_the_way_that_works(debug):
    shop, other = sqlite3.connect(":memory:"), asyncio.new_event_loop()

    def query(state):
        return {"out": shop.execute("select 1").fetchone()}

    async def wait(state):
        await other.create_future()

    assert "graphstep.watch()" in debug(line(query)).start({}).resume().error.hint
    assert "await debugger.astart" in debug(line(wait)).start({}).resume().error.hint
    shop.close()
    other.close()
