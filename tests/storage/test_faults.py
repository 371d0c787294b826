"""Whatever happens to the process or the file, no step that was shown as done is lost."""

import multiprocessing
import random
import sqlite3
import time

import pytest

from graphstep import Debugger, StorageError
from graphstep.storage.database import Database
from tests.engine.driving import ending, finish, move, plainly, start
from tests.engine.shapes import SHAPES, line

NAMES = ["run_limit", "remaining_steps", "parallel_subgraphs", "functional", "approval"]


def step_and_tell(name, db, pipe):
    case = SHAPES[name]([])
    debugger = Debugger(case.graph, db)
    while True:
        run = start(debugger, case)
        while run.status in ("paused", "interrupted"):
            pipe.send((run.id, move(run, lambda run: run.step()).path))


def test_kill_9_at_100_seeded_moments(tmp_path):
    starts = multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if "forkserver" in starts else "spawn")
    context.set_forkserver_preload([__name__])
    rng, db = random.Random(9), tmp_path / "runs.sqlite"
    endings = {name: plainly(SHAPES[name]([])) for name in NAMES}
    for _ in range(100):
        name = rng.choice(NAMES)
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=step_and_tell, args=(name, db, theirs))
        process.start(), theirs.close()
        run_id, shown = ours.recv()
        time.sleep(rng.uniform(0, 0.03))
        process.kill(), process.join()
        with pytest.raises((EOFError, OSError)):
            while True:
                run_id, shown = ours.recv()
        with Debugger(SHAPES[name]([]).graph, db) as debugger:
            run = debugger.open(run_id)
            assert run.path[: len(shown)] == shown
            assert ending(finish(run)) == endings[name]


@pytest.mark.parametrize("trouble", ["locked by another program", "cannot be written"])
def test_a_locked_or_read_only_file_is_named_and_the_run_goes_on_afterwards(tmp_path, trouble):
    database = Database(tmp_path / "runs.sqlite")
    other = sqlite3.connect(tmp_path / "runs.sqlite", isolation_level=None)
    with Debugger(line([], "a", "b"), database) as debugger:
        run = debugger.start({"trail": []}).step()
        database.rows("PRAGMA busy_timeout = 20")
        if "locked" in trouble:
            other.execute("BEGIN IMMEDIATE")
        else:
            database.rows("PRAGMA query_only = ON")
        with pytest.raises(StorageError, match=trouble):
            run.step()
        other.close(), database.rows("PRAGMA query_only = OFF")
        assert (run.path, run.step().values) == (["a"], {"trail": ["a", "b"]})
