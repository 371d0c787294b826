"""A database of format 1 opens whole, however its conversion is cut short."""

import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from bench.postgres import new_database
from graphstep import Debugger, StorageError
from graphstep.storage import migration
from graphstep.storage.conversion import Converter
from graphstep.storage.database import Database
from graphstep.storage.sqlite import Sqlite
from tests.engine.driving import ending, finish, plainly, start
from tests.engine.shapes import SHAPES, line
from tests.engine.test_forks import assert_forks_end_alike
from tests.storage.format_1 import as_format_1
from tests.storage.test_small import looping, noise

CHAT = looping(lambda _: {"messages": [AIMessage(noise(2000))]})


def past(run):
    return [snapshot.values for snapshot in run.history()]


@pytest.fixture
def long_run(tmp_path):
    db = tmp_path / "runs.sqlite"
    with Debugger(CHAT, db) as debugger:
        run = debugger.start(
            {"steps": 100, "value": noise(40_000)}, {"recursion_limit": 99}
        ).resume()
        expected = past(run)
    as_format_1(db)

    def is_whole():
        with Debugger(CHAT, db) as debugger:
            return past(debugger.open(run.id)) == expected

    return db, is_whole


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("name", ["delta_channel", "parallel_subgraphs", "approval"])
def test_a_run_goes_on_and_forks_and_langgraphs_saver_still_opens_it(kind, name, tmp_path, request):
    case, db = SHAPES[name]([]), str(tmp_path / "runs.sqlite")
    if kind == "postgres":
        db = new_database(request.getfixturevalue("server"))
    with Debugger(case.graph, db) as debugger:
        ended = finish(start(debugger, case))
        paused, expected = start(debugger, case).step().step(), past(ended)
    as_format_1(db)
    Database(db).close()
    with (PostgresSaver if kind == "postgres" else SqliteSaver).from_conn_string(db) as saver:
        graph = case.graph.copy({"checkpointer": saver})
        assert graph.get_state({"configurable": {"thread_id": ended.id}}).values == expected[-1]
    with Debugger(case.graph, db) as debugger:
        assert past(debugger.open(ended.id)) == expected
        assert ending(finish(debugger.open(paused.id))) == plainly(case)
        assert_forks_end_alike(debugger.open(ended.id))


def test_it_shows_progress_and_gives_the_space_back(long_run, capsys, monkeypatch):
    db, is_whole = long_run
    before = db.stat().st_size
    monkeypatch.setattr(migration, "_REPORT_SECONDS", 0)
    assert is_whole()
    assert "52 of 52 (100%)" in capsys.readouterr().err
    assert db.stat().st_size < before / 4
    assert (is_whole(), capsys.readouterr().err) == (True, "")


def die_while_converting(db, at):
    stored, store = [], Converter.store

    def counted(*arguments):
        stored.append(store(*arguments))
        if len(stored) == at:
            os.kill(os.getpid(), signal.SIGKILL)

    Converter.store, migration._TRANSACTION_SECONDS = counted, 0.001
    Database(db)


def test_it_goes_on_after_kill_9(long_run):
    db, is_whole = long_run
    for at in (1, 20, 9):
        process = multiprocessing.get_context("fork").Process(
            target=die_while_converting, args=(db, at)
        )
        process.start(), process.join()
        assert process.exitcode == -signal.SIGKILL
    assert is_whole()


def test_it_goes_on_after_a_full_disk(long_run, monkeypatch):
    db, is_whole = long_run
    with closing(sqlite3.connect(db)) as connection:
        connection.execute("VACUUM")
    tune, said, pages = Sqlite.tune, [], db.stat().st_size // 4096

    def with_little_room(self, connection, **options):
        tune(self, connection, **options)
        connection.execute(f"PRAGMA max_page_count = {pages + len(said)}")

    monkeypatch.setattr(Sqlite, "tune", with_little_room)
    while len(said) < pages / 4:
        try:
            Database(db).close()
            break
        except StorageError as error:
            said.append(str(error))
    monkeypatch.undo()
    assert all("disk is full" in text for text in said)
    assert "will go on where it stopped" in said[-1]
    assert len(said) < pages / 4
    assert is_whole()


def test_a_damaged_run_keeps_no_other_from_opening_and_a_deleted_one_is_cut(tmp_path):
    graph, db = line([], "a", "b", "later"), tmp_path / "runs.sqlite"
    with Debugger(graph, db) as debugger:
        damaged, source = (debugger.start({"trail": []}).step() for _ in range(2))
        fork = source.fork()
        source.resume()
    as_format_1(db)
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(
            "UPDATE checkpoints SET checkpoint = x'c1' WHERE thread_id = ?", [damaged.id]
        )
        connection.execute("UPDATE graphstep_runs SET deleted = 1 WHERE id = ?", [source.id])
    with Debugger(graph, db) as debugger:
        assert b"\xa5later" not in b"".join(
            node
            for (node,) in debugger.resources.database.rows("SELECT node FROM graphstep_writes")
        )
        assert debugger.open(fork.id).resume().values == {"trail": ["a", "b", "later"]}
        with pytest.raises(StorageError, match="damaged"):
            debugger.open(damaged.id).step()
