"""From saving a project's file to its new diagram, against importing that project."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.app import SCREEN, chromium, graphstep, open_graph

_ROUNDS = 7
_TARGET_SECONDS = 1.0
_GRAPH = """
from langgraph.graph import MessagesState, StateGraph
builder = StateGraph(MessagesState).add_sequence([("{name}", lambda state: None)])
graph = builder.set_entry_point("{name}").compile()
"""
_AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_openai import ChatOpenAI
layer = before_model(name="{name}")(lambda state, runtime: None)
graph = create_agent(ChatOpenAI(model="any", api_key="unused"), middleware=[layer])
"""


def main() -> None:
    print(
        f"Save to new diagram, median of {_ROUNDS} (target: at most {_TARGET_SECONDS:.0f} s more)"
    )
    for title, source in {"plain graph": _GRAPH, "OpenAI agent": _AGENT}.items():
        with TemporaryDirectory() as name:
            imported, reloaded = _measure(Path(name), source)
        print(
            f"  {title:<14} import {imported:.2f} s  reload {reloaded:.2f} s"
            f"  {reloaded - imported:+.2f} s"
        )


def _measure(folder: Path, source: str) -> tuple[float, float]:
    """The two are taken in turn, so that they meet the same noise."""
    file = folder / "agent.py"
    file.write_text(source.format(name="first"), encoding="utf-8")
    (folder / "langgraph.json").write_text('{"graphs": {"own": "./agent.py:graph"}}')
    imports, reloads = [], []
    with graphstep(folder, folder) as app, chromium() as browser:
        page = browser.new_page(viewport=SCREEN)
        open_graph(page, app, "own")
        for number in range(_ROUNDS):
            page.wait_for_timeout(1000 + 37 * number)  # at rest, and out of step with its polling
            began = time.perf_counter()
            # Without Python's tidying up at exit, which is no part of importing.
            command = [sys.executable, "-c", "import agent, os; os._exit(0)"]
            subprocess.run(command, cwd=folder, check=True)
            imports.append(time.perf_counter() - began)

            began = time.perf_counter()
            file.write_text(source.format(name=f"saved_{number}"), encoding="utf-8")
            page.wait_for_function(f"document.querySelector('[data-node^=saved_{number}]')")
            reloads.append(time.perf_counter() - began)
    return statistics.median(imports), statistics.median(reloads)
