"""An engine step against a step of plain `invoke()` on `SqliteSaver`, in one process."""

from __future__ import annotations

import gc
import operator
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from graphstep import Debugger, Run
from graphstep.models import chat_model
from graphstep.models.tools import get_weather

ROUNDS = 7
TARGET = 1.5
_CONFIG = {"recursion_limit": 10_000}


class Tally(TypedDict):
    count: Annotated[int, operator.add]


def add_one(state: Tally) -> Tally:
    return {"count": 1}


def loop(turns: int) -> Any:
    builder = StateGraph(Tally).add_node(add_one).add_edge(START, "add_one")
    builder.add_conditional_edges("add_one", lambda s: END if s["count"] >= turns else "add_one")
    return builder.compile()


def nested(turns: int) -> Any:
    return StateGraph(Tally).add_node("inner", loop(turns)).add_edge(START, "inner").compile()


def deep(levels: int) -> Any:
    graph = StateGraph(Tally).add_node(add_one).add_edge(START, "add_one").compile()
    for _ in range(levels):
        builder = StateGraph(Tally).add_node(add_one).add_node("inner", graph)
        graph = builder.add_edge(START, "add_one").add_edge("add_one", "inner").compile()
    return graph


def fan_out(tasks: int) -> Any:
    builder = StateGraph(Tally).add_node(add_one)
    builder.add_conditional_edges(START, lambda _: [Send("add_one", {"count": 0})] * tasks)
    return builder.compile()


def agent(calls: int) -> Any:
    limit: Any = ModelCallLimitMiddleware(run_limit=calls)
    return create_agent(chat_model(endless_tool_calls=True), [get_weather], middleware=[limit])


def stepped(run: Run) -> None:
    while run.status == "paused":
        run.step()


def _clean_start() -> float:
    """The time, once what the last round left is collected. That takes as long as 200 steps."""
    gc.collect()
    return time.perf_counter()


def plain_seconds(graph: Any, input: Any, file: Path) -> float:
    with SqliteSaver.from_conn_string(str(file)) as saver:
        saver.setup()
        saving = graph.copy({"checkpointer": saver})
        began = _clean_start()
        saving.invoke(input, _CONFIG | {"configurable": {"thread_id": "bench"}})
        return time.perf_counter() - began


def watched_seconds(
    graph: Any, input: Any, file: Path, drive: Callable[[Run], object]
) -> tuple[float, int]:
    with Debugger(graph, file) as debugger:
        began = _clean_start()
        run = debugger.start(input, _CONFIG)
        drive(run)
        seconds = time.perf_counter() - began
        assert run.status == "finished", run.error
        return seconds, len(run.path)


def main() -> None:
    question = {"messages": [{"role": "user", "content": "What is the weather in Paris?"}]}
    subjects = {
        "loop of 200": (loop(200), {"count": 0}),
        "loop of 200 in a subgraph": (nested(200), {"count": 0}),
        "subgraphs 50 deep": (deep(50), {"count": 0}),
        "200 Sends": (fan_out(200), {"count": 0}),
        "agent, 25 model calls": (agent(25), question),
    }
    print(f"Engine: ms a step, median of {ROUNDS} interleaved rounds (target: {TARGET}x plain)")
    print(f"{'':28}{'plain':>8}{'Step':>16}{'Continue':>16}")
    for name, (graph, input) in subjects.items():
        times: list[tuple[float, float, float]] = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                files = [Path(folder, f"{n}.sqlite") for n in range(3)]
                plain = plain_seconds(graph, input, files[0])
                by_step, steps = watched_seconds(graph, input, files[1], stepped)
                at_once, _ = watched_seconds(graph, input, files[2], Run.resume)
                times.append((plain, by_step, at_once))
        plain, *ours = (statistics.median(each) * 1000 / steps for each in zip(*times, strict=True))
        print(f"{name:28}{plain:8.2f}" + "".join(f"{ms:8.2f} ({ms / plain:.2f}x)" for ms in ours))
