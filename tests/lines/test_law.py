"""The law, when seeded random graphs and stacks are stepped through by line."""

import copy
import random

import pytest

from graphstep import Breakpoint
from tests.engine.driving import ending, move, plain_run, start
from tests.engine.random_graphs import random_case
from tests.middleware.random_stacks import INPUT, plainly, random_agent, said
from tests.middleware.stacks import APPROVE
from tests.oracle import ask_oracle


def by_line(dice, kinds):
    """Mostly Step line, leaving breakpoints behind that later tasks meet."""

    def command(run):
        where = run.where
        kinds.add(where.kind)
        if where.kind == "line" and dice.random() < 0.1:
            run.breakpoints = [*run.breakpoints, Breakpoint(line=f"{where.file}:{where.line}")]
        others = [run.step_over, run.step_out, run.step_into, run.step, run.resume]
        return dice.choice(others if "line" in kinds and dice.random() < 0.3 else [run.step_line])()

    return command


@pytest.mark.parametrize("seed", range(20))
def test_a_random_graph_ends_as_a_plain_run(debug, seed):
    log, kinds = [], set()
    case, command = random_case(seed, log), by_line(random.Random(seed), kinds)
    run = start(debug(case.graph), case)
    while run.status in ("paused", "interrupted"):
        move(run, command)
    assert (ending(run), sorted(log, key=str)) == plain_run(case)
    assert "line" in kinds


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6, 7])  # The stack of 4 runs no code of its own.
def test_a_random_stack_ends_as_a_plain_run(debug, seed):
    command = by_line(random.Random(seed), kinds := set())
    run = debug(random_agent(seed)).start(copy.deepcopy(INPUT))
    while run.status in ("paused", "interrupted"):
        run.answer({run.interrupts[0].id: APPROVE}) if run.interrupts else command(run)
    watched = (list(run.path), said(run.values))
    if run.error:
        watched = f"{run.error.type}({run.error.message!r})"
    assert watched == ask_oracle(plainly, seed)
    assert "line" in kinds
