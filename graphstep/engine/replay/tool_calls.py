"""Tool calls: each is recorded, and a fork reuses its source's result of the same call."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import takewhile
from typing import Any, Literal

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.store.base import GetOp, Op, PutOp, SearchOp
from langgraph.types import Interrupt

from graphstep.compat.tool_request import ToolRequest, holds_messages
from graphstep.engine import captions
from graphstep.engine.failures import keep_error, summary
from graphstep.engine.gate import Hold
from graphstep.engine.recording import Recording
from graphstep.engine.replay import tool_results
from graphstep.engine.replay.requests import exact
from graphstep.engine.replay.tool_recordings import ToolRecordings, runs_afresh
from graphstep.engine.resources import digest
from graphstep.engine.stack import TaskScope
from graphstep.engine.values.plain import to_json
from graphstep.storage.events import Tool, ToolValue, include
from graphstep.storage.journal import Event
from graphstep.structure.fingerprint import Fingerprint

_running: ContextVar[tuple[ToolCall, ...]] = ContextVar("graphstep_tool_calls", default=())
"""The tool calls that the present code is inside of."""


def note_store_use(ops: Iterable[Op]) -> None:
    """Have what the present code does with the store recorded with its tool calls."""
    for call in _running.get():
        for op in ops:
            if isinstance(op, PutOp):
                put = (
                    list(op.namespace),
                    op.key,
                    None if op.value is None else dict(op.value),
                    op.index,
                    op.ttl,
                )
                call.value.setdefault("puts", []).append(put)
            else:
                place = op[0] if isinstance(op, GetOp | SearchOp) else ()
                call.value.setdefault("reads", []).append(list(place))


def note_subgraph() -> None:
    """A tool that runs a graph is never replayed whole, so that it can be stepped into."""
    for call in _running.get():
        call.data["subgraph"] = True


def _digest_of(value: object) -> str:
    return digest(json.dumps(exact(value), sort_keys=True))


class ToolCall:
    def __init__(
        self, calls: ToolCalls, task: TaskScope, request: ToolRequest, number: int
    ) -> None:
        self.task = task
        self.request = request
        self.hold: Hold | None = None
        self.typed: Callable[[], Any] | None = None
        """What the user has it do, instead of running the tool."""
        self.value: ToolValue = {"arguments": exact(request.arguments)}
        code = calls.fingerprint(request)
        self.data: Tool = {
            "key": task.key,
            "name": task.name,
            "tool": request.name,
            "call": request.call_id or "",
            "number": number,
            "request": _digest_of([request.name, self.value["arguments"]]),
            "occurrence": 0,
            "arguments": captions.first_words(to_json(request.arguments), calls.secrets),
            "code": code.digest,
            "origin": "tool",
            "seconds": 0,
        }
        include(self.data, captions.of_call(task))
        if given := _given(request, code):
            self.data["given"] = _digest_of(given)
        self._calls = calls
        self._began = time.monotonic()
        self._earlier_writes = len(task.pregel.writes)

    def type_result(self, content: str, status: Literal["success", "error"]) -> None:
        name, call_id = self.request.name, self.request.call_id
        message = call_id and ToolMessage(content, name=name, tool_call_id=call_id, status=status)
        self.typed = lambda: message or content

    def stand_in(self) -> Callable[[], Any] | None:
        self._began = time.monotonic()
        if self.typed:
            self.data["origin"] = "typed"
            return self.typed
        return self._calls.replay(self)

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _running.set((*_running.get(), self))
        try:
            with captions.inside_tool(self.task, self.data["number"]):
                yield
        except Exception as error:
            self._end(None, error)
            raise
        finally:
            _running.reset(token)

    def streamed(self, chunk: object) -> None:
        if not self.data.get("subgraph"):
            self.value.setdefault("chunks", []).append(self._calls.copy(chunk))

    def returned(self, result: object) -> None:
        self._end(result, None)

    def _end(self, result: object, error: Exception | None) -> None:
        self.data["seconds"] = round(time.monotonic() - self._began, 6)
        writes = list(self.task.pregel.writes)[self._earlier_writes :]
        self._calls.record(self, result, error, writes)


def _given(request: ToolRequest, code: Fingerprint) -> dict[str, Any]:
    """Pick what a tool may read besides its arguments: the keys of the state that its code names.

    A library's tool may read any key, but is not expected to read the conversation.
    """
    state = {} if request.is_remote else request.state
    read = {
        key: value
        for key, value in state.items()
        if (key in code.words if code.words else not holds_messages(value))
    }
    return {
        key: [(each.type, each.content) for each in value] if holds_messages(value) else value
        for key, value in (read | request.other_injected).items()
    }


class ToolCalls:
    """The tool calls of one execution. `answers` are those that each task has been given."""

    def __init__(self, execution: Recording, answers: Mapping[str, Sequence[Any]]) -> None:
        self._execution = execution
        self._answers = answers
        self.copy = execution.resources.codec.copy
        self.secrets = execution.settings.secrets
        self._recordings = ToolRecordings(execution.resources, execution.run_id, execution.history)
        self._fingerprints: dict[int, tuple[BaseTool, Fingerprint]] = {}
        self._held: list[ToolCall] = []
        self._claimed: dict[int, object] = {}
        """The writes that a call has recorded as its own, of the parallel calls of one task."""

    def held(self) -> list[ToolCall]:
        """List the calls that the run is paused at."""
        self._held = [call for call in self._held if call.hold and call.hold.waiting]
        return self._held

    def hold(self, call: ToolCall, hold: Hold | None) -> None:
        if hold:
            call.hold = hold
            self._held.append(call)

    def fingerprint(self, request: ToolRequest) -> Fingerprint:
        if id(tool := request.tool) not in self._fingerprints:
            self._fingerprints[id(tool)] = tool, Fingerprint(request.bodies)
        return self._fingerprints[id(tool)][1]

    def replay(self, call: ToolCall) -> Callable[[], Any] | None:
        execution, data = self._execution, call.data
        with execution.monitor:
            recorded = self._recordings.made_before_restart(data["request"], data["key"])
            if recorded is None and not runs_afresh(execution.history, data["tool"]):
                since = self._superstep_began(call.task)
                recorded = self._recordings.due(data["request"], data["key"], since)
            if recorded is None or not self._is_repeat(call, recorded):
                return None
            if (value := self._recordings.value(recorded)) is None:
                return None
            data["occurrence"] = self._recordings.turns.take(
                data["request"], recorded["occurrence"]
            )
        data["origin"] = "replayed"
        if "reads" in value:
            call.value["reads"] = value["reads"]
        return partial(tool_results.play, value, recorded["call"], call.request)

    def _is_repeat(self, call: ToolCall, recorded: Event[Tool]) -> bool:
        return (
            not recorded.get("subgraph")
            and recorded["code"] == call.data["code"]
            and recorded.get("given") == call.data.get("given")
            and recorded.get("answers") in (None, self._digest_of_answers(call))
        )

    def _digest_of_answers(self, call: ToolCall) -> str:
        return _digest_of(self._answers.get(call.task.key, ()))

    def _superstep_began(self, task: TaskScope) -> int:
        """A `@task` has no superstep of its own, so there it is when the task was called."""
        if task.pregel.is_call:
            return task.made_at
        boundaries = self._execution.history.boundaries.get(task.frame.key, ())
        own = takewhile(lambda each: each["checkpoint"] == task.checkpoint_id, reversed(boundaries))
        return min((each.seq for each in own), default=task.made_at)

    def record(
        self, call: ToolCall, result: object, error: Exception | None, writes: list[tuple[str, Any]]
    ) -> None:
        execution, data, value = self._execution, call.data, call.value
        with execution.monitor, execution.guarded():
            if execution.over:
                return
            if not data.get("subgraph"):
                self._keep_questions(call, error)
                self._keep_writes(call, writes)
            if error is None:
                self._keep_result(call, result)
            elif not isinstance(error, GraphBubbleUp):
                self._keep_error(call, error)
            data["occurrence"] = data["occurrence"] or self._recordings.turns.take(data["request"])
            value["arguments"] = self.secrets.scrub_data(value["arguments"])
            frozen, _ = execution.resources.codec.encode(value)
            self._recordings.note(execution.recorder.add("tool", data, frozen))

    def _keep_result(self, call: ToolCall, result: object) -> None:
        call.value["result"] = result
        if repeated := tool_results.echoes(result, call.request.state):
            call.value["echoes"] = repeated
        shown: Any = [result, *tool_results.messages_in(result)][-1]
        call.data["said"] = captions.first_words(getattr(shown, "content", shown), self.secrets)
        if isinstance(shown, ToolMessage) and shown.status == "error":
            call.data["error"] = call.data["said"]

    def _keep_error(self, call: ToolCall, error: Exception) -> None:
        scrub = self._execution.settings.scrub
        call.data["error"] = summary(error, scrub)
        call.value["error"] = kept = keep_error(error, scrub)  # type: ignore[typeddict-item]
        like = tool_results.error_of(call.value)
        if type(like) is not type(error) or exact([kept["args"], kept["fields"]]) != exact(
            [error.args, vars(error)]
        ):
            call.value["raised"] = self._execution.resources.codec.stand_in(error)

    def _keep_questions(self, call: ToolCall, error: Exception | None) -> None:
        """A tool that is answered runs from its start, and so asks all its questions again."""
        execution, data = self._execution, call.data
        tries = execution.history.tool_calls if data["key"] in self._answers else ()
        same = (
            t for t in reversed(tries) if (t["key"], t["request"]) == (data["key"], data["request"])
        )
        asked = next((each for each in same if each.get("asks")), None)
        questions: list[Interrupt] = execution.resources.value(asked)["questions"] if asked else []
        questions = questions[: len(self._answers.get(data["key"], ()))]
        if isinstance(error, GraphInterrupt):
            data["asks"] = True
            questions += error.args[0]
        if questions:
            data["answers"], call.value["questions"] = self._digest_of_answers(call), questions

    def _keep_writes(self, call: ToolCall, writes: list[tuple[str, Any]]) -> None:
        keys = call.task.frame.keys
        if own := [each for each in writes if each[0] in keys and id(each) not in self._claimed]:
            self._claimed |= {id(each): each for each in own}
            call.value["writes"] = own
