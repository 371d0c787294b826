"""Everything in Postgres: the law, forks, files, and two programs on one run."""

import contextlib
import math
import os
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

from bench.postgres import new_database
from graphstep import Debugger, RunStateError, StorageError
from graphstep.analysis.fork_tree import family
from graphstep.analysis.inspector import Inspector
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from tests.engine.driving import ending, finish, plainly, restarting, start
from tests.engine.shapes import SHAPES, chain, line
from tests.engine.test_forks import assert_forks_end_alike

EMPTY = {"trail": []}


@pytest.fixture(scope="module")
def url(server):
    return new_database(server)


@pytest.mark.parametrize(
    "name",
    [
        "uneven_join",
        "delta_channel",
        "run_limit",
        "functional_async",
        "parallel_interrupts",
        "subgraph_with_its_own_history",
        "untracked_beside_other_tasks_and_in_sends",
    ],
)
def test_a_run_reopened_or_forked_at_each_step_ends_as_a_plain_one(url, name):
    case = SHAPES[name]([])
    assert restarting(case, url)[0] == plainly(case)
    with Debugger(case.graph, url) as debugger:
        assert_forks_end_alike(finish(start(debugger, case)))


def test_edits_awkward_values_and_the_store_come_back_and_the_stock_saver_reads_them(url):
    def remember(state, runtime):
        runtime.store.put(("notes",), "last", {"count": state["count"]})

    graph = chain(("a", lambda state: {"trail": ["a"]}), ("remember", remember))
    with Debugger(graph, url, project="values") as debugger:
        run = debugger.start({"count": "zero\0 100% ? :name"}).step()
        assert debugger.open(run.id).history()[1].values["count"] == "zero\0 100% ? :name"
        fork = run.fork(set={"trail": ["typed"], "count": "x"}).resume()
        assert fork.reader.store.get(("notes",), "last").value == {"count": "x"}
        assert math.isnan(debugger.start({"count": math.nan}).history()[0].values["count"])
        assert [branch.card.id for branch in family(debugger.resources.database, run.id)] == [
            run.id,
            fork.id,
        ]
        assert all(card.size > 0 for card in debugger.runs())
        with PostgresSaver.from_conn_string(url) as saver:
            saved = saver.get({"configurable": {"thread_id": fork.id}})
            assert saved["channel_values"]["trail"] == ["typed"]
            debugger.delete(fork.id)
            assert saver.get({"configurable": {"thread_id": fork.id}}) is None
        documents = Documents(debugger.resources.database)
        documents.put("note", "a", "one"), documents.put("note", "a", "two")
        assert (documents.get("note", "a"), documents.names("note")) == ("two", ("a",))


def test_a_run_file_goes_from_sqlite_to_postgres_and_back(url, tmp_path):
    case = SHAPES["sub_agent"]([])
    with Debugger(case.graph, tmp_path / "first.sqlite") as debugger:
        content = export_run(debugger.resources, start(debugger, case).run_to("tools/tools").id)
    for where in (url, tmp_path / "last.sqlite"):
        with Debugger(case.graph, where) as debugger:
            card = import_run(debugger.resources.database, "python", content, lambda _: case.graph)
            content = export_run(debugger.resources, card.id)
            run = debugger.open(card.id)
            assert Inspector(run).model_call().request[0].text == "hi"
            assert ending(finish(run)) == plainly(case)


STUCK = """
import sys, time
from graphstep import Debugger
from tests.engine.shapes import chain, visit
def stuck(state):
    print(run.id, flush=True)
    time.sleep(60)
run = Debugger(chain(("a", visit([], "a")), ("b", stuck)), sys.argv[1]).start({"trail": []})
run.resume()
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_two_programs_never_both_move_a_run_and_one_takes_over_from_the_other(url, tmp_path, kind):
    where, log = url if kind == "postgres" else str(tmp_path / "shared.sqlite"), []
    its_name = where
    if kind == "sqlite":
        its_name = tmp_path / "link.sqlite"
        its_name.symlink_to(where)
    other = subprocess.Popen(
        [sys.executable, "-c", STUCK, its_name],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"XDG_DATA_HOME": str(tmp_path / "its own data")},
    )
    with other, Debugger(line(log, "a", "b"), where) as debugger:
        try:
            run = debugger.open(other.stdout.readline().strip())
            with pytest.raises(RunStateError, match="Another graphstep is moving this run"):
                run.step()
        finally:
            other.kill(), other.wait()
        while run.status == "paused":  # The server takes a moment to see the other go.
            with contextlib.suppress(RunStateError):
                run.step()
        assert (run.values, log) == ({"trail": ["a", "b"]}, ["b"])


def test_a_lost_connection_loses_no_step(url):
    with (
        Debugger(line([], "a", "b"), url) as debugger,
        psycopg.connect(url, autocommit=True) as admin,
    ):
        run = debugger.start(EMPTY).step()
        admin.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        with pytest.raises(StorageError, match="cannot be reached"):
            run.step()
        assert run.step().values == {"trail": ["a", "b"]}


def test_a_new_database_is_set_up_once_and_a_newer_one_is_refused(server):
    url = new_database(server)
    with ThreadPoolExecutor() as pool:
        for debugger in pool.map(lambda _: Debugger(line([], "a"), url), range(3)):
            with debugger:
                assert debugger.start(EMPTY).step().status == "finished"
    with psycopg.connect(url) as admin:
        admin.execute("UPDATE graphstep_format SET version = 99")
    with pytest.raises(StorageError, match="from a newer graphstep"):
        Database(url)


def test_a_password_is_in_no_error(server):
    host = server.rpartition("@")[2].removeprefix("postgresql://").partition("/")[0]
    for url in (f"postgresql://nobody:hush@{host}/none", f"postgresql://me:hush%zz@{host}/none"):
        with pytest.raises(StorageError) as raised:
            Database(url)
        assert "hush" not in "".join(traceback.format_exception_only(raised.value))
        assert raised.value.__cause__ is None


def test_the_list_of_all_runs(url):
    with Debugger(SHAPES["uneven_join"]([]).graph, url, project="listed") as debugger:
        runs = debugger.resources.runs
        before = runs.change_mark()
        run = start(debugger, SHAPES["uneven_join"]([]))
        fork = run.fork()
        newest = runs.in_detail(runs.all_cards()[:2])
        assert [(card.id, card.size > 0) for card in newest] == [(fork.id, True), (run.id, True)]
        assert runs.change_mark() != before
