"""Our hooks are there only while something is watched, and other graphs never notice them."""

import asyncio
import inspect
import subprocess
import sys
import traceback
from pathlib import Path
from typing import TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import BaseTool, tool
from langgraph.graph import START, StateGraph
from langgraph.pregel import _loop, _runner, main

from tests.oracle import OURS, patched

ROOT = Path(__file__).parents[2]


class State(TypedDict, total=False):
    out: str


def one_node(node):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile()


class Broken(FakeListChatModel):
    def _call(self, *_, **__):
        raise ValueError("broken")


@tool
def ask_model(text: str) -> str:
    """Ask a model that fails."""
    return Broken(responses=["no"]).invoke(text).content


async def through_a_tool(state):
    return {"out": await ask_model.ainvoke({"text": "hello"})}


def test_nothing_stays_replaced_after_the_last_watcher():
    script = """
import asyncio
from graphstep import Debugger
from langchain_core.tools import BaseTool
from tests.engine.test_hooks import one_node
from tests.oracle import patched

timer = vars(asyncio.BaseEventLoop)["call_at"]
first, second = (Debugger(one_node(lambda _: {"out": "x"}), ":memory:") for _ in range(2))
first.start({})
run = second.start({})
first.close()
assert patched()
hooked = BaseTool.run
BaseTool.run = theirs = lambda *given, **options: hooked(*given, **options)
assert run.resume().values == {"out": "x"}
second.close()
assert patched() == [], patched()
assert BaseTool.run is theirs and vars(asyncio.BaseEventLoop)["call_at"] is timer
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_the_libraries_names_stay_what_they_are(debug):
    debug(one_node(lambda _: {})).start({})
    assert patched()
    assert main.PregelRunner is _runner.PregelRunner
    assert main.SyncPregelLoop is _loop.SyncPregelLoop
    assert inspect.iscoroutinefunction(BaseTool.arun)
    assert "tool_input" in inspect.signature(BaseTool.run).parameters


@pytest.mark.parametrize("is_async", [False, True])
def test_an_unwatched_traceback_has_no_frame_of_ours(debug, is_async):
    debug(one_node(lambda _: {})).start({})
    graph = one_node(through_a_tool if is_async else lambda _: ask_model.invoke({"text": "hi"}))
    with pytest.raises(ValueError, match="broken") as caught:
        asyncio.run(graph.ainvoke({})) if is_async else graph.invoke({})
    files = [frame.filename for frame in traceback.extract_tb(caught.tb)]
    assert patched()
    assert [file for file in files if file.startswith(OURS)] == []
