"""A copy goes on as its thread did, from every checkpoint of every shape of graph."""

import copy

import pytest
from langgraph.types import Command

from graphstep.analysis.inspector import Inspector
from graphstep.features.threads import states
from graphstep.features.threads.copying import copy_thread
from tests.engine.driving import ending, finish
from tests.engine.plain import Ending, comparable, reply_to
from tests.engine.shapes import SHAPES

# No checkpoint holds untracked values, or how much of the recursion limit is spent.
NOT_STORED = ("untracked", "recursion", "remaining_steps", "run_limit")
# The stock saver fails on the first, and stores wrong states for the second.
NOT_SAVED_WELL = ("async_subgraph_in_a_sync_node", "reducer_that_changes_in_place")
NOT_SAVED_INSIDE = ("subgraph_with_no_checkpointer", "subgraph_with_its_own_thread")
NAMES = [
    name
    for name, make in SHAPES.items()
    if not (make([]).is_async or make([]).keeps_state)
    and not any(word in name for word in NOT_STORED + NOT_SAVED_WELL)
]
ON_POSTGRES = ["send_to_subgraphs", "uneven_join", "delta_channel", "approval", "functional"]


def produce(owner, case, at_each_stop=lambda asked: None):
    """Run a case to its end as its owner would."""
    graph, given = owner.attach(case.graph), copy.deepcopy(case.input)
    config = {
        **case.config,
        "configurable": {**case.config.get("configurable", {}), "thread_id": "t"},
    }
    while True:
        try:
            output = graph.invoke(given, config, context=case.context)
        except Exception as error:
            return Ending(None, type(error).__name__)
        if isinstance(output, dict) and (asked := output.get("__interrupt__")):
            at_each_stop(asked)
            given = Command(resume={each.id: reply_to(each.value) for each in asked})
        elif graph.get_state(config).next:
            given = None
        else:
            return Ending(comparable(output), None)


def look_at_everything(run):
    inspector = Inspector(run)
    inspector.timeline(), inspector.topology(), run.view()
    for at in range(len(run.history())):
        inspector.state(at), inspector.effects(at), inspector.conversation(at)


@pytest.mark.parametrize(
    ("kind", "name"), [*(("sqlite", n) for n in NAMES), *(("pg", n) for n in ON_POSTGRES)]
)
def test_a_copy_ends_as_its_thread_did(request, debug, kind, name):
    owner, log = request.getfixturevalue(kind), []
    case = SHAPES[name](log)
    case.config.get("configurable", {}).pop("thread_id", None)
    debugger, waiting = debug(case.graph), []

    def copied(at=None):
        before = len(log)
        run = copy_thread(debugger, owner.db, "t", at, case.config, case.context)
        assert len(log) == before
        return run

    def copy_with_its_questions(asked):
        run = copied()
        assert run.status == "interrupted"
        assert {q.id: q.value for q in run.interrupts} == {q.id: q.value for q in asked}
        shown = [
            q.id for task in owner.view().tasks for q in task.questions if task.outcome != "done"
        ]
        assert sorted(shown) == sorted(q.id for q in asked)
        waiting.append((run, len(log)))

    expected = produce(owner, case, copy_with_its_questions)
    effects = list(log)
    for run, done in waiting:
        log.clear()
        assert ending(finish(run)) == expected
        assert sorted(log, key=str) == sorted(effects[done:], key=str)
    for row in owner.view().rows:
        owner.look(states.state, row.id, None), owner.look(states.effects, row.id)
        assert ending(finish(copied(row.id), lambda run: run.step())) == expected, row
    whole = copied()
    look_at_everything(whole)
    if case.path is not None and not expected.error and name not in NOT_SAVED_INSIDE:
        assert sorted(whole.path) == sorted(case.path)
    for snapshot in whole.history():
        assert ending(finish(whole.fork(snapshot.id))) == expected, snapshot
