"""A short check of the law, for a LangGraph that graphstep does not know.

It runs in a process of its own. Each graph is first invoked plainly, before any hook is in
place, and then stepped, reopened after every step, and forked at every snapshot.
"""

import asyncio
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from graphstep.engine.debugger import Debugger
from graphstep.engine.run import Run

_CONFIG: Any = {"recursion_limit": 8, "configurable": {"thread_id": "self-check"}}
_ANSWER = "yes"

_effects: list[str] = []


class _State(TypedDict, total=False):
    trail: Annotated[list[Any], operator.add]
    turns: Annotated[int, UntrackedValue]
    left: RemainingSteps


class _Case(NamedTuple):
    name: str
    make: Callable[[], Any]
    path: list[str]
    is_async: bool = False


def _visit(name: str) -> Any:
    def node(state: _State) -> _State:
        _effects.append(name)
        return {"trail": [name]}

    return node


def _line(**nodes: Any) -> Any:
    builder = StateGraph(_State).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes)))


def _branches() -> Any:
    builder = _line(first=_visit("first"), inner=_line(x=_visit("x"), y=_visit("y")).compile())
    builder.add_node("each", _visit("each"))
    builder.add_conditional_edges("first", lambda _: [Send("each", {}), Send("each", {})])
    return builder.compile(InMemorySaver())


def _loop() -> Any:
    def turn(state: _State) -> _State:
        return {"trail": [state.get("turns"), state["left"]], "turns": state.get("turns", 0) + 1}

    builder = _line(turn=turn)
    builder.add_conditional_edges("turn", lambda state: "turn" if state["left"] > 5 else [])
    return builder.compile(InMemorySaver())


def _question() -> Any:
    @tool
    def echo(text: str) -> str:
        """Say it again."""
        _effects.append("echo")
        return text

    async def ask(state: _State) -> _State:
        return {"trail": [interrupt("Go on?")]}

    async def call(state: _State) -> _State:
        reply = await FakeListChatModel(responses=["hello"]).ainvoke("Greet me.")
        return {"trail": [await echo.ainvoke({"text": reply.content})]}

    return _line(ask=ask, call=call).compile(InMemorySaver())


def _tasks() -> Any:
    @task
    def double(number: int) -> int:
        _effects.append("double")
        return 2 * number

    @entrypoint(InMemorySaver())
    def flow(_: object) -> _State:
        return {"trail": [double(double(1).result()).result()]}

    return flow


_CASES = (
    _Case("branches", _branches, ["each", "each", "first", "inner", "inner/x", "inner/y"]),
    _Case("a loop", _loop, ["turn"] * 3),
    _Case("a question and a model", _question, ["ask", "call"], is_async=True),
    _Case("tasks", _tasks, ["flow", "flow/double", "flow/double"]),
)


def main() -> None:
    """Exit with the first difference as the last line of the error output, if there is one."""
    expected = [_plain(case) for case in _CASES]
    with TemporaryDirectory(prefix="graphstep-") as folder:
        for case, plain in zip(_CASES, expected, strict=True):
            _check(case, plain, Path(folder, "runs.sqlite"))


def _plain(case: _Case) -> tuple[object, list[str]]:
    _effects.clear()
    graph = case.make()
    output: Any = {}
    while not output or "__interrupt__" in output:
        given: Any = Command(resume=_ANSWER) if output else {"trail": []}
        output = (
            asyncio.run(graph.ainvoke(given, _CONFIG))
            if case.is_async
            else graph.invoke(given, _CONFIG)
        )
    return output["trail"], sorted(_effects)


def _check(case: _Case, plain: tuple[object, list[str]], db: Path) -> None:
    def compare(what: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            sys.exit(f"in a graph with {case.name}, {what} {ours!r} instead of {theirs!r}.")

    _effects.clear()
    with Debugger(case.make(), db) as debugger:
        run = debugger.start({"trail": []}, _CONFIG)
        compare("these ran before the first step:", _effects, [])
        while _move(run):
            debugger.release(run.id)
            run = debugger.open(run.id)
        compare("a stepped run gave", (_result(run), sorted(_effects)), plain)
        compare("the steps were", sorted(run.path), case.path)
        for snapshot in run.history():
            fork = run.fork(snapshot.id)
            while _move(fork):
                pass
            compare("a fork gave", _result(fork), plain[0])


def _move(run: Run) -> bool:
    if run.status == "interrupted":
        run.answer({asked.id: _ANSWER for asked in run.interrupts})
    elif run.status == "paused":
        run.step()
    return run.status in ("paused", "interrupted")


def _result(run: Run) -> object:
    return f"{run.error.type}: {run.error.message}" if run.error else run.output["trail"]
