"""The app's workspace on a user's own process: pausing it, forking it, and outliving it."""

import json
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO
from multiprocessing import connection
from zipfile import ZipFile

import httpx
import pytest

from graphstep.analysis.views import Edit
from graphstep.errors import InputError, RunStateError
from graphstep.storage.database import default_path
from graphstep.views import Breakpoint
from graphstep.worker.api import Command
from graphstep.worker.diagnosis.api import Diagnosis
from graphstep.worker.programs import meeting
from graphstep.worker.programs.attached import programs
from graphstep.worker.travel.api import Travel
from graphstep.worker.workspaces import close_workspaces, outside_run
from tests.cli.support import free_port, get
from tests.programs.support import copy_samples, executing, line_with, order, stored
from tests.projects.support import until

URL = "http://127.0.0.1:1"


@pytest.fixture
def app():
    """What the app does for programs, without its pages. Closing it is the app's end."""
    with ExitStack() as held:
        held.callback(close_workspaces)
        held.enter_context(programs.listening(default_path(), URL))
        yield held


def paused():
    until(lambda: programs.activity("").waiting)
    [card] = programs.activity("").waiting
    return card.id, outside_run(card.id)[1]


def go(workspace, run_id, name="continue", value=None):
    return workspace.command(run_id, Command(name, value=value), wait=30)


def log_of(workspace, run_id):
    return json.loads(workspace.value(run_id, "log").text)


def run_test_of(travel, run_id):
    packed = ZipFile(BytesIO(travel.export_run_test(run_id).content))
    return packed.read(packed.namelist()[0])


def test_a_script_is_paused_stepped_and_forked_and_goes_on_by_name_afterwards(app, tmp_path):
    with executing("--pause", "--", sys.executable, "shop.py", cwd=copy_samples(tmp_path)) as shop:
        order(shop, "tea")
        run, workspace = paused()
        with pytest.raises(RunStateError, match="Continue or stop it first"):
            workspace.delete(run)
        assert f"{URL}/debugger?run={run}" in line_with(shop.stderr, "`shop` is paused")
        graph_id = workspace.graph_id_of(run)
        assert "priced" in workspace.source(graph_id, "price").text
        assert [task.name for task in go(workspace, run, "step").waiting] == ["ship"]

        assert workspace.service(Diagnosis).examine(run, 30).complete
        travel = workspace.service(Travel)
        fork = travel.fork(run, Edit(1, {"item": "jam"})).card.id
        assert go(workspace, fork).card.status == "finished"
        assert log_of(workspace, fork) == ["priced tea", "shipped jam"]
        assert go(workspace, run).card.status == "finished"
        assert shop.stdout.readline() == "['priced tea', 'shipped tea'] 4\n"
        assert b"shop.py" in run_test_of(travel, run)

        more = go(workspace, run, "follow_up", {"item": "oat"}).card
        assert (more.parent, more.status) == (run, "paused")

        # A breakpoint that is set on one run holds the next, and an answer is given in a fork.
        programs.pause_at_start(programs.processes()[0].greeting.launch, False)
        workspace.set_breakpoints(run, [Breakpoint("ship")])
        order(shop, "piano")
        piano, _ = paused()
        assert [task.name for task in workspace.run(piano).waiting] == ["ship"]
        [question] = go(workspace, piano).questions
        assert shop.stdout.readline() == "['priced piano'] 3\n"
        answered = go(workspace, piano, "answer", {question.id: "van"}).card
        assert (answered.parent, log_of(workspace, answered.id)[-1]) == (piano, "by van")

        started = workspace.start(graph_id, {"item": "ink"}).card
        assert go(workspace, started.id).card.status == "finished"
        shop.stdin.close()
        assert shop.wait(30) == 0

    assert not workspace.graph(graph_id).can_run
    assert log_of(workspace, run) == ["priced tea", "shipped tea"]
    assert log_of(workspace, started.id) == ["priced ink", "shipped ink"]
    workspace.set_breakpoints(run, [Breakpoint("price")])
    assert programs.breakpoints() == [("shop", (Breakpoint("price"),))]
    assert travel.compare(run, fork).sides
    assert travel.export_run(run).content
    with pytest.raises(RunStateError):
        go(workspace, piano, "answer", {question.id: "ship"})

    step = workspace.timeline(run).moments[1].steps[0].id
    with pytest.raises(InputError, match="Load this run's graph first"):
        travel.export_test(run, step)
    assert b"shop.py" in run_test_of(travel, run)

    origin = workspace.origin(graph_id)
    assert str(origin) == "shop.py:graph"
    workspace.load(graph_id, origin)
    assert b"shop.py" in travel.export_test(run, step).content
    assert b"shop.py" in run_test_of(travel, run)
    assert go(workspace, piano, "answer", {question.id: "boat"}).card.id == piano
    assert log_of(workspace, piano) == ["priced piano", "by boat"]

    source = tmp_path / "shop.py"
    source.write_text(source.read_text().replace("[price, ship]", "[price]"))
    workspace.reload()
    changed = workspace.start(graph_id, {"item": "ink"}).card
    assert changed.graph != graph_id
    assert go(workspace, changed.id).card.steps == 1


def test_a_server_serves_on_while_one_request_waits_and_after_a_reload(app, tmp_path):
    port, folder = free_port(), copy_samples(tmp_path)
    uvicorn = [sys.executable, "-m", "uvicorn", "service:app", "--port", port, "--reload"]

    def visit(name):
        return httpx.get(f"http://127.0.0.1:{port}/{name}", timeout=60, trust_env=False).json()

    with ThreadPoolExecutor() as pool, executing("--break=check", "--", *uvicorn, cwd=folder):
        until(lambda: get(port, "/") == 404)
        waiting = pool.submit(visit, "new")
        run, workspace = paused()
        first = visit("Ann")
        assert (first["reply"], waiting.done()) == ("hello Ann", False)
        fork = workspace.service(Travel).fork(run, Edit(0, {"name": "Bo"})).card.id
        go(workspace, fork)
        assert workspace.value(fork, "reply").text == "hello Bo"
        started = workspace.start(workspace.graph_id_of(run), {"name": "Cy"}).card.id
        go(workspace, started)
        assert workspace.value(started, "reply").text == "hello Cy"
        go(workspace, run)
        assert waiting.result()["reply"] == "hello new"
        assert workspace.origin(workspace.graph_id_of(run)) is None

        source = folder / "service.py"
        source.write_text(source.read_text().replace('"hello"', '"welcome"'))
        until(lambda: not programs.processes())
        waiting = pool.submit(visit, "new")
        go(workspace, paused()[0])
        assert waiting.result()["reply"] == "welcome new"
        assert waiting.result()["pid"] != first["pid"]


def test_a_paused_program_is_released_when_the_app_goes(app, tmp_path):
    with executing("--pause", "--", sys.executable, "shop.py", cwd=copy_samples(tmp_path)) as shop:
        order(shop, "tea")
        run, workspace = paused()
        workspace.set_breakpoints(run, [Breakpoint("ship")])
        app.close()
        order(shop, "tea")
        output, errors = shop.communicate(timeout=60)
    assert len(output.splitlines()) == 2
    assert errors.count("the app has gone") == 1
    assert [(run.status, run.steps) for run in stored()] == [("finished", 4)]


def test_only_who_can_read_the_apps_file_gets_in_and_only_with_its_version(app, capsys):
    greeting = meeting.Greeting(meeting.own_version(), "watched:here")
    found, line = meeting.connect(default_path(), replace(greeting, project=""))
    line.close()
    [file] = [each for each in meeting.made_folder().iterdir() if found.key in each.read_text()]
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent)] == [0o600, 0o700]
    assert connection.address_type(found.address) == "AF_UNIX"
    with pytest.raises(connection.AuthenticationError):
        connection.Client(found.address, authkey=b"another")

    with pytest.raises(meeting.VersionMismatch, match=r"program has graphstep 0\.0\.1"):
        meeting.connect(default_path(), replace(greeting, version="0.0.1"))
    until(lambda: "0.0.1" in programs.refusal)
    assert "turned away" in capsys.readouterr().err
    assert not programs.processes()
