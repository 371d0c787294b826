"""On older releases: opening a project against importing it, and a step against a plain one."""

from __future__ import annotations

import statistics
import subprocess
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from graphstep.project.project import open_project
from graphstep.worker.client import connect

_ROUNDS = 7
_CHECKOUT = Path(__file__).parents[1]
_AGENT = """
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
graph = create_agent(FakeListChatModel(responses=["Hello."]))
"""


def main() -> None:
    environments = import_module("tests.versions.environments")
    for name in ("1.0", "1.2"):
        with TemporaryDirectory() as folder:
            python = environments.make(Path(folder, ".venv"), environments.RELEASES[name])
            imported, opened = _opening(Path(folder), python)
            print(
                f"LangGraph {name}, median of {_ROUNDS}: import {imported:.2f} s, open"
                f" {opened:.2f} s, {opened - imported:+.2f} s (target: +0.5 s)",
                flush=True,
            )
            more = (_CHECKOUT / "slim", "langgraph-checkpoint-sqlite", *environments.frozen(python))
            environments.uv("pip", "install", "--quiet", "--python", python, *more)
            steps = "from bench.engine import main; main()"
            subprocess.run([python, "-c", steps], cwd=_CHECKOUT, check=True)


def _opening(folder: Path, python: Path) -> tuple[float, float]:
    """The two are taken in turn. The first round, which compiles the modules, is left out."""
    (folder / "agent.py").write_text(_AGENT, encoding="utf-8")
    imports, openings = [], []
    for _ in range(_ROUNDS + 1):
        began = time.perf_counter()
        subprocess.run([python, "-c", "import agent, os; os._exit(0)"], cwd=folder, check=True)
        imports.append(time.perf_counter() - began)
        began = time.perf_counter()
        with connect(open_project(folder / "agent.py"), folder / "runs.sqlite") as workspace:
            workspace.graph("graph")
            openings.append(time.perf_counter() - began)
    return statistics.median(imports[1:]), statistics.median(openings[1:])
