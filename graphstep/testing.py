"""Running one node by itself, for tests. The debugger exports a step as a call of `run_step`."""

from __future__ import annotations

import asyncio
import contextlib
import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langgraph.errors import ParentCommand
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from graphstep.compat import hooks
from graphstep.compat.listening import listening
from graphstep.compat.one_step import NOT_SENT, OneStep
from graphstep.compat.replies import Reply
from graphstep.engine.resources import graphs_along
from graphstep.engine.server_config import server_ids
from graphstep.engine.values.plain import as_update, essence
from graphstep.errors import NotFoundError
from graphstep.project.environment import apply_env
from graphstep.project.libraries import require_langgraph
from graphstep.project.opener import Opener
from graphstep.project.project import gallery, open_project
from graphstep.project.settings import Settings
from graphstep.structure.mode import needs_async
from graphstep.views import Json


class Built:
    """A value that is made by calling `module:name`, once the project can be imported."""

    def __init__(self, function: str, /, *arguments: Any, **fields: Any) -> None:
        self.function, self.arguments, self.fields = function, arguments, fields


@dataclass(frozen=True)
class StepResult:
    """Values are JSON data, and messages are without their ids and metadata."""

    update: Json = field(default_factory=dict)
    """What the node wrote, before the reducers."""
    next: list[str] = field(default_factory=list)
    """The nodes that it leads to, sorted."""
    asked: list[Json] = field(default_factory=list)
    """Its interrupts that `answers` did not cover."""
    exception: Exception | None = None

    @property
    def error(self) -> str | None:
        """The name of the exception's class."""
        return None if self.exception is None else type(self.exception).__name__


def run_step(
    *,
    graph: str,
    node: str,
    state: Mapping[str, Any],
    project: str | Path | None = None,
    db: str | Path = ":memory:",
    sent: Any = NOT_SENT,
    context: Any = None,
    configurable: Mapping[str, Any] | None = None,
    steps_left: int | None = None,
    store: Sequence[tuple[tuple[str, ...], str, Any]] = (),
    replies: Sequence[Any] = (),
    answers: Sequence[Any] = (),
) -> StepResult:
    """Run `node` (`outer/inner` for one in a subgraph) and its routers on exactly `state`.

    `graph` is an id in `project`, by default the gallery. `sent` is the argument of the
    `Send` that starts it. `replies` stand in for its model's, and `answers` are given to its
    interrupts, both in order. A reply is a message, or a dict that also has its chunks and
    `generation_info`, as an exported test shows. `db` is only for a stack, which is kept there.
    """
    settings = Settings.given({"configurable": dict(configurable or {})}, None).for_run_of(graph)
    with _opened(project, graph, db, settings) as root, hooks.installed():
        inner, name = _holder(root, node)
        memory = InMemoryStore()
        for namespace, key, value in _made(list(store)):
            memory.put(namespace, key, value)
        step = OneStep(inner, name, _made(dict(state)), _made(sent), memory, steps_left)
        given = Settings(settings.config, _made(context))
        with listening(_Replies(_made(list(replies)))):
            return _run(step, given, root, _made(list(answers)))


@contextlib.contextmanager
def _opened(
    path: str | Path | None, graph_id: str, db: str | Path, settings: Settings
) -> Iterator[Pregel[Any]]:
    require_langgraph()
    project = gallery() if path is None else open_project(path)
    argv, search_path = sys.argv, list(sys.path)
    with contextlib.chdir(Path.cwd()), patch.dict(os.environ), contextlib.ExitStack() as held:
        apply_env(project.manifest)
        try:
            opener = Opener(project, Path(db))
            held.callback(opener.database.close)
            loaded = opener.loader.load(graph_id, settings)
            held.enter_context(loaded.resources)
            yield loaded.graph
        finally:
            sys.argv, sys.path[:] = argv, search_path


def _holder(root: Pregel[Any], node: str) -> tuple[Pregel[Any], str]:
    """The graph that has the node, and the node's name there."""
    if node in root.nodes:
        return root, node
    for cut in (n for n, letter in enumerate(node) if letter == "/"):
        for graph in graphs_along(root, node[:cut]):
            if node[cut + 1 :] in graph.nodes:
                return graph, node[cut + 1 :]
    raise NotFoundError(f"The graph has no node `{node}`.")


def _run(step: OneStep, settings: Settings, root: Pregel[Any], answers: list[Any]) -> StepResult:
    config = step.config(settings.config["configurable"] | server_ids(settings.config))
    context: Any = settings.typed_context(root.context_schema)
    given: Any = None
    while True:
        try:
            if needs_async(root):
                asyncio.run(step.graph.ainvoke(given, config, context=context, interrupt_after="*"))
            else:
                step.graph.invoke(given, config, context=context, interrupt_after="*")
        except ParentCommand:
            return StepResult()
        except Exception as error:
            return StepResult(exception=error)
        asked = step.interrupts()
        if not asked or not answers:
            break
        given = Command(resume={each.id: answers.pop(0) for each in asked[: len(answers)]})
    return StepResult(
        as_update(step.state_writes()), step.targets(), essence([each.value for each in asked])
    )


def _made(value: Any) -> Any:
    if isinstance(value, Built):
        return pkgutil.resolve_name(value.function)(*_made(value.arguments), **_made(value.fields))
    if type(value) is dict:
        return {_made(key): _made(item) for key, item in value.items()}
    return type(value)(map(_made, value)) if type(value) in (list, tuple) else value


class _Replies:
    """Answers each model call with the next recorded reply. Once they run out, the model does."""

    hold = None

    def __init__(self, replies: list[BaseMessage | dict[str, Any]]) -> None:
        self._replies = replies

    def model_call(self, *_: object) -> _Replies:
        return self

    def tool_call(self, *_: object) -> None:
        """Tools really run."""

    def stand_in(self) -> ChatResult | None:
        if not self._replies:
            return None
        reply = self._replies.pop(0)
        return Reply.from_record(reply if isinstance(reply, dict) else {"replies": [reply]})

    def ended(self, result: object) -> None:
        """Nothing is recorded."""
