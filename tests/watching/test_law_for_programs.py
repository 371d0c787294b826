"""A watched program sees what it would have seen unwatched, and its runs fork to the same end."""

import pytest

from tests.engine.driving import ending, finish, plain_run
from tests.engine.shapes import SHAPES
from tests.oracle import ask_oracle
from tests.watching.programs import WAYS, observe

# Each shape is tried in one way here, and in all of them by `check_every_way.py`.
CASES = [(name, list(WAYS)[n % len(WAYS)]) for n, name in enumerate(SHAPES)]


def check(watcher, name, way, every_snapshot):
    seen = observe(name, way)
    assert seen == ask_oracle(observe, name, way)
    # A graph that a node runs on a bare thread is a run of its own.
    card = min(watcher.runs(), key=lambda card: card.created)
    run, case = watcher.open(card.id), SHAPES[name]([])
    expected = plain_run(case)[0]
    if way == "no checkpointer" or seen["error"] != expected.error:
        return  # LangGraph itself takes another course in this way.
    assert card.status == ("failed" if seen["error"] else "finished")
    assert case.path is None or sorted(run.path) == sorted(case.path)
    assert ending(run) == expected
    if name.startswith("error_handler") and seen["error"]:
        return  # LangGraph 1.2 raises a handled error again as it ends, unless it has resumed.
    snapshots = run.history()
    for snapshot in snapshots if every_snapshot else [snapshots[len(snapshots) // 2]]:
        assert ending(finish(run.fork(snapshot.id))) == expected


@pytest.mark.parametrize(("name", "way"), CASES)
def test_a_program_sees_what_it_would_have(watcher, name, way):
    check(watcher, name, way, every_snapshot=False)
