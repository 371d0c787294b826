"""A watched program against the same one unwatched: a run's time, a server's throughput, memory."""

from __future__ import annotations

import asyncio
import gc
import operator
import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, TypedDict

import psutil
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

import graphstep

_ROUNDS = 5
_CLIENTS = 50
_MODEL_SECONDS = 0.5
_REQUESTS_EACH = 20
_MANY_REQUESTS = 10_000
_HELLO = {"messages": [("user", "Hello?")]}
_threads = count()


class _Counter(TypedDict):
    notes: Annotated[list[str], operator.add]


class _SlowModel(FakeListChatModel):
    seconds: float = 0.0

    async def _agenerate(self, *arguments: Any, **options: Any) -> Any:
        await asyncio.sleep(self.seconds)
        return self._generate(arguments[0])


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        print(
            f"A recorded run against one on SqliteSaver, median of {_ROUNDS} (target: at most 1×)"
        )
        for steps in (10, 100, 1000):
            _against_sqlite_saver(folder, steps)
        _throughput(folder)
        _memory(folder)


def _loop(steps: int) -> StateGraph[_Counter]:
    builder = StateGraph(_Counter).add_node("add", lambda _: {"notes": ["note " * 40]})
    builder.add_conditional_edges(
        "add", lambda state: "add" if len(state["notes"]) < steps else END
    )
    return builder.add_edge(START, "add")


def _seconds(graph: Any, then: Callable[[], None] = lambda: None) -> float:
    config = {"recursion_limit": 10_000, "configurable": {"thread_id": str(next(_threads))}}
    began = time.perf_counter()
    graph.invoke({"notes": []}, config)
    then()
    return time.perf_counter() - began


def _against_sqlite_saver(folder: Path, steps: int) -> None:
    """The two take turns. The recorded time lasts until all is stored."""
    theirs, ours, bare = [], [], _loop(steps).compile()
    with SqliteSaver.from_conn_string(str(folder / f"stock{steps}.sqlite")) as saver:
        saved = _loop(steps).compile(saver)
        for _ in range(_ROUNDS):
            theirs.append(_seconds(saved))
            with graphstep.watch(folder / f"runs{steps}.sqlite", app=False) as watch:
                _seconds(bare if steps < 100 else _loop(1).compile())  # It opens the database.
                ours.append(_seconds(bare, watch.flush))
    stock, recorded = statistics.median(theirs), statistics.median(ours)
    print(
        f"  {steps:5} steps  {stock * 1000:7.1f} ms  recorded {recorded * 1000:7.1f} ms"
        f"  {recorded / stock:.2f}×",
        flush=True,
    )


async def _serve(agent: Any, requests_each: int) -> float:
    """Requests a second, from clients that each send their next once they have an answer."""

    async def client(number: int) -> None:
        await asyncio.sleep(number * _MODEL_SECONDS / _CLIENTS)
        for _ in range(requests_each):
            await agent.ainvoke(_HELLO)

    began = time.perf_counter()
    await asyncio.gather(*map(client, range(_CLIENTS)))
    return _CLIENTS * requests_each / (time.perf_counter() - began)


def _throughput(folder: Path) -> None:
    agent = create_agent(_SlowModel(responses=["Hello."], seconds=_MODEL_SECONDS))
    rates = []
    for watching in (nullcontext, lambda: graphstep.watch(folder / "server.sqlite", app=False)):
        with watching():
            rates.append(asyncio.run(_serve(agent, _REQUESTS_EACH)))
    print(
        f"{_CLIENTS} clients and a {_MODEL_SECONDS * 1000:.0f} ms model: {rates[0]:.1f} requests a"
        f" second, watched {rates[1]:.1f}, {rates[1] / rates[0]:.0%} (target: at least 90%)",
        flush=True,
    )


def _memory(folder: Path) -> None:
    agent, parts = create_agent(_SlowModel(responses=["Hello."])), 5
    print(f"Resident memory over {_MANY_REQUESTS:,} watched requests (target: it levels off)")
    with graphstep.watch(folder / "memory.sqlite", app=False) as watch:
        for part in range(1, parts + 1):
            asyncio.run(_serve(agent, _MANY_REQUESTS // parts // _CLIENTS))
            watch.flush()
            gc.collect()
            print(
                f"  after {part * _MANY_REQUESTS // parts:6,}  {_megabytes():6.1f} MB", flush=True
            )


def _megabytes() -> float:
    return float(psutil.Process().memory_info().rss / 1e6)
