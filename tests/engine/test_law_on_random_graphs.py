"""The law, on seeded random graphs that mix the shapes, driven by random commands."""

import random

import pytest

from graphstep import Breakpoint, Budget, Debugger
from tests.engine.driving import ending, finish, move, plain_run, start
from tests.engine.random_graphs import random_case


def random_command(rng):
    return rng.choice(
        [
            lambda run: run.step(),
            lambda run: run.step(rng.choice(run.next)),
            lambda run: run.step_over(rng.choice(run.next)),
            lambda run: run.step_out(),
            lambda run: run.resume(Budget(nodes=rng.randint(1, 3))),
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_random_commands_and_restarts_end_as_a_plain_run(db, seed):
    log, rng = [], random.Random(seed)
    case = random_case(seed, log)
    debugger = Debugger(case.graph, db)
    run = start(debugger, case, breakpoints=[Breakpoint(tool="note")] * (seed % 2))
    while run.status in ("paused", "interrupted"):
        move(run, random_command(rng))
        if rng.random() < 0.2:
            before = (run.status, run.next, run.path)
            debugger.close()
            debugger = Debugger(case.graph, db)
            run = debugger.open(run.id)
            assert (run.status, run.next, run.path) == before
    assert (ending(run), sorted(log, key=str)) == plain_run(case)
    debugger.close()


@pytest.mark.parametrize("seed", range(30))
def test_stepping_into_everything_ends_as_a_plain_run(db, seed):
    log, rng = [], random.Random(seed)
    case = random_case(seed, log)
    with Debugger(case.graph, db) as debugger:
        run = finish(start(debugger, case), lambda run: run.step_into(rng.choice(run.next)))
        assert (ending(run), sorted(log, key=str)) == plain_run(case)
