"""Space and processor time for long runs, against plain `invoke()` with no checkpointer."""

from __future__ import annotations

import base64
import gc
import math
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolRetryMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.search import search
from graphstep.analysis.symptoms import Examiner
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.storage.values.thawing import Viewer

Subject = Callable[[int], tuple[Any, Any]]
CONFIG: Any = {"recursion_limit": 100_000}
_noise = random.Random(1).randbytes


class _Model(GenericFakeChatModel):
    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self


def chat(steps: int) -> tuple[Any, Any]:
    """Each step adds a message of 200 characters."""

    def reply(state: MessagesState) -> MessagesState:
        return {"messages": [AIMessage(_noise(100).hex())]}

    builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    builder.add_conditional_edges(
        "reply", lambda s: END if len(s["messages"]) >= steps else "reply"
    )
    return builder.compile(), {"messages": []}


def agent(calls: int) -> tuple[Any, Any]:
    """Each call of its tool gives 20 kB, and its question has an image of 2 MB."""

    def fetch(page: int) -> str:
        """Fetch a page."""
        return _noise(10_000).hex()

    asked = [{"name": "fetch", "args": {"page": n}, "id": f"call_{n}"} for n in range(calls - 1)]
    replies = [*(AIMessage("", tool_calls=[call]) for call in asked), AIMessage("Done.")]
    layers: list[Any] = [ModelCallLimitMiddleware(run_limit=calls), ToolRetryMiddleware()]
    image = {"url": "data:image/png;base64," + base64.b64encode(_noise(1_500_000)).decode()}
    question = {"messages": [("user", [{"type": "image_url", "image_url": image}])]}
    return create_agent(_Model(messages=iter(replies)), [fetch], middleware=layers), question


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def measured(subject: Subject, size: int) -> dict[str, float]:
    """Seconds for each piece of work, and the database's megabytes."""
    graph, input = subject(size)
    found = {"plain invoke()": timed(lambda: graph.invoke(input, CONFIG))[0]}
    graph, input = subject(size)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "runs.sqlite")
        with Debugger(graph, file) as debugger:
            found["Continue"], run = timed(lambda: debugger.start(input, CONFIG).resume())
            assert run.status == "finished", run.error
        found["Database, MB"] = file.stat().st_size / 1e6
        with Debugger(graph, file) as debugger:
            run, resources = debugger.open(run.id), debugger.resources
            middle = run.history()[len(run.history()) // 2]
            found["Read one old state"], _ = timed(lambda: middle.values)
            found["Fork"], _ = timed(lambda: run.fork(middle.id))
            Viewer.forget()
            found["Search"], _ = timed(lambda: search(Inspector(run), "not there"))
            found["Run check"], _ = timed(lambda: Examiner({}).examine(run, math.inf))
            found["Export"], content = timed(lambda: export_run(resources, run.id))
            database = resources.database
            found["Import"], card = timed(
                lambda: import_run(database, "b", content, lambda _: graph)
            )
            found["Delete"], _ = timed(lambda: debugger.delete(card.id))
    return found


def main() -> None:
    print(
        "Storage: processor seconds (targets: 5 and 40 MB, 3x plain, about 10x for 10x the steps)"
    )
    for name, subject, size in (("steps of chat", chat, 1000), ("calls of an agent", agent, 300)):
        measured(subject, 3)  # Imports and caches.
        small, large = measured(subject, size // 10), measured(subject, size)
        print(f"{name:22}{size // 10:>9}{size:>9}")
        for work, value in large.items():
            print(f"  {work:20}{small[work]:9.3f}{value:9.3f}{value / small[work]:7.1f}x")
        print(f"  Continue is {large['Continue'] / large['plain invoke()']:.1f}x plain")
