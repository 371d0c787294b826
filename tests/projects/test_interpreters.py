"""Projects that have a Python environment of their own."""

import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from graphstep.errors import LoadError
from graphstep.projects.client import connect
from graphstep.projects.interpreter import (
    NEEDS,
    POSTGRES_NEEDS,
    PYTHON_VARIABLE,
    check_interpreter,
    interpreter,
)
from graphstep.projects.project import gallery, open_project
from tests.cli.support import CHECKOUT, document, graphstep
from tests.projects.support import finish, one_file_project, write

AGENT = """
import shutil, sys
import only_here, tenacity
graph = giving([sys.prefix, tenacity.__file__, shutil.which("python")])
"""


def environment(folder):
    """An empty virtual environment's Python, and its site-packages."""
    venv.create(folder, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    return Path(paths["scripts"], Path(sys.executable).stem[:6]), Path(paths["purelib"])


def stock(packages):
    """Give it LangGraph as we have it, behind a package of its own and its own copy of another."""
    ours = Path(sysconfig.get_path("purelib"))
    write(packages, {"ours.pth": f"{ours}\n", "only_here.py": ""})
    write(packages, {f"tenacity/{f.name}": f.read_bytes() for f in ours.glob("tenacity/*.py")})
    write(
        packages,
        {f"tenacity/asyncio/{f.name}": f.read_bytes() for f in ours.glob("tenacity/asyncio/*.py")},
    )


@pytest.fixture
def root(tmp_path):
    return one_file_project(tmp_path / "my project", AGENT, "graph")


def test_the_projects_venv_is_used_as_soon_as_it_is_mended(root):
    python, packages = environment(root / ".venv")
    with connect(open_project(root), root / "runs.sqlite") as workspace:
        with pytest.raises(LoadError) as refusal:
            workspace.graph("graph")
        assert "it lacks anyio" in str(refusal.value)
        assert f"`'{python}' -m pip install 'anyio" in str(refusal.value)
        stock(packages)
        prefix, tenacity, on_path = finish(workspace, "graph")
    assert (prefix, on_path) == (str(root / ".venv"), str(python))
    assert Path(tenacity).is_relative_to(packages)


def test_the_command_line_runs_on_the_python_that_is_named(root, tmp_path):
    environment(root / ".venv")
    stock(environment(tmp_path / "other")[1])
    words = ("run", root, "--python", "other", "--input", "@-")
    result = document(*words, cwd=tmp_path, input='{"seen": ["piped"]}')
    assert result["values"]["seen"] == ["piped"]
    assert result["values"]["value"][0] == str(tmp_path / "other")
    assert "pip install" in document("run", root, status=2)["error"]
    assert "no Python interpreter" in document("draw", root, "--python", "nope", status=2)["error"]
    opened = graphstep(root, "--no-browser", "--port", "0", timeout=60)
    assert opened.returncode == 2 and "pip install" in opened.stderr


def test_an_unsupported_langgraph_is_named_with_uvs_command(root):
    python, packages = environment(root / ".venv")
    stock(packages)
    write(packages, {"langgraph-0.6.1.dist-info/METADATA": "Name: langgraph\nVersion: 0.6.1\n"})
    with (root / ".venv" / "pyvenv.cfg").open("a") as settings:
        settings.write("uv = 0.9.0\n")
    with pytest.raises(LoadError) as refusal:
        check_interpreter(interpreter(open_project(root)))
    assert "langgraph 0.6.1 is not supported. " in str(refusal.value)
    assert f"`uv pip install --python '{python}' 'langgraph>=" in str(refusal.value)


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


def test_the_needs_are_those_of_the_package_and_are_enough():
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert set(NEEDS) <= set(listed["dependencies"])
    assert set(POSTGRES_NEEDS) == set(listed["optional-dependencies"]["postgres"])
    apps_own = ["streamlit", "jinja2", "markupsafe", "pygments", "starlette", "langchain_openai"]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({apps_own}))\n"
        "import graphstep.projects.worker, graphstep.projects.host, graphstep.cli.running\n"
        "import graphstep.projects.models_service"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
