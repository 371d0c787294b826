"""How an agent wastes its turns: loops, unread errors, cut replies, a full context."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphstep.analysis.messages import message_view
from graphstep.analysis.trace.spans import Span
from graphstep.analysis.trace.tree import LOOP, Trace
from graphstep.common.findings import Check
from graphstep.engine.resources import Resources
from graphstep.storage.journal import Event

_LARGE_MESSAGE = 8_000
"""The characters from which one message is worth a word."""
_QUOTED = 60
_KINDS = {"human": "A user's message", "ai": "A reply", "system": "The system prompt"}


def naming_agent(check: Check, span: Span | None) -> Check:
    """The check, saying which sub-agent it is about if that is not the run's own graph."""
    if span is None or (agent := span.owner).kind != "agent":
        return check
    task = f" on “{_short(agent.detail)}”" if agent.detail else ""
    return replace(check, message=f"In `{agent.name}`{task}: {check.message}")


class AgentChecks:
    """Is given a run's events in order, after `trace` has been."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._loops: dict[tuple[Span, str], Span] = {}
        self._cut: dict[Span, Span] = {}
        self._large: dict[str, tuple[Check, Span]] = {}
        self._sizes: dict[str, int] = {}
        self._unsent: list[Span] = []
        """The failed tool calls that no model has been told of."""
        self._unread: dict[tuple[Span, str], Span] = {}

    def glance(self, event: Event) -> None:
        """Look for what the trace alone shows. This may be far ahead of `read`."""
        if event.kind == "model" and event.get("cut"):
            call = self._trace.by_event[event.seq]
            self._cut.setdefault(call.owner, call)
        elif event.kind == "tool":
            call = self._trace.by_event[event.seq]
            if self._trace.equal_calls[key := (call.owner, call.request)] >= LOOP:
                self._loops.setdefault(key, call)

    def read(self, event: Event, resources: Resources) -> None:
        if event.kind == "model":
            self._model_call(event, resources)
        elif event.kind == "tool":
            self._tool_call(self._trace.by_event[event.seq])
        elif event.kind == "end" and event["status"] == "finished":
            self._unread |= {
                (call.owner, call.name): call
                for call in self._unsent
                if call.owner.model_calls and _task_of(call).outcome == "done"
            }

    def found(self) -> Iterator[tuple[Check, Span]]:
        """Each with the call that shows it. A later turn's model may yet read an error."""
        for key, call in self._loops.items():
            yield _loop(call, self._trace.equal_calls[key]), call
        unsent = set(self._unsent)
        yield from ((_unread(call), call) for call in self._unread.values() if call in unsent)
        yield from ((_cut(call), call) for call in self._cut.values())
        yield from self._large.values()

    def _tool_call(self, call: Span) -> None:
        key = (call.owner, call.request)
        # A later try stands for an earlier one.
        self._unsent = [each for each in self._unsent if (each.owner, each.request) != key]
        if call.error:
            self._unsent.append(call)

    def _model_call(self, event: Event, resources: Resources) -> None:
        _, *digests = resources.value(event)["texts"]
        new = [digest for digest in dict.fromkeys(digests) if digest not in self._sizes]
        for digest, text in zip(new, resources.journal.texts(event.run_id, new), strict=False):
            is_large = len(text) >= _LARGE_MESSAGE
            # An inline image is long, and takes few tokens.
            self._sizes[digest] = len(
                message_view(json.loads(text), None).text if is_large else text
            )
            self._unsent = [each for each in self._unsent if not _tells_of(text, each)]
        if len(digests) > 2:
            self._weigh(digests, event, resources)

    def _weigh(self, digests: Sequence[str], event: Event, resources: Resources) -> None:
        sizes = [self._sizes.get(digest, 0) for digest in digests]
        size = max(sizes)
        digest = digests[sizes.index(size)]
        if size < _LARGE_MESSAGE or size * 2 <= sum(sizes) or digest in self._large:
            return
        [text] = resources.journal.texts(event.run_id, [digest])
        message = message_view(json.loads(text))
        what = _KINDS.get(message.type) or f"A result of `{message.name or 'a tool'}`"
        check = Check(
            "message-fills-context",
            "advice",
            f"{what}, {size:,} characters long, is {size * 100 // sum(sizes)}% of the messages"
            f" that `{_label(event['name'])}` sent to the model.",
            (event["name"], message.name),
            "The model pays for it at each call, and attends less to the rest. Shorten it, or"
            " keep it in a file or the store and give the model a tool that reads a part.",
        )
        self._large[digest] = (check, self._trace.by_event[event.seq])


def _tells_of(message: str, call: Span) -> bool:
    """Whether a message, as JSON, answers a tool call or quotes its error."""
    words = call.error.partition(": ")[2] or call.error
    if json.dumps(words[:_QUOTED], ensure_ascii=False)[1:-1] in message:
        return True
    is_named = call.call_id and call.call_id in message
    return bool(is_named and json.loads(message).get("tool_call_id") == call.call_id)


def _task_of(call: Span) -> Span:
    return next(span for span in call.chain() if span.kind == "task")


def _label(node: str) -> str:
    return node.rpartition("/")[2]


def _short(text: str) -> str:
    text = text.replace("`", "'")
    return text if len(text) <= _QUOTED else text[: _QUOTED - 1] + "…"


def _loop(call: Span, times: int) -> Check:
    return Check(
        "tool-call-repeated",
        "finding",
        f"`{call.name}` was called {times:,} times with the same arguments:"
        f" `{_short(call.detail)}`.",
        (_task_of(call).name, call.name),
        "The same call gives the same result, so the model is not getting what it needs. Read"
        " that result: it should say what to try next. ToolCallLimitMiddleware bounds such a loop.",
    )


def _unread(call: Span) -> Check:
    return Check(
        "tool-error-unread",
        "finding",
        f"`{call.name}` failed with “{_short(call.error)}”, and no model was told.",
        (_task_of(call).name, call.name),
        "The run finished as if the call had worked. Send the error to the model as the tool's"
        " result and let it answer, or raise it.",
    )


def _cut(call: Span) -> Check:
    node = _task_of(call).name
    return Check(
        "reply-cut",
        "finding",
        f"The token limit cut off the model's reply in `{_label(node)}`.",
        (node,),
        "The graph went on with the part that there was. Allow the model more tokens, or ask for"
        " a shorter reply. A model's reasoning counts against the limit too.",
    )
