"""Running a case to its end, plainly and under the debugger, for the two to be compared."""

import copy

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from tests.engine.plain import Ending, comparable, ending_and_effects, reply_to
from tests.oracle import ask_oracle


def plain_run(case):
    """How it ends in a process that we have not patched, and its side effects there."""
    return ask_oracle(ending_and_effects, *case.recipe)


def plainly(case):
    return plain_run(case)[0]


def start(debugger, case, **options):
    return debugger.start(copy.deepcopy(case.input), case.config, case.context, **options)


def move(run, how):
    """One command, or the answers if the run asks."""
    if run.status == "interrupted":
        return run.answer({each.id: reply_to(each.value) for each in run.interrupts})
    return how(run)


def finish(run, how=lambda run: run.resume()):
    while run.status in ("paused", "interrupted"):
        move(run, how)
    return run


def ending(run):
    if run.status == "failed":
        return Ending(None, run.error.type)
    assert run.status == "finished"
    return Ending(comparable(run.output), None)


def step_and_look(run):
    """Step, having read all that a screen could."""
    inspector = Inspector(run)
    inspector.state(), inspector.effects(), inspector.conversation(), inspector.model_call()
    run.view(), run.values, run.history()[-1].values
    return run.step()


def restarting(case, db, how=lambda run: run.step()):
    """Close the debugger after every command, and open the run with a new one."""
    with Debugger(case.graph, db) as debugger:
        run = start(debugger, case)
        run_id, before = run.id, (run.status, run.next, run.path)
    while True:
        with Debugger(case.graph, db) as debugger:
            run = debugger.open(run_id)
            assert (run.status, run.next, run.path) == before
            if run.status not in ("paused", "interrupted"):
                return ending(run), run.path
            move(run, how)
            before = (run.status, run.next, run.path)
