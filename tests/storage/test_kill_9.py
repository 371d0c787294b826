"""Wherever a process is killed, no step that was shown as done is lost, and none is repeated."""

import itertools
import multiprocessing
import operator
import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing, suppress
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph, add_messages

import graphstep
from graphstep import Debugger
from graphstep.storage.database import Database
from graphstep.storage.runs import PROGRAM_ENDED, Runs
from tests.engine.driving import ending, finish, move, plainly, start
from tests.engine.shapes import SHAPES
from tests.storage.format_1 import as_format_1

SEED = int(os.environ.get("KILL_SEED", "9"))
NAMES = ["run_limit", "remaining_steps", "parallel_subgraphs", "functional", "approval"]
STEPS = 8
THREAD = {"configurable": {"thread_id": "one"}}


class Large(TypedDict):
    count: int
    messages: Annotated[list, add_messages]
    text: Annotated[str, operator.add]
    table: dict


def words(number, size=3000):
    return random.Random(number).randbytes(size).hex()


def after(count):
    """The state of `GROWING` after so many steps. Its values are large enough to be shared."""
    return {
        "count": count,
        "messages": [AIMessage(words(n), id=str(n)) for n in range(count)],
        "text": "".join(map(words, range(count))),
        "table": {str(n): words(n + 100 * (n < count), 300) for n in range(40)},
    }


def grow(state):
    count = state["count"]
    new = after(count + 1)
    return {**new, "messages": new["messages"][-1:], "text": words(count)}


def growing(node=grow, **options):
    builder = StateGraph(Large).add_node("grow", node).add_edge(START, "grow")
    builder.add_conditional_edges("grow", lambda s: "grow" if s["count"] < STEPS else END)
    return builder.compile(**options)


GROWING = growing()


def assert_whole(run):
    """Each of its snapshots is exact, and a fork of the last ends as an unbroken run does."""
    history, done = run.history(), len(run.path)
    assert [each.values for each in history] == [after(count) for count in range(done + 1)]
    fork = finish(run.fork(history[-1].id))
    assert (fork.values, fork.path) == (after(STEPS), ["grow"] * STEPS)


def started(target, *arguments):
    """A process that calls `target` with these and a pipe, and the pipe's other end."""
    starts = multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if "forkserver" in starts else "spawn")
    context.set_forkserver_preload([__name__])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=target, args=(*arguments, theirs))
    process.start(), theirs.close()
    return process, ours


def told_until_killed(seconds, target, *arguments):
    """All that the process told. It is killed so long after the first of that."""
    process, pipe = started(target, *arguments)
    told = [pipe.recv()]
    time.sleep(seconds)
    process.kill(), process.join()
    assert process.exitcode == -signal.SIGKILL
    with suppress(EOFError, OSError):
        while True:
            told.append(pipe.recv())
    return told


def step_and_tell(name, db, pipe):
    case = SHAPES[name]([])
    debugger = Debugger(case.graph, db)
    while True:
        run = start(debugger, case)
        while run.status in ("paused", "interrupted"):
            pipe.send((run.id, move(run, lambda run: run.step()).path))


def test_a_stepped_run_at_100_seeded_moments(tmp_path):
    rng, db = random.Random(SEED), tmp_path / "runs.sqlite"
    endings = {name: plainly(SHAPES[name]([])) for name in NAMES}
    for _ in range(100):
        name = rng.choice(NAMES)
        run_id, shown = told_until_killed(rng.uniform(0, 0.03), step_and_tell, name, db)[-1]
        with Debugger(SHAPES[name]([]).graph, db) as debugger:
            run = debugger.open(run_id)
            assert run.path[: len(shown)] == shown
            assert ending(finish(run)) == endings[name]


def fork_and_delete(db, pipe):
    """Each fork shares values with a source that is then deleted."""
    debugger = Debugger(GROWING, db)
    while True:
        run = debugger.start(after(0))
        while run.status == "paused":
            source = run.step().step()
            run = source.fork(source.history()[-2].id).step() if source.next else source
            pipe.send((run.id, len(run.path), source.id))
            if run is not source:
                debugger.release(source.id)
                debugger.resources.runs.delete(source.id)


def test_forks_that_share_large_values_with_runs_that_are_being_deleted(tmp_path):
    rng = random.Random(SEED)
    for number in range(12):
        db = tmp_path / f"{number}.sqlite"
        run_id, steps, _ = told_until_killed(rng.uniform(0, 0.15), fork_and_delete, db)[-1]
        with Debugger(GROWING, db) as debugger:
            debugger.resources.runs.finish_deleting()
            kept = {card.id: card.steps for card in debugger.runs()}
            assert kept[run_id] >= steps
            for each in kept:
                assert_whole(debugger.open(each))


def invoke_and_tell(db, pipe):
    with graphstep.watch(db=db, app=False) as watch:
        GROWING.invoke(after(0))
        pipe.send(watch.runs()[0].id)  # Reading stores what is due.
        while True:
            GROWING.invoke(after(0))


def test_a_watched_program_whose_writer_is_behind(tmp_path):
    rng, statuses = random.Random(SEED), set()
    for number in range(10):
        db = tmp_path / f"{number}.sqlite"
        (first,) = told_until_killed(rng.uniform(0.03, 0.15), invoke_and_tell, db)
        with closing(Database(db)) as database:
            cards = Runs(database).all_cards()
        statuses |= {card.status for card in cards}
        assert (cards[-1].id, cards[-1].status) == (first, "finished")
        with Debugger(GROWING, db, project=cards[0].project) as debugger:
            for card in cards[:2]:
                run = debugger.open(card.id)
                assert (run.status, len(run.path)) == (card.status, card.steps)
                assert_whole(run)
    assert statuses <= {"finished", "stopped"}


def hang_in_step_4(db, input, pipe):
    def node(state):
        if input and state["count"] == 3:
            pipe.send(watch.runs()[0].id)
            time.sleep(60)
        return grow(state)

    with (
        SqliteSaver.from_conn_string(f"{db}.own") as saver,
        graphstep.watch(db=db, app=False) as watch,
    ):
        growing(node, checkpointer=saver).invoke(input, THREAD, durability="sync")


@pytest.mark.parametrize("first", ["listed", "opened", "resumed"])
def test_a_killed_programs_run_says_so_and_forks_and_its_thread_can_go_on(tmp_path, first):
    db = tmp_path / "runs.sqlite"
    process, pipe = started(hang_in_step_4, db, after(0))
    run_id = pipe.recv()
    with closing(Database(db)) as database:
        runs = Runs(database)
        (card,) = runs.all_cards()
        assert card.status == "running"
        process.kill(), process.join()
        if first == "listed":
            assert [each.status for each in runs.all_cards()] == ["stopped"]
    if first != "resumed":
        with Debugger(GROWING, db, project=card.project) as debugger:
            run = debugger.open(run_id)
            assert (run.status, len(run.path)) == ("stopped", 3)
            assert run.view().notices == (PROGRAM_ENDED,)
            assert_whole(run)
            assert PROGRAM_ENDED not in run.fork(run.history()[-1].id).view().notices

    started(hang_in_step_4, db, None)[0].join()
    with Debugger(GROWING, db, project=card.project) as debugger:
        run = debugger.open(run_id)
        assert (run.status, run.values, len(run.path)) == ("finished", after(STEPS), STEPS)


def open_and_die(db, at, pipe):
    """Be killed just before SQLite carries out the statement of that number."""
    connect, count = sqlite3.connect, itertools.count(1)

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(
            lambda _: next(count) == at and os.kill(os.getpid(), signal.SIGKILL)
        )
        return connection

    sqlite3.connect = traced
    Database(db).close()
    pipe.send(next(count) - 1)


def test_a_conversion_of_format_1_before_any_of_its_statements(tmp_path):
    old, rng = tmp_path / "old.sqlite", random.Random(SEED)
    with Debugger(GROWING, old) as debugger:
        source = debugger.start(after(0)).resume()
        runs = [source.id, source.fork(source.history()[3].id).step().id]
    as_format_1(old)
    statements = started(open_and_die, shutil.copy(old, tmp_path / "all.sqlite"), 0)[1].recv()
    # The first few change the tables, and the last few give the space back.
    places = [rng.randint(1, 30), *rng.sample(range(1, statements), 6)]
    for at in (*places, statements - rng.randint(0, 10)):
        db = shutil.copy(old, tmp_path / f"{at}.sqlite")
        process, _ = started(open_and_die, db, at)
        process.join()
        assert process.exitcode == -signal.SIGKILL
        with Debugger(GROWING, db) as debugger:
            for run_id in runs:
                assert_whole(debugger.open(run_id))
