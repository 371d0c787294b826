import random
import sqlite3
import sys

import pytest

from graphstep import Debugger, InputError, NotFoundError, StorageError
from graphstep.storage.database import Database
from graphstep.storage.runs import Runs
from tests.engine.shapes import chain, line

EMPTY = {"trail": []}
LARGE = random.Random(1).randbytes(10**6).hex()


@pytest.fixture
def db(tmp_path):
    return tmp_path / "deep" / "runs.sqlite"


def change(db, statement):
    with sqlite3.connect(db) as connection:
        connection.execute(statement)
    connection.close()


def test_a_file_that_is_no_database_or_too_new_is_refused_untouched(db, tmp_path):
    Database(db).close()
    change(db, "UPDATE graphstep_format SET version = 99")
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database, but somebody's notes" * 50)
    for file, says in [(db, "from a newer graphstep"), (notes, "is not an SQLite database")]:
        before = file.read_bytes()
        with pytest.raises(StorageError, match=says):
            Database(file)
        assert file.read_bytes() == before
    with pytest.raises(StorageError, match="cannot be"):
        Database(tmp_path)


def test_a_new_database_is_for_its_owner_alone(db):
    Database(db).close()
    assert sys.platform == "win32" or db.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE graphstep_checkpoints SET node = x'c1c1'",
        "DELETE FROM graphstep_checkpoints",
        "UPDATE graphstep_parts SET data = x'00c1'",
        "UPDATE graphstep_parts SET data = x'01c1'",
        "DELETE FROM graphstep_parts",
        "UPDATE graphstep_events SET data = '{' WHERE kind = 'step'",
        "UPDATE graphstep_events SET data = '{}' WHERE kind = 'step'",
        "UPDATE graphstep_events SET value = x'c1' WHERE kind = 'settings'",
    ],
)
def test_a_damaged_run_gets_a_plain_message_and_stays_as_it_is(db, damage):
    graph = line([], "a", "b")
    with Debugger(graph, db) as debugger:
        run_id = debugger.start(EMPTY).step().id
    change(db, damage)
    before = list(sqlite3.connect(db).iterdump())
    with Debugger(graph, db) as debugger, pytest.raises(StorageError, match="damaged"):
        debugger.open(run_id).step()
    assert list(sqlite3.connect(db).iterdump()) == before


def test_a_full_disk_loses_no_stored_step_and_the_run_goes_on_afterwards(db):
    graph = chain(("a", lambda state: {"count": 1}), ("big", lambda state: {"trail": [LARGE]}))
    database = Database(db)
    with Debugger(graph, database) as debugger:
        run = debugger.start(EMPTY).step()
        database.rows("PRAGMA max_page_count = 100")
        with pytest.raises(StorageError, match="disk is full"):
            run.step()
        assert (run.status, run.next, run.path) == ("paused", ["big"], ["a"])
        database.rows("PRAGMA max_page_count = 100000")
        assert run.step().status == "finished"


def test_runs_are_listed_renamed_and_deleted(db):
    database = Database(db)
    runs = Runs(database)
    assert runs.cards("python") == ()
    with Debugger(line([], "a", "b"), database, name="line") as debugger:
        small = debugger.start({"count": 1}).resume()
        large = debugger.start({"trail": [LARGE]}).step()
        runs.rename(small.id, "  first\ntry ")
        with pytest.raises(InputError):
            runs.rename(small.id, " ")
        big, little = debugger.runs()
        assert (little.title, little.status, little.steps) == ("first try", "finished", 2)
        assert (big.graph, big.status, big.steps) == ("line", "paused", 1)
        assert little.size < 10**5 < 10**6 < big.size
        debugger.delete(large.id)
        assert ([card.id for card in debugger.runs()], db.stat().st_size < 10**6) == (
            [small.id],
            True,
        )
        with pytest.raises(NotFoundError):
            debugger.open(large.id)
