"""Lines, frames and the console through a real worker, as the Source tab uses them."""

import json

import pytest

from graphstep.errors import RunStateError
from graphstep.project.project import open_project
from graphstep.views import Breakpoint
from graphstep.worker.api import Command
from graphstep.worker.client import connect
from graphstep.worker.lines.api import Lines
from tests.projects.support import one_file_project, settle
from tests.secrets.stored import in_database

GRAPHS = """
    breakpoint()
    SERVICE_TOKEN = "of-the-module-" + "6f1d2c"

    def sign(text):
        password = "only-a-" + "local-7391"
        url = f"https://example.test/?p={password}&t={SERVICE_TOKEN}"
        rows = [{"n": n, "auth": {"api_key": "inner-" + "5f2a9b1c"}} for n in range(50)]
        breakpoint()
        return text.upper()

    def work(state):
        marker = "never" + "-stored"
        return {"value": sign("hi")}

    def route(state):
        return "__end__"

    def fail(state):
        left = 0
        return {"value": 1 / left}

    signer = chain(work).add_conditional_edges("work", route).compile()
    failing = chain(fail).compile()
"""
PRIVATE = ("of-the-module-6f1d2c", "only-a-local-7391", "inner-5f2a9b1c")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return one_file_project(tmp_path_factory.mktemp("project"), GRAPHS, "signer", "failing")


@pytest.fixture(scope="module")
def workspace(root):
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        yield workspace


@pytest.fixture
def lines(workspace):
    return workspace.service(Lines)


def run_until_rest(workspace, graph, command="continue", **options):
    run_id = workspace.start(graph, {}, **options).card.id
    workspace.command(run_id, Command(command))
    settle(workspace, run_id)
    return run_id


def typed(lines, run_id, text, frame=0):
    lines.evaluate(run_id, lines.frames(run_id).key, frame, text)
    return lines.frames(run_id).console[-1]


def test_a_node_shows_with_its_router_and_each_line_that_can_pause_does(workspace, lines):
    work, route = lines.node_code("signer", "work")
    assert (work.text[:8], route.text[:9]) == ("def work", "def route")
    assert work.pausing == {work.first_line + 1, work.first_line + 2}
    assert lines.files("signer") == (work.file,)
    assert lines.file("signer", work.file).pausing > work.pausing | route.pausing
    assert lines.file("signer", work.file.removesuffix(".py") + ".env") is None
    point = Breakpoint(line=f"{work.file}:{work.first_line + 2}")
    run_id = run_until_rest(workspace, "signer", breakpoints=[point])
    assert lines.frames(run_id).code == work


def test_frames_variables_and_watches(workspace, lines):
    run_id = run_until_rest(workspace, "signer")
    inner = lines.frames(run_id, watches=["len(rows)", "marker", "rows.pop()"])
    assert [call.function for call in inner.calls] == ["sign", "work"]
    assert [each.name for each in inner.variables] == ["text", "password", "url", "rows"]
    assert [(each.text[:8], each.is_error) for each in inner.watched] == [
        ("50", False),
        ("`marker`", True),
        ("`rows.po", True),
    ]
    assert inner.variables[3].is_cut
    assert '"n": 49' in lines.frames(run_id, whole="rows").variables[3].text
    assert lines.frames(run_id, 1, ["marker"]).watched[0].text == '"never-stored"'
    assert workspace.run(run_id).notices == ()


def test_no_secret_is_shown_and_no_local_is_stored(root, workspace, lines):
    run_id = run_until_rest(workspace, "signer")
    for text in ("password", "url", "rows[0]", "print(url)", "int(password)", "SERVICE_TOKEN"):
        assert "<secret>" in typed(lines, run_id, text).reply
    assert typed(lines, run_id, "marker", frame=1).reply == "'never-stored'"
    shown = repr(lines.frames(run_id, watches=["url", "rows[0]['auth']"], whole="rows"))
    assert not [secret for secret in PRIVATE if secret in shown]
    workspace.command(run_id, Command("continue"))
    assert settle(workspace, run_id).card.status == "finished"
    stored = in_database(root / "runs.sqlite")
    assert not [text for text in (*PRIVATE, "never-stored") if text.encode() in stored]


def test_the_console_refuses_a_pause_that_has_passed(workspace, lines):
    run_id = run_until_rest(workspace, "signer", "line")
    key = lines.frames(run_id).key
    workspace.command(run_id, Command("line"))
    settle(workspace, run_id)
    with pytest.raises(RunStateError, match="moved on"):
        lines.evaluate(run_id, key, 0, "1")
    assert typed(lines, run_id, "exit(3)").is_error


def test_a_post_mortem_has_the_same(workspace, lines):
    run_id = run_until_rest(workspace, "failing")
    assert [each.text for each in lines.frames(run_id).variables][1:] == ["0"]
    assert typed(lines, run_id, "left + 1").reply == "1"
    assert "console was used" in workspace.run(run_id).notices[0]


def test_a_graph_in_an_installed_package_is_stepped_through(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "shop"
    package.mkdir(parents=True)
    one_file_project(package, GRAPHS, "failing")
    manifest = {"dependencies": ["."], "graphs": {"failing": "shop.agent:failing"}}
    (tmp_path / "langgraph.json").write_text(json.dumps(manifest))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    with connect(open_project(tmp_path), tmp_path / "runs.sqlite") as workspace:
        assert workspace.run(run_until_rest(workspace, "failing", "line")).where.name == "fail"
