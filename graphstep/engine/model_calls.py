"""Model calls: each is recorded, and a fork reuses its source's reply to the same request."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from graphstep.engine.failures import summary
from graphstep.engine.gate import Hold
from graphstep.engine.resources import digest
from graphstep.engine.settings import is_secret
from graphstep.plain import to_plain
from graphstep.providers.running import charge_call
from graphstep.storage.journal import Event

if TYPE_CHECKING:
    from graphstep.engine.execution import Execution
    from graphstep.engine.task import Task

# What a provider is sent of a message. Its id and its metadata differ from run to run.
_SENT = ("type", "role", "content", "name", "tool_calls", "tool_call_id", "status")


def tokens_of(replies: Sequence[object]) -> dict[str, int]:
    usage = (getattr(replies[0], "usage_metadata", None) if replies else None) or {}
    return {name: usage.get(name) or 0 for name in ("input_tokens", "output_tokens")}


class ModelCall:
    def __init__(
        self,
        calls: ModelCalls,
        task: Task,
        model: str,
        messages: Sequence[BaseMessage],
        settings: dict[str, Any],
    ) -> None:
        scrub = task.execution.settings.scrub
        self.task = task
        self.model = model
        self.hold: Hold | None = None
        self.typed: BaseMessage | None = None
        self.origin = "model"
        self.occurrence = 0
        self.messages = [scrub(_json(_as_sent(message))) for message in messages]
        self.settings = scrub(_json(_without_secrets(settings)))
        self.digests = [digest(text) for text in (self.settings, *self.messages)]
        self.request = digest(model + "".join(self.digests))
        self.began = time.monotonic()
        self._calls = calls
        self._settings = settings

    def stand_in(self) -> ChatResult | None:
        self.began = time.monotonic()
        if self.typed is not None:
            self.origin = "typed"
            return ChatResult(generations=[ChatGeneration(message=self.typed)])
        if (reply := self._calls.replay(self)) is None:
            charge_call(self._settings)
        return reply

    def ended(self, result: ChatResult | BaseException) -> None:
        self._calls.record(self, result)


class ModelCalls:
    """The model calls of one execution."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._stored_texts: set[str] = set()
        history = execution.history
        # A task that a fork runs again will make its calls again, so those do not count.
        self._occurrences = Counter(
            call["request"]
            for call in history.model_calls
            if "error" not in call.data
            and (call.run_id == execution.run_id or call["key"] in history.last_step)
        )

    def begin(
        self, task: Task, model: str, messages: Sequence[BaseMessage], settings: dict[str, Any]
    ) -> ModelCall:
        return ModelCall(self, task, model, messages, settings)

    def replay(self, call: ModelCall) -> ChatResult | None:
        with self._execution.monitor:
            event = self._recorded.get((call.request, self._occurrences[call.request] + 1))
            journal = self._execution.resources.journal
            # Deleting a run removes the replies that came after its forks parted.
            if event is None or (journal.last_seq(event.run_id) or 0) < event.seq:
                return None
            self._count(call)
        call.origin = "replayed"
        replies = self._execution.resources.value(event)["replies"]
        return ChatResult(generations=[ChatGeneration(message=reply) for reply in replies])

    def record(self, call: ModelCall, result: ChatResult | BaseException) -> None:
        execution = self._execution
        failed = isinstance(result, BaseException)
        replies = [g.message for g in result.generations] if isinstance(result, ChatResult) else []
        tokens = tokens_of(replies)
        value, _ = execution.resources.codec.encode({"texts": call.digests, "replies": replies})
        with execution.monitor:
            if not failed and not call.occurrence:
                self._count(call)
            data = {
                "key": call.task.key,
                "name": call.task.name,
                "model": call.model,
                "request": call.request,
                "occurrence": call.occurrence,
                "origin": call.origin,
                "seconds": round(time.monotonic() - call.began, 6),
                "tokens": tokens,
            }
            if isinstance(result, BaseException):
                data["error"] = summary(result, execution.settings.scrub)
            call.task.usage.update(tokens, model_calls=1)
            if call.origin != "model":
                call.task.usage[call.origin] += 1
            self._store_texts(call)
            execution.recorder.add("model", data, value)
            execution.flush()
            execution.gate.changed()

    def _count(self, call: ModelCall) -> None:
        self._occurrences[call.request] += 1
        call.occurrence = self._occurrences[call.request]

    def _store_texts(self, call: ModelCall) -> None:
        texts = zip(call.digests, (call.settings, *call.messages), strict=True)
        new = {name: text for name, text in texts if name not in self._stored_texts}
        self._stored_texts.update(new)
        journal, run_id = self._execution.resources.journal, self._execution.run_id
        self._execution.recorder.defer(lambda: journal.add_texts(run_id, new))

    @cached_property
    def _recorded(self) -> dict[tuple[str, int], Event]:
        """The replies of a fork's ancestors, the nearest winning. Never the run's own."""
        execution = self._execution
        fork = execution.history.fork
        if fork is None or not fork["replay"]:
            return {}
        return {
            (event["request"], event["occurrence"]): event
            for ancestor, _ in execution.resources.runs.lineage(execution.run_id)[:-1]
            for event in execution.resources.journal.events(ancestor, kind="model")
            if event["occurrence"]
        }


def _as_sent(message: BaseMessage) -> dict[str, Any]:
    fields = vars(message)
    return {name: fields[name] for name in _SENT if fields.get(name) or name == "content"}


def _without_secrets(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    # A tool or a schema may have a parameter called `password`, which is no secret.
    return {
        name: value
        if name in ("tools", "functions", "response_format")
        else _without_secrets(value)
        for name, value in settings.items()
        if not is_secret(name, value)
    }


def _json(value: object) -> str:
    try:
        return json.dumps(value, default=_schema_or_plain)
    except (TypeError, ValueError):
        return json.dumps(to_plain(value))


def _schema_or_plain(value: object) -> Any:
    """A class given as a response format is sent as its schema."""
    schema = getattr(value, "model_json_schema", None) if isinstance(value, type) else None
    return schema() if schema else to_plain(value)
