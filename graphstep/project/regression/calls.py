"""Answering the model calls and tool calls of a replay from its recording."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from typing import Any, NoReturn

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult

from graphstep.compat.model_settings import ModelSettings, without_transport
from graphstep.compat.replies import Reply
from graphstep.compat.tool_request import ToolRequest
from graphstep.engine.layers.changes import described_error, error_from
from graphstep.engine.replay import tool_results
from graphstep.engine.replay.requests import Requests, exact
from graphstep.engine.replay.shelf import Shelf, Turns
from graphstep.errors import InputError
from graphstep.project.regression.case import Case
from graphstep.project.regression.differences import Difference, Kind
from graphstep.project.regression.likeness import Likeness, as_key, diff
from graphstep.project.regression.route import running
from graphstep.project.run_models import follows_choice
from graphstep.storage.journal import Event
from graphstep.views import Json

Stop = Callable[[Difference], NoReturn]


@dataclass
class Answer:
    """One call of a model or a tool, as the hooks see it. `stand_in` gives its outcome."""

    stand_in: Callable[[], Any]
    ended: Callable[[ChatResult | BaseException], None] = lambda _: None
    hold = None

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def streamed(self, chunk: object) -> None:
        """Nothing is recorded."""

    def returned(self, result: object) -> None:
        """Nothing is recorded."""


@dataclass(frozen=True)
class _Recorded:
    event: Event
    value: Any
    shown: Callable[[], Json]


class _Book:
    """The recorded calls of one kind, each of which is to be made once."""

    def __init__(self, case: Case, kind: Kind, stop: Stop) -> None:
        self._case, self._kind, self._stop = case, kind, stop
        self._shelf: Shelf[_Recorded] = Shelf()
        self._turns = Turns()
        self._left: dict[int, _Recorded] = {}
        self._had: dict[tuple[Hashable, str], _Recorded] = {}
        self._lock = threading.Lock()

    def add(self, request: Hashable, recorded: _Recorded) -> None:
        self._shelf.add(request, recorded.event["key"], recorded)
        self._left[recorded.event.seq] = recorded

    def take(self, request: Hashable, shown: Callable[[], Json]) -> _Recorded:
        task = running.get()
        key = task.step["key"] if task.step else task.key
        with self._lock:
            if found := self._turns.due(self._shelf, key, request):
                self._turns.take(request, found.occurrence)
                self._had[request, key] = self._left.pop(found.outcome.event.seq)
                return found.outcome
            # LangGraph runs a task whose question is still open again, and the debugger did not.
            if task.is_repeat and (request, key) in self._had:
                return self._had[request, key]
            left = list(self._left.values())
        own = [each for each in left if each.event["key"] == key]
        alike = own or [each for each in left if each.event["name"] == task.name][:1]
        event = alike[0].event if alike else task.step
        text = diff(alike[0].shown() if alike else "no such call", shown())
        step = self._case.number(event) if event else len(self._case.history.steps)
        return self._stop(Difference(step, task.name, self._kind, text))

    def missing(self, until: int) -> Difference | None:
        """Find the first recorded call up to a journal position that has not been made."""
        if (first := next(iter(self._left.values()), None)) is None or first.event.seq > until:
            return None
        text = diff(first.shown(), "no such call")
        return Difference(self._case.number(first.event), first.event["name"], self._kind, text)


class RecordedTools(_Book):
    def __init__(self, case: Case, likeness: Likeness, stop: Stop) -> None:
        super().__init__(case, "tool call", stop)
        self._likeness = likeness
        if not case.history.tool_calls and any("tools" in step.data for step in case.steps):
            raise InputError(
                "This run was stored by graphstep 0.2, without the results of its tools. Record it"
                " afresh with --update, or update=True."
            )
        for call in case.calls.tools:
            value = case.resources.value(call)
            shown = partial(self._shown, call["tool"], value["arguments"])
            self.add(as_key(shown()), _Recorded(call, value, shown))

    def answer(self, request: ToolRequest) -> Answer | None:
        """A sub-agent runs, so that its own requests are checked too."""
        shown = self._shown(request.name, exact(request.arguments))
        found = self.take(as_key(shown), lambda: shown)
        if found.event.get("subgraph"):
            return None
        return Answer(lambda: partial(tool_results.play, found.value, found.event["call"], request))

    def _shown(self, tool: str, arguments: Json) -> Json:
        return {tool: self._likeness(arguments)}


class RecordedModels(_Book):
    def __init__(self, case: Case, likeness: Likeness, stop: Stop) -> None:
        super().__init__(case, "request", stop)
        self._likeness = likeness
        self._requests = Requests(case.settings.secrets)
        self._is_chosen = follows_choice(case.graph)
        self._texts = case.texts()
        self._marks: dict[str, str] = {}
        """Each message is looked at once, and those that are alike get one mark."""
        self._alike: dict[str, str] = {}
        for call in case.calls.models:
            value = case.resources.value(call)
            shown = partial(self._shown, value["texts"])
            self.add(self._key(value["texts"]), _Recorded(call, value, shown))

    def answer(self, messages: Sequence[BaseMessage], settings: ModelSettings) -> Answer:
        _, texts = self._requests.describe(messages, settings)
        digests = [text.digest for text in texts]
        if new := set(filterfalse(self._texts.__contains__, digests)):
            self._texts |= {text.digest: text.data() for text in texts if text.digest in new}
        found = self.take(self._key(digests), partial(self._shown, digests))
        return Answer(partial(_reply, found))

    def _key(self, digests: Sequence[str]) -> tuple[str, ...]:
        marks = self._marks
        for digest in filterfalse(marks.__contains__, digests):
            text = as_key(self._part(digest, is_settings=digest == digests[0]))
            marks[digest] = self._alike.setdefault(text, digest)
        return tuple(map(marks.__getitem__, digests))

    def _shown(self, digests: Sequence[str]) -> Json:
        messages = [self._part(digest, is_settings=False) for digest in digests[1:]]
        return {"settings": self._part(digests[0], is_settings=True), "messages": messages}

    def _part(self, digest: str, *, is_settings: bool) -> Json:
        data = self._texts[digest]
        if not is_settings:
            return self._likeness.of_message(data)
        if self._is_chosen:  # Which model `chat_model()` stands for is no part of the code.
            return self._likeness.of_data({"tools": list(map(_tool, data.get("tools") or ()))})
        return self._likeness.of_data(without_transport(data))


def _tool(offered: Json) -> Json:
    """Providers put a tool's name, description and parameters in different wrappings."""
    if not isinstance(offered, dict):
        return offered
    tool = offered.get("function", offered)
    parameters = tool.get("parameters") or tool.get("input_schema")
    return {"name": tool.get("name"), "description": tool.get("description"), "takes": parameters}


def _reply(recorded: _Recorded) -> Reply:
    if (error := recorded.event.get("error")) is None:
        return Reply.from_record(recorded.value)
    try:
        described = described_error(error)
    except InputError:  # Its class is not loaded.
        raise RuntimeError(error) from None
    raise error_from(described)
