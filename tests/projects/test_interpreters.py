"""Projects that have a Python environment of their own."""

import sys

import openpyxl
import pytest

from graphstep.errors import LoadError, UnsupportedError
from graphstep.project.interpreter import PYTHON_VARIABLE, check_interpreter, interpreter
from graphstep.project.project import gallery, open_project
from graphstep.worker.client import connect
from tests.cli.support import document
from tests.projects.environments import environment, relabel, stock
from tests.projects.support import finish, one_file_project, write

AGENT = """
import shutil, sys
from importlib.util import find_spec
import click
ours = ("dotenv", "platformdirs", "simpleeval", "langchain")
lacking = [name for name in ours if not find_spec(name)]
graph = giving([sys.prefix, shutil.which("python"), click.WHOSE, lacking])
"""
# As a LangGraph would that ran its tasks in some new way, which our hooks do not reach.
OUT_OF_REACH = """
import types
from langgraph.pregel import _runner
old = _runner.PregelRunner.tick
new = types.FunctionType(old.__code__, dict(vars(_runner)), "tick", old.__defaults__)
new.__kwdefaults__, _runner.PregelRunner.tick = old.__kwdefaults__, new
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return one_file_project(tmp_path / "my project", AGENT, "graph")


def furnished(folder):
    """An environment with LangGraph, and with a `click` that would not do for us."""
    python, packages = environment(folder)
    stock(packages)
    write(packages, {"click.py": "WHOSE = 'theirs'"})
    return python, packages


def test_langgraph_is_enough_and_the_project_sees_just_its_own_packages(root):
    python, packages = environment(root / ".venv")
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        with pytest.raises(UnsupportedError, match="has no LangGraph"):
            workspace.graph("graph")
        stock(packages)
        write(packages, {"click.py": "WHOSE = 'theirs'"})
        lacking = ["dotenv", "platformdirs", "simpleeval", "langchain"]
        assert finish(workspace, "graph") == [str(root / ".venv"), str(python), "theirs", lacking]


def test_the_command_line_runs_on_the_python_that_is_named(root, tmp_path):
    environment(root / ".venv")
    python, _ = furnished(tmp_path / "other")
    words = ("run", root, "--python", "other", "--input", "@-")
    result = document(*words, cwd=tmp_path, input='{"seen": ["piped"]}')
    assert result["values"]["seen"] == ["piped"]
    assert result["values"]["value"][0] == str(tmp_path / "other")
    assert "has no LangGraph" in document("run", root, status=2)["error"]
    assert "no Python interpreter" in document("draw", root, "--python", "nope", status=2)["error"]
    refusal = document(*words[:4], "--db", "postgresql:///runs", cwd=tmp_path, status=2)
    assert f"`{python} -m pip install 'psycopg[binary]'" in refusal["error"]


def test_a_workbook_is_read_where_the_project_has_no_reader(root):
    furnished(root / ".venv")
    book = openpyxl.Workbook()
    book.active.append(["value"]), book.active.append(["one"]), book.active.append(["two"])
    book.save(root / "rows.xlsx")
    rows = document("batch", root, root / "rows.xlsx")
    assert [row["status"] for row in rows] == ["finished", "finished"]


def test_langgraph_0_is_refused_and_runs_marked_on_our_libraries(root):
    _, packages = environment(root / ".venv")
    label = {"langgraph-0.6.1.dist-info/METADATA": "Name: langgraph\nVersion: 0.6.1\n"}
    write(packages, label | {"langgraph/graph.py": "raise SystemExit", "only_here.py": ""})
    one_file_project(root, "import only_here\ngraph = giving('ran')", "graph")
    refusal = document("run", root, status=2)["error"]
    assert "LangGraph 0.6.1" in refusal and "--graphstep-libraries" in refusal
    result = document("run", root, "--graphstep-libraries")
    assert result["values"]["value"] == "ran"
    assert ["on graphstep's libraries" in notice for notice in result["notices"]] == [True]


def test_a_newer_langgraph_is_checked_once_and_then_used(root, tmp_path):
    relabel(furnished(root / ".venv")[1], "1.99.0")
    assert document("run", root)["notices"] == []
    [passed] = (tmp_path / "cache/graphstep/self-checks").iterdir()
    written = passed.stat().st_mtime_ns
    assert document("run", root)["status"] == "finished"
    assert passed.stat().st_mtime_ns == written


def test_a_newer_langgraph_that_breaks_the_law_is_refused_with_the_reason(root):
    _, packages = furnished(root / ".venv")
    relabel(packages, "1.99.0")
    write(packages, {"sitecustomize.py": OUT_OF_REACH})
    refusal = document("run", root, status=2)["error"]
    assert "langgraph 1.99.0" in refusal and "failed graphstep's self-check" in refusal


def test_a_venv_whose_python_is_gone_is_explained(root):
    (root / ".venv").mkdir()
    with pytest.raises(LoadError, match=r"cannot be run.*--python"):
        check_interpreter(interpreter(open_project(root)))


def test_which_python_is_taken(root, tmp_path, monkeypatch):
    project = open_project(root)
    python, _ = environment(tmp_path / ".venv")
    assert interpreter(project) == sys.executable
    write(tmp_path, {"pyproject.toml": ""})
    assert interpreter(project) == str(python)
    monkeypatch.setenv(PYTHON_VARIABLE, "/named/python")
    assert (interpreter(project), interpreter(gallery())) == ("/named/python", sys.executable)
