"""Nodes that never return, workers that crash, and apps that are killed."""

import subprocess
import sys

import psutil
import pytest

from graphstep.errors import StorageError, WorkerError
from graphstep.project.interpreter import BOOT
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.projects.support import finish, is_gone, one_file_project, settle, until, write

GRAPHS = """
    import re, subprocess, sys

    def note(name, text):
        with open(name, "a") as file:
            print(text, file=file)

    def first(state):
        note("calls", "first")
        return {"seen": ["first"]}

    def second(state):
        note("busy", os.getpid())
        if state["value"] == "sleep":
            time.sleep(600)
        if state["value"] == "child":
            script = "import os, time; open('child', 'w').write(str(os.getpid())); time.sleep(600)"
            subprocess.run([sys.executable, "-c", script])
        if state["value"] == "regex":  # keeps the interpreter lock
            await_file("go")
            Path("frozen").touch() or re.match("(a+)+$", "a" * 64 + "b")
        if state["value"] == "exit" and not Path("mended").exists():
            os._exit(3)
        if state["value"] == "wait":
            await_file("go")
        return {"seen": ["second"]}

    def pid(state):
        return {"value": os.getpid()}

    graph, who = chain(first, second).compile(), chain(pid).compile()

    def fatal():
        os._exit(4)
"""
STEP, CONTINUE = Command("step"), Command("continue")


@pytest.fixture
def root(tmp_path):
    return one_file_project(tmp_path, GRAPHS, "graph", "who", "fatal")


@pytest.fixture
def workspace(root):
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


def pid_in(file):
    return int(until(lambda: file.exists() and file.read_text().split())[-1])


def busy_run(workspace, root, kind):
    (root / "busy").unlink(missing_ok=True)
    run_id = workspace.start("graph", {"value": kind}).card.id
    workspace.command(run_id, CONTINUE, wait=0)
    return run_id, pid_in(root / "busy")


def test_stop_restarts_the_worker_for_a_node_that_never_returns(workspace, root):
    paused = workspace.command(workspace.start("graph", {"value": ""}).card.id, STEP, wait=30)
    playing, _ = busy_run(workspace, root, "wait")
    run_id, worker = busy_run(workspace, root, "child")
    child = pid_in(root / "child")
    assert workspace.stop(run_id).card.status == "stopped"
    assert not is_gone(worker)
    # The page goes on asking throughout, and sees no error.
    until(lambda: workspace.run(run_id).card.status == "stopped" and is_gone(worker))
    assert workspace.run(run_id).card.status == "stopped"
    if sys.platform != "win32":
        until(lambda: is_gone(child))
    again = workspace.command(paused.card.id, STEP, wait=30)
    assert (again.card.status, again.version > paused.version) == ("finished", True)
    assert not any("worker" in notice for notice in again.notices)
    assert "restarted" in workspace.run(playing).notices[0]
    (root / "go").touch()
    assert workspace.command(playing, CONTINUE, wait=30).card.status == "finished"
    assert (root / "calls").read_text().count("first") == 3


def test_stop_keeps_the_worker_if_the_node_returns_in_time(workspace, root):
    run_id, worker = busy_run(workspace, root, "wait")
    workspace.stop(run_id)
    (root / "go").touch()
    with pytest.raises(psutil.TimeoutExpired):
        psutil.Process(worker).wait(timeout=3)
    view = workspace.run(run_id)
    assert (view.card.status, view.card.steps) == ("stopped", 1)


def test_a_node_that_freezes_the_whole_worker_can_be_stopped(workspace, root):
    drawn = workspace.graph("graph")
    run_id, worker = busy_run(workspace, root, "regex")
    (root / "go").touch()
    until(lambda: any("press Stop" in notice for notice in workspace.run(run_id).notices))
    # All that a page needs when it is loaded anew, and the list of runs.
    assert workspace.graph("graph") == drawn
    assert [(card.id, card.status) for card in workspace.runs()] == [(run_id, "running")]
    assert workspace.stop(run_id).card.status == "stopped"
    assert is_gone(worker)
    assert finish(workspace, "who") != worker


def test_a_frozen_worker_is_freed_without_knowing_which_run_froze_it(workspace, root):
    other, _ = busy_run(workspace, root, "sleep")
    run_id, worker = busy_run(workspace, root, "regex")
    (root / "go").touch()
    until(lambda: (root / "frozen").exists() and workspace.is_frozen())
    workspace.unfreeze()
    assert is_gone(worker)
    assert [workspace.run(each).card.status for each in (other, run_id)] == ["paused", "paused"]


def test_deleting_a_busy_run_ends_its_node(workspace, root):
    run_id, worker = busy_run(workspace, root, "sleep")
    workspace.delete(run_id)
    until(lambda: is_gone(worker))
    assert workspace.runs() == ()


def test_a_crash_is_reported_once_and_the_command_is_not_repeated(workspace, root):
    run_id = workspace.start("graph", {"value": "exit"}).card.id
    with pytest.raises(WorkerError, match="exit code 3"):
        workspace.command(run_id, CONTINUE, wait=30)
    view = workspace.run(run_id)
    assert (view.card.status, view.card.steps) == ("paused", 1)
    assert not any("exit code" in notice for notice in view.notices)
    assert len((root / "busy").read_text().split()) == 1
    (root / "mended").touch()
    assert workspace.command(run_id, CONTINUE, wait=30).card.status == "finished"
    assert (root / "calls").read_text().split() == ["first"]


def test_a_killed_worker_comes_back_with_its_runs(workspace, root):
    run_id, worker = busy_run(workspace, root, "wait")
    psutil.Process(worker).kill()
    until(lambda: is_gone(worker))
    view = settle(workspace, run_id)
    assert (view.card.status, view.card.steps) == ("paused", 1)
    assert "ended unexpectedly" in view.notices[0]
    (root / "go").touch()
    view = workspace.command(run_id, CONTINUE, wait=30)
    assert view.card.status == "finished"
    assert not any("ended unexpectedly" in notice for notice in view.notices)


def test_a_graph_that_crashes_as_it_loads_leaves_the_rest_usable(workspace):
    with pytest.raises(WorkerError, match="exit code 4"):
        workspace.graph("fatal")
    assert finish(workspace, "who")


def test_a_worker_that_cannot_start_is_an_error_and_not_a_hang(root, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(root))
    with connect(open_project(root), root / "db") as workspace, pytest.raises(WorkerError):
        workspace.graph("graph")


def test_a_damaged_database_is_reported_and_left_alone(root):
    write(root, {"db": "not a database " * 100})
    with (
        connect(open_project(root), root / "db") as workspace,
        pytest.raises(StorageError, match="damaged"),
    ):
        workspace.runs()
    assert (root / "db").read_text() == "not a database " * 100


def test_nobody_else_can_reach_the_worker_and_close_ends_it(workspace):
    worker = psutil.Process(finish(workspace, "who"))
    assert worker.net_connections("inet") == []
    words = [word for word in worker.cmdline()[1:] if not word.startswith("-")]
    assert words == [str(BOOT), "graphstep.worker.server"]
    workspace.close()
    assert is_gone(worker.pid)
    with pytest.raises(WorkerError, match="closed"):
        workspace.runs()


@pytest.mark.parametrize("kind", ["sleep", "regex"] if sys.platform == "linux" else ["sleep"])
def test_no_worker_outlives_a_killed_app(root, kind):
    script = f"""
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.project.project import open_project

workspace = connect(open_project({str(root)!r}), {str(root / "db")!r})
workspace.command(workspace.start("graph", {{"value": {kind!r}}}).card.id, Command("continue"))
input()
"""
    (root / "go").touch()
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as app:
        worker = pid_in(root / "busy")
        until(lambda: kind == "sleep" or (root / "frozen").exists())
        app.kill()
        until(lambda: is_gone(worker), seconds=10)
