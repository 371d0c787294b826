"""Pausing a program's invocation, and forking its run on the live objects."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore

from graphstep import Breakpoint, RunStateError
from tests.watching.graphs import State, line, only_run, thread, until, visit, who


def held(watcher):
    return watcher.open(until(watcher.waiting)[0])


def test_a_paused_invocation_is_stepped_on_the_programs_own_thread(watcher):
    def program():
        who.set("ann")
        with closing(sqlite3.connect(":memory:")) as shop:

            def query(state):
                return {"trail": [shop.execute("select 1").fetchone()[0], who.get()]}

            return line(query=query, b=visit("b"), c=visit("c")).compile().invoke({"trail": []})

    watcher.pause = True
    with ThreadPoolExecutor() as pool:
        result = pool.submit(program)
        run = held(watcher)
        assert (run.status, run.next, watcher.runs()[0].status) == ("paused", ["query"], "paused")
        assert run.step().values == {"trail": [1, "ann"]}
        assert run.run_to("c").path == ["query", "b"]
        assert not result.done()
        watcher.release()
        assert result.result(20) == {"trail": [1, "ann", "b", "c"]}


def test_other_requests_go_on_while_one_waits_at_a_breakpoint(watcher):
    async def work(state):
        return {"trail": ["work"]}

    graph = line(work=work).compile()
    watcher.set_breakpoints([Breakpoint(node="work", when="thing == 'stop'"), "no such node"])

    async def server():
        waiting = asyncio.create_task(graph.ainvoke({"thing": "stop"}))
        run = await asyncio.to_thread(held, watcher)
        others = await graph.abatch([{"thing": n} for n in range(3)])
        assert not waiting.done()
        await asyncio.to_thread(run.resume)
        return [each["trail"] for each in (*others, await waiting)]

    assert asyncio.run(server()) == [["work"]] * 4


def test_stop_gives_the_program_an_error_that_it_can_catch(watcher):
    watcher.pause = True
    with ThreadPoolExecutor() as pool:
        result = pool.submit(line(a=visit("a")).compile().invoke, {"trail": []})
        assert held(watcher).stop().status == "stopped"
        with pytest.raises(RunStateError, match="stopped from graphstep"):
            result.result(20)


def test_a_fork_sees_the_store_as_it_was_and_writes_nothing_of_the_programs(watcher):
    saver, inner_saver, store, inner_store = (
        *(InMemorySaver(), InMemorySaver()),
        *(InMemoryStore(), InMemoryStore()),
    )

    def count(state, store):
        found = store.get(("visits",), "count")
        number = found.value["n"] + 1 if found else 1
        known = [item.key for item in store.search(("notes",))]
        store.put(("visits",), "count", {"n": number})
        store.put(("notes",), f"note {number}", {})
        return {"trail": [number, *known]}

    def scribble(state, store):
        store.put(("inner",), str(len(store.search(("inner",)))), {})
        return {}

    inner = line(scribble=scribble).compile(inner_saver, store=inner_store)
    call = lambda state: inner.invoke({"trail": []}, thread("own")) and {}  # noqa: E731
    graph = line(count=count, call=call).compile(saver, store=store)
    graph.invoke({"trail": []}, thread())
    output = graph.invoke({"trail": []}, thread())

    def programs_own():
        items = [each.dict() for one in (store, inner_store) for each in one.search((), limit=99)]
        return items, [*saver.list(None), *inner_saver.list(None)]

    before, run = programs_own(), only_run(watcher)
    first, second = (each.id for each in run.history() if list(each.next) == ["count"])
    assert run.fork(first).resume().values == {"trail": [1]}
    assert run.fork(second).resume().values == output == {"trail": [1, 2, "note 1"]}
    assert programs_own() == before


def test_a_fork_has_the_live_objects_and_the_loop_of_its_invocation(watcher):
    async def use(state, runtime):
        session, loop = runtime.context["session"], asyncio.get_running_loop()
        async with session:
            return {"trail": [(loop is runtime.context["loop"], who.get(), id(state["thing"]))]}

    def fork():
        run = only_run(watcher)
        made = run.fork(run.history()[0].id)
        assert watcher.open(made.id) is made
        return made.resume().values["trail"]

    async def server():
        who.set("ann")
        context = {"session": asyncio.Lock(), "loop": asyncio.get_running_loop()}
        given = {"thing": threading.Lock()}
        output = await line(use=use).compile().ainvoke(given, context=context)
        with ThreadPoolExecutor() as pool:
            return output["trail"], await asyncio.wrap_future(pool.submit(fork))

    plain, forked = asyncio.run(server())
    assert forked == plain
    assert plain[0][:2] == (True, "ann")


def test_a_stream_that_is_left_runs_what_it_would_have(watcher):
    ran, second_began = [], threading.Event()

    def part(name):
        def node(state):
            if name != "a":
                second_began.wait(20)
            ran.append(name)
            return {}

        return node

    builder = StateGraph(State)
    for name in "abcd":
        builder.add_node(name, part(name)).add_edge(START, name)
    graph = builder.add_node("z", part("z")).add_edge(list("abcd"), "z").compile()
    stream = graph.stream({"trail": []}, {"max_concurrency": 2})
    assert next(stream) == {"a": None}
    second_began.set()
    stream.close()
    assert sorted(ran) == list("abcd")  # LangGraph's pool runs those that wait for a thread.
    view = only_run(watcher).view()
    assert view.card.status == "stopped"
    assert "stopped reading" in view.notices[0]


@pytest.mark.parametrize("while_paused", [False, True])
def test_a_cancelled_invocation_is_cancelled(watcher, while_paused):
    async def main():
        begun, cleaned = asyncio.Event(), []

        async def slow(state):
            try:
                begun.set()
                await asyncio.sleep(60)
            finally:
                cleaned.append(True)

        task = asyncio.create_task(line(slow=slow).compile().ainvoke({"trail": []}))
        await (asyncio.to_thread(held, watcher) if while_paused else begun.wait())
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled(), cleaned

    watcher.pause = while_paused
    assert asyncio.run(main()) == (True, [] if while_paused else [True])
    assert (only_run(watcher).status, watcher.waiting()) == ("stopped", [])
