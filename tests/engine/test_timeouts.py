"""Time spent paused trips no time-out, and time spent working still does."""

import asyncio
import time

import pytest
from langgraph.func import entrypoint, task

from tests.engine.shapes import avisit, chain, fan, line
from tests.versions.features import LACKING, TimeoutPolicy, lacks

LIMIT = 0.5
pytestmark = pytest.mark.filterwarnings("ignore:Using `step_timeout`")


def inner(seconds):
    async def work(state):
        await asyncio.sleep(seconds)

    return chain(("x", avisit([], "x")), ("y", work))


def node_timeout(seconds):
    if "TimeoutPolicy" in LACKING:
        lacks("node time-outs")
    return chain(("outer", chain(("sub", inner(seconds), {"timeout": LIMIT}))))


def idle_timeout(seconds):
    policy = TimeoutPolicy(idle_timeout=LIMIT, refresh_on="heartbeat")
    return chain(("sub", inner(seconds), {"timeout": policy}))


def step_timeout(seconds):
    graph = fan(("a", avisit([], "a")), ("sub", inner(seconds)))
    graph.step_timeout = LIMIT
    return graph


def sync_step_timeout(seconds):
    graph = chain(("sub", chain(("x", line([], "x")), ("y", lambda state: time.sleep(seconds)))))
    graph.step_timeout = LIMIT
    return graph


def own_wait_for(seconds):
    graph = inner(seconds)

    async def call(state):
        return await asyncio.wait_for(graph.ainvoke(state), LIMIT)

    return chain(("sub", call))


def result_timeout(seconds):
    @task
    def y():
        time.sleep(seconds)

    @entrypoint()
    def sub(_):
        return y().result(timeout=LIMIT)

    return sub


MAKERS = [node_timeout, idle_timeout, step_timeout, sync_step_timeout, own_wait_for, result_timeout]


def test_a_long_pause_trips_no_time_out(debug):
    runs = [debug(make(0.02)).start({"trail": []}) for make in MAKERS]
    for run in runs:
        while not run.next[0].endswith("sub/y"):
            run.step()
    time.sleep(2 * LIMIT)
    assert [(run.resume().status, run.error) for run in runs] == [("finished", None)] * len(runs)
    assert max(run.view().seconds for run in runs) < LIMIT


@pytest.mark.parametrize("make", MAKERS)
def test_a_slow_node_still_times_out(debug, make):
    run = debug(make(2 * LIMIT)).start({"trail": []}).resume()
    assert (run.status, run.error.type.endswith("TimeoutError")) == ("failed", True)
