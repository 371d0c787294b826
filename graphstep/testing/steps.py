"""Running one node by itself, for tests. The debugger exports a step as a call of `run_step`."""

from __future__ import annotations

import asyncio
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langgraph.errors import ParentCommand
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from graphstep.common.secrets import Secrets
from graphstep.compat import hooks
from graphstep.compat.listening import listening
from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.one_step import NOT_SENT, OneStep
from graphstep.compat.replies import Reply
from graphstep.engine.replay.requests import Requests, gist_of_request
from graphstep.engine.resources import graphs_along
from graphstep.engine.server_config import server_ids
from graphstep.engine.values.plain import as_update, essence
from graphstep.errors import NotFoundError
from graphstep.features.builder.files import SCHEME as DRAFT_SCHEME
from graphstep.features.builder.model import read_draft
from graphstep.features.builder.trust import accept, risks
from graphstep.project.graph_documents import keep_document
from graphstep.project.loader import Loader
from graphstep.project.regression.keyless import keys_wanted, without_keys
from graphstep.project.schemes import own_id
from graphstep.project.settings import Settings
from graphstep.structure.mode import needs_async
from graphstep.testing.projects import entered
from graphstep.views import Json

T = TypeVar("T")


class Built:
    """A value that is made by calling `module:name`, once the project can be imported."""

    def __init__(self, function: str, /, *arguments: Any, **fields: Any) -> None:
        self.function, self.arguments, self.fields = function, arguments, fields


@dataclass(frozen=True)
class StepResult:
    """Values are JSON data, and messages are without their ids and metadata."""

    _update: Json = field(default_factory=dict)
    _next: list[str] = field(default_factory=list)
    _asked: list[Json] = field(default_factory=list)
    exception: Exception | None = None
    """What the node raised. Reading `update`, `next` or `asked` then raises it too."""
    requests: list[Json] = field(default_factory=list)
    """What it asked its model: for each call the `messages`, and the names of any `tools`."""

    @property
    def update(self) -> Json:
        """What the node wrote, before the reducers."""
        return self._unless_raised(self._update)

    @property
    def next(self) -> list[str]:
        """The nodes that it leads to, sorted."""
        return self._unless_raised(self._next)

    @property
    def asked(self) -> list[Json]:
        """Its interrupts that `answers` did not cover."""
        return self._unless_raised(self._asked)

    @property
    def error(self) -> str | None:
        """The name of the exception's class."""
        return None if self.exception is None else type(self.exception).__name__

    def _unless_raised(self, value: T) -> T:
        if self.exception is not None:
            raise self.exception
        return value


def run_step(
    *,
    graph: str,
    node: str,
    state: Mapping[str, Any],
    project: str | Path | None = None,
    document: Json = None,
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
    `generation_info`, as an exported test shows. A stack or a draft is in no project's file: give
    it as `document`, or else the `db` that keeps it. Python in a `document` runs unasked, like
    the rest of the test.
    """
    settings = Settings.given({"configurable": dict(configurable or {})}, None).for_run_of(graph)

    def attempt() -> StepResult:
        with entered(project, db) as loader, hooks.installed():
            if document is not None:
                _supply(loader, graph, document)
            loaded = loader.load(graph, settings)
            with loaded.resources:
                inner, name = _holder(loaded.graph, node)
                memory = InMemoryStore()
                for namespace, key, value in _made(list(store)):
                    memory.put(namespace, key, value)
                step = OneStep(inner, name, _made(dict(state)), _made(sent), memory, steps_left)
                given = Settings(settings.config, _made(context))
                with listening(model := _Replies(_made(list(replies)))):
                    result = _run(step, given, loaded.graph, _made(list(answers)))
            if replies and result.exception and keys_wanted(result.exception):
                raise result.exception
        return replace(result, requests=model.requests)

    return without_keys(attempt)


def _supply(loader: Loader, graph: str, document: Json) -> None:
    keep_document(loader.database, graph, document)
    if own_id(graph).startswith(DRAFT_SCHEME):
        accept(risks(read_draft(document)), for_good=False)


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
        self._describer = Requests(Secrets.of_process())
        self.requests: list[Json] = []

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> _Replies:
        first, *others = (text.data() for text in self._describer.describe(messages, settings)[1])
        self.requests.append(gist_of_request(first, others))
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
