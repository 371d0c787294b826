"""Saving a project's files while its runs are open."""

import json

import pytest

from graphstep import Debugger
from graphstep.errors import LoadError, RunStateError
from graphstep.project.fit import misfit
from graphstep.project.project import open_project
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from tests.engine.driving import move, start
from tests.engine.shapes import SHAPES
from tests.projects.support import code, finish, settle, until, write

AGENT = """
from helpers import rules

def first(state):
    with open("visits", "a") as file:
        file.write("x")
    return {"seen": ["first"]}

def second(state):
    return {"value": rules.rate()}

def slow(state):
    await_file("gate")

graph, waits = chain(first, second), chain(slow)

def secretive(config):
    return giving(config.get("configurable", {}).get("api_key", "")[::-1])
"""
GRAPHS = {"graph": "./agent.py:graph", "waits": "./agent.py:waits", "own": "./agent.py:secretive"}


def rules(body):
    return {"helpers/rules.py": f"import os\n\ndef rate():\n    return {body}\n"}


@pytest.fixture
def root(tmp_path):
    manifest = {"graphs": GRAPHS, "env": ".env"}
    return write(tmp_path, {"agent.py": code(AGENT), "langgraph.json": manifest, **rules("1 // 0")})


@pytest.fixture
def workspace(root, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    with connect(open_project(root), root / "runs.sqlite") as client:
        yield client


def go(workspace, run_id, command="continue"):
    workspace.command(run_id, Command(command))
    return settle(workspace, run_id)


def test_a_failed_run_goes_on_with_the_mended_code(workspace, root):
    failed = workspace.start("graph", {}).card.id
    secret = workspace.start("own", {}, context={"api_key": "terces"}).card.id
    assert go(workspace, failed).failure.type == "ZeroDivisionError"
    write(root, {"notes.py": "not python at all", "runs.log": "…"})
    assert workspace.reload().revision == 0

    write(root, rules("4 // ("))
    stale = workspace.reload()
    assert stale.revision == 0
    assert "rules.py, line 4: SyntaxError" in stale.problem and "return 4 // (" in stale.problem
    assert workspace.run(failed).card.status == "failed"

    # Of the same size as the first text, and perhaps in the same second.
    write(root, {**rules("4 // 2"), "agent.py": code(AGENT.replace("second)", "second, slow)"))})
    fresh = workspace.reload()
    assert (fresh.revision, fresh.problem) == (1, "")
    assert "slow" in [node.name for node in workspace.graph("graph").topology.nodes]
    assert [task.name for task in go(workspace, failed, "retry").waiting] == ["slow"]
    assert workspace.value(failed, "value").text == "2"
    assert (root / "visits").read_text() == "x"
    assert go(workspace, secret).card.status == "finished"
    assert "secret" in workspace.value(secret, "value").text
    assert workspace.reload() == fresh


def test_settings_reload_too_but_never_under_a_running_node(workspace, root):
    busy = workspace.start("waits", {}).card.id
    workspace.command(busy, Command("step"))
    write(root, {"langgraph.json": '{"graphs": '})
    assert "not valid JSON" in workspace.reload().problem

    manifest = {"graphs": GRAPHS | {"new": "./new.py:graph"}, "env": ".env"}
    write(root, {"langgraph.json": json.dumps(manifest), ".env": "RATE=7"})
    write(root, rules("int(os.environ['RATE'])"))
    assert workspace.reload().waiting
    write(root, {"gate": ""})
    until(lambda: workspace.reload().revision == 1)
    assert workspace.run(busy).card.status == "finished"
    assert finish(workspace, "graph") == 7

    with pytest.raises(LoadError, match="does not exist"):
        workspace.graph("new")
    orphan = workspace.start("waits", {}).card.id
    write(
        root, {"new.py": code("graph = giving(1)"), "agent.py": code(AGENT.replace("slow", "late"))}
    )
    assert workspace.reload().revision == 2
    assert "new" in [card.id for card in workspace.project.cards]
    assert "`slow`, which its graph no longer has" in workspace.run(orphan).notices[0]
    with pytest.raises(RunStateError, match="no longer has"):
        workspace.command(orphan, Command("continue"))


@pytest.mark.parametrize("name", SHAPES)
def test_a_run_always_fits_the_graph_that_it_began_with(name, tmp_path):
    case = SHAPES[name]([])
    with Debugger(case.graph, tmp_path / "runs.sqlite") as debugger:
        run = start(debugger, case)
        for _ in range(4):
            debugger.release(run.id)
            run = debugger.open(run.id)
            assert misfit(run) == ""
            if run.status in ("paused", "interrupted"):
                move(run, lambda run: run.step())


def test_mending_a_module_that_never_loaded_is_noticed(root):
    write(root, rules("("))
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        with pytest.raises(LoadError, match=r"rules\.py, line 4"):
            workspace.graph("graph")
        write(root, rules("3"))
        assert workspace.reload().revision == 1


def test_source_shows_the_code_that_will_run_while_a_change_cannot_be_loaded(workspace, root):
    workspace.start("graph", {})
    before = (root / "agent.py").read_text()
    write(root, {"agent.py": "# A note.\n" * 5 + before + "def broken(:\n"})
    assert "SyntaxError" in workspace.reload().problem
    source = workspace.source("graph", "second")
    assert source.text == 'def second(state):\n    return {"value": rules.rate()}\n'
    assert before.splitlines()[source.first_line - 1] == "def second(state):"


def test_a_class_that_was_renamed_while_the_run_was_paused_is_named(workspace, root):
    agent = AGENT.replace('{"seen": ["first"]}', '{"value": Order(amount=1)}')
    order = "from pydantic import BaseModel\nclass Order(BaseModel):\n    amount: int\n"
    write(root, {"agent.py": code(order + agent), **rules("2")})
    run_id = workspace.start("graph", {}).card.id
    go(workspace, run_id, "step")
    write(root, {"agent.py": code(order + agent).replace("Order", "Purchase")})
    assert workspace.reload().revision == 1
    (notice,) = go(workspace, run_id, "step").notices
    assert "`value`" in notice and "Order" in notice and "plain data" in notice
