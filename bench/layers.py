"""The order explorer against running every order plainly, and the cost of the layer trace.

The two sides of each ratio are run in turn, so that they meet the same noise.
"""

from __future__ import annotations

import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from langchain.agents import create_agent

from graphs import production_stack
from graphstep import Debugger
from graphstep.common.findings import Scenario
from graphstep.compat import layers
from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.explorer import Explorer, Plan
from graphstep.project.project import gallery

_SAMPLE_EVERY = 3
_ROUNDS = 40


def main() -> None:
    example = gallery().card("production_stack").examples[0].input
    _orders(example)
    _tracing(example)


def _orders(input: Any) -> None:
    agent, dice = agent_in(production_stack.graph), random.Random(0)
    samples: list[float] = []

    def plainly() -> None:
        order = dice.sample(agent.layers, len(agent.layers))
        create_agent(**agent.recipe.arguments, middleware=order).invoke(input)

    def sample() -> None:
        if explorer.view().done % _SAMPLE_EVERY == 0:
            samples.append(_seconds(plainly))

    plainly()
    began = time.perf_counter()
    explorer = Explorer(Plan(agent, users_own=False), Scenario(input))
    result = explorer.run(sample)
    ours = time.perf_counter() - began - sum(samples)
    brute = statistics.mean(samples) * result.orders
    print(f"All {result.orders:,} orders of production_stack")
    print(f"  explorer, {result.runs} runs{ours:23.1f} s")
    print(f"  each built and run, from {len(samples)} of them{brute:7.1f} s")
    print(f"  {brute / ours:.1f} times faster (target: at least 10)")


def _tracing(input: Any) -> None:
    with (
        TemporaryDirectory() as folder,
        Debugger(production_stack.graph, Path(folder) / "runs.sqlite") as debugger,
    ):

        def traced() -> None:
            run = debugger.start(input)
            run.resume()
            debugger.release(run.id)

        def untraced() -> None:
            with patch.object(layers, "_stand_in", lambda node, *_, **__: node):
                traced()

        traced()
        rounds = list(map(partial(_both, untraced, traced), range(_ROUNDS)))
    without, within = (statistics.median(side) * 1000 for side in zip(*rounds, strict=True))
    added = statistics.median(second / first for first, second in rounds) - 1
    print(f"A debugged run of production_stack, median of {_ROUNDS}")
    print(f"  without the layer trace {without:6.1f} ms")
    print(f"  with it                 {within:6.1f} ms")
    print(f"  it adds {added:.0%} (target: under 20%)")


def _both(first: Callable[[], None], second: Callable[[], None], turn: int) -> tuple[float, float]:
    """Their times, with each going first in every other turn."""
    if turn % 2:
        return _seconds(first), _seconds(second)
    later = _seconds(second)
    return _seconds(first), later


def _seconds(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
