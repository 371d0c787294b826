"""What a watcher keeps, what it withholds, and what happens when it cannot store anything."""

import asyncio
import gc
import sqlite3
import subprocess
import sys
import threading
import weakref
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from graphstep import Debugger, NotFoundError
from graphstep.engine.watching import program_runs
from graphstep.engine.watching.watcher import Watcher
from graphstep.storage.database import Database
from graphstep.storage.retention import dropped_runs
from graphstep.storage.runs import Runs
from tests.secrets.stored import in_database
from tests.watching.graphs import line, only_run, visit

KEY = "sk-proj-Zq8x7VbN3mK2pL9wR4tY6uH1"


def warnings(caplog):
    return [each.message for each in caplog.records if each.name == "graphstep"]


def test_a_database_that_cannot_be_opened_is_logged_once(tmp_path, caplog):
    (tmp_path / "file").write_text("")
    graph = line(a=visit("a")).compile()
    with Watcher(tmp_path / "file" / "runs.sqlite", pause=True):
        outputs = [graph.invoke({}), graph.invoke({}), asyncio.run(graph.ainvoke({}))]
    assert outputs == [{"trail": ["a"]}] * 3
    (warning,) = warnings(caplog)
    assert "cannot be created" in warning


def test_a_locked_database_holds_nothing_up_and_gets_it_all_later(watcher, db):
    graph = line(a=visit("a"), b=visit("b")).compile()
    graph.invoke({})
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        for _ in range(3):
            assert graph.invoke({}) == {"trail": ["a", "b"]}
        assert other.execute("SELECT count(*) FROM graphstep_runs").fetchone() == (1,)
    assert [(card.status, card.steps) for card in watcher.runs()] == [("finished", 2)] * 4


def test_a_full_disk_is_logged_once_and_the_run_says_where_it_ends(db, caplog):
    def fill(state):
        (pages,) = watcher.database.rows("PRAGMA page_count")[0]
        watcher.database.rows(f"PRAGMA max_page_count = {pages}")
        return {"thing": [n**9 for n in range(30_000)]}

    graph = line(a=visit("a"), fill=fill, b=visit("b")).compile()
    with Watcher(db) as watcher:
        assert [graph.invoke({})["trail"] for _ in range(2)] == [["a", "b"]] * 2
        watcher.database.rows("PRAGMA max_page_count = 100000")
        line(a=visit("a")).compile().invoke({})
        first = min(watcher.runs(), key=lambda card: card.created)
    (warning,) = warnings(caplog)
    assert "disk is full" in warning
    with Debugger(graph, db) as debugger:
        view = debugger.open(first.id).view()
    assert (view.card.status, view.card.steps) == ("stopped", 1)
    assert "recording ends here" in view.notices[0]


def test_a_value_that_breaks_the_recording_does_not_break_the_program(db, caplog):
    class Touchy:
        @property
        def __class__(self):
            raise RuntimeError("do not look at me")

    class Box:
        def __init__(self):
            self.inside = Touchy()

    graph = line(a=visit("a"), make=lambda state: {"thing": Box()}, b=visit("b")).compile()
    with Watcher(db):
        assert graph.invoke({})["trail"] == ["a", "b"]
    assert len(warnings(caplog)) <= 1


def test_old_runs_let_go_of_their_live_objects(watcher, monkeypatch):
    class Session:
        def __init__(self):
            self.lock = threading.Lock()

    monkeypatch.setattr(program_runs, "RECENT_RUNS", 3)
    sessions, graph = weakref.WeakSet(), line(a=visit("a")).compile()
    for _ in range(10):
        sessions.add(session := Session())
        graph.invoke({"thing": session}, context={"session": session})
    del session
    cards = watcher.runs()
    gc.collect()
    assert (len(cards), len(sessions)) == (10, 3)
    with pytest.raises(NotFoundError, match="keeps its"):
        watcher.open(cards[-1].id)


def test_the_oldest_runs_go_and_are_counted_but_forks_stay(db, caplog):
    graph = line(a=visit("a")).compile()
    with Watcher(db, keep=4) as watcher:
        graph.invoke({"thing": "forked"})
        only_run(watcher).fork()
        for number in range(9):
            graph.invoke({"thing": number})
    titles = [card.title for card in watcher.runs()]
    assert titles == [*(f"thing {n}" for n in (8, 7, 6, 5)), "thing forked ↳ fork", "thing forked"]
    assert dropped_runs(watcher.database) == {watcher.project: 5}
    (warning,) = warnings(caplog)
    assert "4 latest runs" in warning


def test_secrets_stay_out_of_the_database_and_forks_still_have_them(db):
    def call(state, config, runtime):
        if state.get("thing"):
            raise ValueError(f"refused {runtime.context['api_key']}")
        return {"trail": [config["configurable"]["token"] == runtime.context["api_key"][::-1]]}

    graph = line(call=call).compile(InMemorySaver())
    config = {"configurable": {"thread_id": "1", "token": KEY[::-1]}}
    with Watcher(db) as watcher:
        graph.invoke({}, config, context={"api_key": KEY})
        with pytest.raises(ValueError, match=KEY):
            graph.invoke({"thing": True}, config, context={"api_key": KEY})
        run = only_run(watcher)
        assert run.fork(run.history()[0].id).resume().values == {"trail": [True]}
    stored = in_database(db)
    assert b"refused" in stored
    assert KEY.encode() not in stored
    assert KEY[::-1].encode() not in stored


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_a_script_and_its_forked_children_store_their_runs_as_they_exit(db, tmp_path):
    script = tmp_path / "shop.py"
    script.write_text(f"""
import asyncio, multiprocessing, sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from graphstep.engine.watching.watcher import Watcher
from tests.watching.graphs import line, visit

watcher = Watcher({str(db)!r}, project="shop")
graph = line(a=visit("a")).compile()
serve = lambda: asyncio.run(graph.ainvoke({{}}))
serve()
child = multiprocessing.get_context("fork").Process(target=serve)
child.start()
child.join()
serve()
""")
    ran = subprocess.run([sys.executable, "-Wignore", script, "--key", KEY], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"")
    with closing(Database(db)) as database:
        cards = Runs(database).cards("shop")
    assert [(card.status, card.origin) for card in cards] == [("finished", "python shop.py")] * 3
