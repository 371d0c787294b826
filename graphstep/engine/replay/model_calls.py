"""Model calls: each is recorded, and a fork reuses its source's reply to the same request."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from graphstep.compat.model_settings import ModelSettings
from graphstep.compat.replies import Reply
from graphstep.engine import captions
from graphstep.engine.event_loop import running_loop
from graphstep.engine.failures import summary
from graphstep.engine.gate import Hold
from graphstep.engine.playground.callees import Callee, remember
from graphstep.engine.playground.prompts import PromptChange, agent_of
from graphstep.engine.recording import Recording
from graphstep.engine.replay.old_requests import digest_in_format_1
from graphstep.engine.replay.replies import MATCH, Place, Recordings, question
from graphstep.engine.replay.requests import Requests
from graphstep.engine.stack import TaskScope
from graphstep.engine.values.plain import to_json
from graphstep.models.providers.billing import Bill, charge_call
from graphstep.models.providers.running import current_model
from graphstep.models.providers.usage import token_parts
from graphstep.storage.events import Model, Tokens, include
from graphstep.storage.journal import Event

_OTHER_PROMPT = (
    "`{}` made a model call whose prompt lacks the lines that you changed, so that was sent as it"
    " is."
)


def tokens_of(replies: Sequence[object]) -> Tokens:
    usage = (getattr(replies[0], "usage_metadata", None) if replies else None) or {}
    return {
        "input_tokens": usage.get("input_tokens") or 0,
        "output_tokens": usage.get("output_tokens") or 0,
    }


def _as_bytes(replies: object) -> bytes:
    return to_json(replies).encode(errors="surrogatepass")


class ModelCall:
    def __init__(
        self,
        calls: ModelCalls,
        task: TaskScope,
        model: str,
        messages: Sequence[BaseMessage],
        settings: ModelSettings,
    ) -> None:
        self.rewritten = calls.with_prompts(task, messages)
        """The messages that are sent, if the user has given this node another prompt."""
        self.sent = messages = self.rewritten or messages
        self.callee = Callee(settings.model, settings.stop, settings.options, running_loop())
        self.task = task
        self.task_key = task.key
        self.model = model
        self.hold: Hold | None = None
        self.typed: BaseMessage | None = None
        self.origin: Literal["model", "replayed", "typed"] = "model"
        self.place: Place | None = None
        """Which reply to which request it got, once that is known."""
        self.streamed = settings.streamed
        self.request, self.texts = calls.requests.describe(messages, settings)
        self.began = time.monotonic()
        self.caption = captions.of_call(task)
        self._calls = calls
        self._settings = settings
        self._bill = Bill()

    @property
    def settings(self) -> str:
        """The model's settings as JSON, without secrets."""
        return self.texts[0].json

    @property
    def messages(self) -> list[str]:
        """Each message as JSON, without secrets."""
        return [text.json for text in self.texts[1:]]

    @cached_property
    def request_in_format_1(self) -> str:
        execution = self._calls.execution
        # That format scrubbed first, so two requests could look alike. An edit may make another.
        hidden = None if self._calls.recordings.is_edited else execution.settings
        return digest_in_format_1(self.sent, self._settings, hidden)

    @cached_property
    def to_other_models(self) -> list[str]:
        """The digests of the same request to the models that this run's stands in for."""
        if not ((model := current_model()) and model.stands_in):
            return []
        asked = question(self.task.name, self.settings, [text.digest for text in self.texts])
        with self._calls.execution.monitor:
            return self._calls.recordings.requests_with(asked, but=self.request)

    def repeats(self, recorded: Event) -> bool:
        """Whether it is the same task that makes the same request as in a recorded call."""
        request = self.request if MATCH in recorded.data else self.request_in_format_1
        requests = (request, *self.to_other_models)
        return self.task.key == recorded["key"] and recorded["request"] in requests

    def as_event(self, seq: int) -> Event:
        """As much of its record as is known before it is sent."""
        data = {"key": self.task.key, "name": self.task.name, "model": self.model, **self.caption}
        data |= {"request": self.request, "occurrence": 0, MATCH: 2}
        return Event(self._calls.execution.run_id, seq, "model", data)

    def stand_in(self) -> ChatResult | None:
        self.began = time.monotonic()
        if self.typed is not None:
            self.origin = "typed"
            return ChatResult(generations=[ChatGeneration(message=self.typed)])
        if (reply := self._calls.replay(self)) is None:
            self._bill = charge_call(self._settings)
        return reply

    def ended(self, result: ChatResult | BaseException) -> None:
        self._bill.settle(result)
        self._calls.record(self, result)


class ModelCalls:
    """The model calls of one execution."""

    def __init__(self, execution: Recording) -> None:
        self.execution = execution
        self._stored_texts: set[str] = set()
        self._freezer = execution.resources.codec.freezer()
        self.requests = Requests(execution.settings.secrets)
        self.recordings = Recordings(execution.resources, execution.run_id, execution.history)
        self._prompts = [
            (event["name"], event["agent"], PromptChange(**execution.resources.value(event)))
            for event in execution.history.prompts
        ]

    def with_prompts(
        self, task: TaskScope, messages: Sequence[BaseMessage]
    ) -> list[BaseMessage] | None:
        """Make the changes that this fork has for a node's prompt. None if it has none."""
        changed = None
        for name, agent, prompt in self._prompts:
            if name != task.name or agent != agent_of(self.execution.history, task.frame.key):
                continue
            if applied := prompt.apply(changed or messages):
                changed = applied
            else:
                with self.execution.monitor:
                    self.execution.recorder.notice(_OTHER_PROMPT.format(name))
        return changed

    def begin(
        self, task: TaskScope, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> ModelCall:
        return ModelCall(self, task, model, messages, settings)

    def replay(self, call: ModelCall) -> Reply | None:
        with self.execution.monitor:
            call.place, reply = self.recordings.take(call)
        if reply and call.place:
            call.origin, call.model = "replayed", call.place.model
        return reply

    def record(self, call: ModelCall, result: ChatResult | BaseException) -> None:
        with self.execution.guarded():
            self._record(call, result)

    def _record(self, call: ModelCall, result: ChatResult | BaseException) -> None:
        execution = self.execution
        failed = isinstance(result, BaseException)
        reply: dict[str, Any] = (
            {"replies": []} if isinstance(result, BaseException) else Reply.of(result).record()
        )
        if "pieces" in reply and execution.settings.secrets.occur_in(_as_bytes(reply["replies"])):
            del reply["pieces"]  # Cut into pieces, the secret would not be found.
        # A reply that broke off was paid for too.
        paid = reply["replies"] or [getattr(result, "raw_message", None)]
        tokens = tokens_of(paid)
        digests = [text.digest for text in call.texts]
        with execution.monitor:
            value, _ = self._freezer.freeze({"texts": digests, **reply})
            self._freezer.forget()
            place = call.place or self.recordings.new_place(call.request, failed=failed)
            data: Model = {
                "key": call.task.key,
                "name": call.task.name,
                "model": call.model,
                "request": place.request,
                "occurrence": place.occurrence,
                "origin": call.origin,
                "seconds": round(time.monotonic() - call.began, 6),
                "tokens": tokens,
            }
            if not place.is_format_1:
                data["match"] = 2
            include(data, call.caption)
            include(data, captions.of_reply(reply["replies"], execution.settings.secrets))
            if parts := token_parts(paid):
                data["token_parts"] = parts
            if isinstance(result, BaseException):
                data["error"] = summary(result, execution.settings.scrub)
            call.task.usage.update(tokens, model_calls=1)
            if call.origin != "model":
                call.task.usage[call.origin] += 1
            self._store_texts(call)
            remember(execution.history, digests[0], call.callee)
            execution.recorder.add("model", data, value)
            execution.flush()
            execution.gate.changed()

    def _store_texts(self, call: ModelCall) -> None:
        if not self._stored_texts and (earlier := self.execution.history.model_calls):
            # A fork finds those of its past with its ancestors.
            self._stored_texts.update(self.execution.resources.value(earlier[-1])["texts"])
        new = {
            text.digest: text.json for text in call.texts if text.digest not in self._stored_texts
        }
        self._stored_texts.update(new)
        journal, run_id = self.execution.resources.journal, self.execution.run_id
        self.execution.recorder.defer(lambda: journal.add_texts(run_id, new))
