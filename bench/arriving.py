"""How soon the first step of a watched program's run shows on the Runs page."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.app import SCREEN, chromium, graphstep

_PROGRAM = """
import sys
from langgraph.graph import START, StateGraph

graph = StateGraph(dict).add_node("echo", lambda state: state).add_edge(START, "echo").compile()
for line in sys.stdin:
    graph.invoke({"text": line.strip()})
"""
_SHOWS = "text => document.querySelector('.gs-runs-rows').textContent.includes(text)"
# The page spaces out its updates for a busy server. This measures a run that comes alone.
_QUIET_SECONDS = 1.0


def main(rounds: int = 15) -> None:
    with TemporaryDirectory() as name, graphstep(Path(name)) as app, chromium() as browser:
        page = browser.new_page(viewport=SCREEN)
        page.goto(f"{app.url}/runs")
        page.wait_for_selector(".gs-runs-rows", state="attached")
        command = [sys.executable, "-m", "graphstep", "exec", "--", sys.executable, "-c", _PROGRAM]
        variables = os.environ | {"GRAPHSTEP_DB": str(Path(name, "runs.sqlite"))}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=variables, text=True) as program:
            times = []
            for number in range(rounds + 1):
                # Each begins at another moment between two polls of the page.
                time.sleep(_QUIET_SECONDS + number * 0.037)
                text, began = f"visit {number} came", time.perf_counter()
                print(text, file=program.stdin, flush=True)
                page.wait_for_function(_SHOWS, arg=text)
                times.append(1000 * (time.perf_counter() - began))
    del times[0]  # That one waited for the program's imports.
    print(
        f"From an invocation to its row under Runs: median {statistics.median(times):.0f} ms,"
        f" at most {max(times):.0f} ms (target: 300)"
    )
