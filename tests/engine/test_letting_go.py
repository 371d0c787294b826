"""A debugger holds on to a run only while that has further to go."""

import gc
import weakref

import pytest

from tests.engine.shapes import chain, line

EMPTY = {"trail": []}


@pytest.mark.parametrize("end", ["resume", "stop"])
def test_a_run_that_has_ended_is_freed_and_opens_again(debug, end):
    debugger = debug(line([], "a", "b"))
    run = debugger.start(EMPTY).step()
    getattr(run, end)().wait_ended(5)
    run_id, status, path, driver = run.id, run.status, run.path, weakref.ref(run.driver)
    assert debugger.open(run_id) is run
    del run
    gc.collect()
    assert driver() is None
    assert (debugger.open(run_id).status, debugger.open(run_id).path) == (status, path)


def test_a_paused_run_stays_live_also_after_a_follow_up(debug):
    debugger = debug(line([], "a"))
    run = weakref.ref(debugger.start(EMPTY).resume().follow_up(EMPTY))
    gc.collect()
    assert run().reader.is_live


def test_a_freed_run_and_its_fork_still_have_their_secrets(debug):
    key = "hush-" + "z" * 30
    node = lambda state, config: {"trail": [config["configurable"]["api_key"] == key]}  # noqa: E731
    debugger = debug(chain(("a", node)))
    run = debugger.start(EMPTY, {"configurable": {"api_key": key}}).resume()
    ids = [run.id, run.fork().id]
    del run
    gc.collect()
    for run_id in ids:
        assert debugger.open(run_id).follow_up(EMPTY).resume().values == {"trail": [True, True]}


def test_what_is_kept_of_a_subgraph_does_not_grow_with_those_inside_it(debug):
    graph = line([], "leaf")
    for _ in range(6):
        graph = chain(("s", graph))
    debugger = debug(graph)
    run = debugger.start(EMPTY).run_to("s/s/s/s/s/s/leaf")
    shapes = run.reader.history.shapes.values()
    assert [len(shape["topology"]["nodes"]) for shape in shapes] == [3] * 6
    reopened = debug(graph).open(run.id)
    assert reopened.reader.topology() == debugger.resources.topology
    assert reopened.fork(set={"count": 1}, route=True).resume().values["count"] == 1
