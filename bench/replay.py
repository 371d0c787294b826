"""Replaying a saved run of an agent, against a plain run of it with an instant model."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from graphstep import Debugger
from graphstep.project.run_files.exporting import export_run
from graphstep.testing import replay

_TARGET = 2.0


class _Instant(BaseChatModel):
    calls: int

    @property
    def _llm_type(self) -> str:
        return "instant"

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        turn = len(messages) // 2 + 1
        asked = [{"name": "look_up", "args": {"page": turn}, "id": f"call-{turn}"}]
        reply = AIMessage("Done.") if turn >= self.calls else AIMessage("", tool_calls=asked)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def look_up(page: int) -> str:
    """Read a page."""
    return f"Page {page} says this. " * 10


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main(calls: int = 300, times: int = 3) -> None:
    graph = create_agent(_Instant(calls=calls), [look_up])
    given: Any = {"messages": [("user", "Read it all.")]}
    with TemporaryDirectory() as folder:
        file = Path(folder, "case.graphstep")
        with Debugger(graph, ":memory:") as debugger:
            file.write_bytes(export_run(debugger.resources, debugger.start(given).resume().id))
        rounds = [
            (_seconds(lambda: graph.invoke(given)), _seconds(lambda: replay(graph, file)))
            for _ in range(times)
        ]
    plain, replayed = map(min, zip(*rounds, strict=True))
    print(f"An agent's {calls} model calls, in processor time (target: at most {_TARGET:.0f}×)")
    print(f"  plain run, instant model {plain:6.2f} s")
    print(f"  replay, from the file    {replayed:6.2f} s  {replayed / plain:.2f}×")
