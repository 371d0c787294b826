"""Watching a graph must not change it: every shape, against a plain `invoke()`."""

import pytest

from tests.engine.driving import ending, finish, plain_run, restarting, start, step_and_look
from tests.engine.shapes import SHAPES
from tests.versions.features import RAISES_HANDLED_ERRORS_AGAIN, lacks


def last_first(run):
    return run.step(run.next[-1])


def in_then_out(run):
    return run.step_out() if "/" in run.next[0] else run.step()


WAYS = {
    "step": step_and_look,
    "last first": last_first,
    "into": lambda run: run.step_into(),
    "over": lambda run: run.step_over(),
    "out": in_then_out,
    "continue": lambda run: run.resume(),
    "play": lambda run: run.play(0),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", SHAPES)
def test_a_watched_run_equals_a_plain_one(debug, name, way):
    log = []
    case = SHAPES[name](log)
    run = finish(start(debug(case.graph), case), WAYS[way])
    assert (ending(run), sorted(log, key=str)) == plain_run(case)
    if case.path is not None:
        assert sorted(run.path) == sorted(case.path)
        assert way != "step" or run.path == case.path


@pytest.mark.parametrize("name", SHAPES)
def test_a_run_reopened_after_every_step_ends_as_it_would_have(db, name):
    log = []
    case = SHAPES[name](log)
    if name == "error_handler_beside_other_tasks" and RAISES_HANDLED_ERRORS_AGAIN:
        lacks("run that ends alike, unbroken and resumed, after a handled error")
    if name in ("subgraph_with_its_own_checkpointer", "subgraph_on_a_thread_of_the_users"):
        # These call a graph that we do not save, which runs again on the way back in.
        result, path = restarting(case, db, lambda run: run.step_over())
    else:
        result, path = restarting(case, db)
    expected, effects = plain_run(case)
    assert result == expected
    assert case.path in (None, path)
    assert sorted(log, key=str) == effects
