"""What it costs a run that lines can be paused at, with and without a breakpoint on one.

The sides of each ratio are run in turn, so that they meet the same noise.
"""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict
from unittest.mock import patch

from langgraph.graph import END, START, StateGraph

from graphs import production_stack
from graphstep import Breakpoint, Debugger
from graphstep.engine.lines import pausing
from graphstep.project.project import gallery

ROUNDS = 20


class _Count(TypedDict):
    left: int
    work: int


def _square(number: int) -> int:
    return number * number


def _node(state: _Count) -> dict[str, int]:
    total = 0
    for number in range(state["work"]):
        total += _square(number)
    if total < 0:
        raise ValueError("This line has the breakpoint.")
    return {"left": state["left"] - 1}


_NEVER = Breakpoint(line=f"{__file__}:{_node.__code__.co_firstlineno + 5}")


def main() -> None:
    builder = StateGraph(_Count).add_node("node", _node).add_edge(START, "node")
    loop = builder.add_conditional_edges("node", lambda state: "node" if state["left"] else END)
    agent_input = gallery().card("production_stack").examples[0].input
    print(f"Line breakpoints on Python {sys.version.split()[0]}, median of {ROUNDS}")
    print(f"  {'':42}{'no support':>12}{'none set':>10}{'never hit':>11}")
    _compare("production_stack", production_stack.graph, agent_input)
    _compare("100 small steps", loop, {"left": 100, "work": 10})
    _compare("a hot loop in the breakpoint's function", loop, {"left": 1, "work": 500_000})
    print("  targets: none set 1.0×, never hit at most 2×")


def _compare(title: str, graph: Any, input: Any) -> None:
    with TemporaryDirectory() as folder, Debugger(graph, Path(folder) / "runs.sqlite") as debugger:

        def run(points: Sequence[Breakpoint] = ()) -> None:
            assert debugger.start(input, breakpoints=points).resume().status == "finished"

        def unsupported() -> None:
            with patch.multiple(pausing, follow=id, update=id):
                run()

        sides = (unsupported, run, lambda: run([_NEVER]))
        rounds = [list(map(_seconds, sides)) for _ in range(ROUNDS + 1)][1:]
    base = statistics.median(each[0] for each in rounds) * 1000
    none, never = (statistics.median(each[n] / each[0] for each in rounds) for n in (1, 2))
    print(f"  {title:42}{base:9.1f} ms{none:9.2f}×{never:10.2f}×")


def _seconds(work: Callable[[], None]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began
