"""Of a deleted run, only the past that its forks share remains."""

import random
import sqlite3
from contextlib import closing

import pytest
import zstandard
from langchain_core.messages import HumanMessage
from langgraph.config import get_store

from bench.postgres import new_database
from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.records import read_records
from tests.engine.driving import ending, finish, start
from tests.engine.shapes import SHAPES, Model, chain, fan

TABLES = ("graphstep_runs", "graphstep_events", "graphstep_texts", "graphstep_store", "checkpoints")


def telling(word):
    """A node that leaves its word in the state, a model's request and reply, and the store."""

    def node(state):
        get_store().put(("notes",), "last", {"word": word})
        return {"trail": [Model(rounds=0).invoke([HumanMessage(word)]).content]}

    return node


def story():
    both = fan(("b", telling("WORD-B")), ("c", telling("WORD-C")))
    return chain(("a", telling("WORD-A")), ("both", both), ("d", telling("WORD-D")))


def words_in(content):
    return "".join(letter for letter in "ABCD" if f"WORD-{letter}".encode() in content)


def downloaded(debugger, run):
    return words_in(repr(list(read_records(export_run(debugger.resources, run.id)))).encode())


def stored(debugger):
    database = debugger.resources.database
    rows = database.rows("SELECT data FROM graphstep_parts")
    parts = b"".join(zstandard.decompress(data[1:]) if data[0] else data for (data,) in rows)
    if not database.is_postgres:
        database.shrink()
        with open(database.name, "rb") as file:  # noqa: PTH123
            return words_in(file.read() + parts)
    tables = (*TABLES, "checkpoint_writes", "checkpoint_blobs", "graphstep_writes")
    rows = [database.rows(f"SELECT * FROM {table}") for table in tables]
    return words_in(repr(rows).encode() + parts)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_deleted_run_shrinks_to_what_its_last_fork_shares(kind, tmp_path, request):
    where = tmp_path / "runs.sqlite"
    if kind == "postgres":
        where = new_database(request.getfixturevalue("server"))
    with Debugger(story(), where) as debugger:
        run = debugger.start({"trail": []}, own_store=True).step()
        early = run.fork()
        late = run.step().step("both/b").fork()
        run.resume()
        assert (stored(debugger), downloaded(debugger, late)) == ("ABCD", "ABCD")
        debugger.delete(run.id)
        assert (stored(debugger), downloaded(debugger, late)) == ("AB", "AB")
        debugger.delete(late.id)
        assert (stored(debugger), downloaded(debugger, early)) == ("A", "A")
        assert Inspector(early).model_call().request[0].text == "WORD-A"
        assert early.reader.store.get(("notes",), "last").value == {"word": "WORD-A"}
        debugger.delete(early.id)
        assert stored(debugger) == ""


def test_a_fork_takes_no_later_memories_of_its_deleted_source_along(tmp_path):
    with Debugger(story(), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"trail": []}).step()
        fork = run.fork()
        debugger.delete(run.resume().id)
        assert downloaded(debugger, fork) == "A"


def test_a_run_that_was_only_hidden_is_cut_when_its_fork_is_downloaded(tmp_path):
    with Debugger(story(), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"trail": []}).step()
        fork = run.fork()
        run.resume()
        with closing(sqlite3.connect(tmp_path / "runs.sqlite")) as connection, connection:
            connection.execute("UPDATE graphstep_runs SET deleted = 1 WHERE id = ?", [run.id])
        assert downloaded(debugger, fork) == "A"


def test_a_fork_that_replays_asks_the_model_once_its_source_is_deleted(tmp_path):
    with Debugger(story(), tmp_path / "runs.sqlite") as debugger:
        run = debugger.start({"trail": []}).resume()
        fork = run.fork(run.history()[0].id).step()
        expected = run.values
        debugger.delete(run.id)
        assert fork.resume().values == expected
        origins = [call["origin"] for call in fork.reader.history.model_calls]
        assert origins == ["replayed", "model", "model", "model"]


@pytest.mark.parametrize(
    "name", ["delta_channel", "parallel_interrupts", "sub_agent", "functional_async", "uneven_join"]
)
def test_forks_keep_their_whole_past_as_their_sources_are_deleted(name, tmp_path):
    rng, case = random.Random(name), SHAPES[name]([])
    with Debugger(case.graph, tmp_path / "runs.sqlite") as debugger:
        run = finish(start(debugger, case), lambda run: run.step())
        expected = ending(run)
        for _ in range(3):
            fork = run.fork(rng.choice(run.history()).id)
            past = [snapshot.values for snapshot in fork.history()]
            debugger.delete(run.id)
            debugger.release(fork.id)
            run = debugger.open(fork.id)
            assert [snapshot.values for snapshot in run.history()] == past
            assert ending(finish(run.fork(rng.choice(run.history()).id))) == expected
            assert ending(finish(run, lambda run: run.step())) == expected
