"""Where an endpoint departs from OpenAI's protocol, and how a request is put to suit it.

What holds for all of a provider's models is in its preset. The rest depends on the model, on
whether it is thinking, and on the gateway in front of it, so it is learnt from the endpoint's
refusal of a request, which costs nothing.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

Request = dict[str, Any]

ASKED_FOR_TOOL = "asked_for_tool_call"
"""In a reply's metadata: the sentence that was sent in place of a forced `tool_choice`."""

_REASONING = "reasoning_content"


class Quirk(Enum):
    NO_FORCED_TOOL = auto()
    """`tool_choice` may be neither `required` nor a tool."""
    NEEDS_REASONING = auto()
    """Each earlier reply must come with reasoning, even if a person or another model wrote it."""
    REFUSES_REASONING = auto()
    """No message may have `reasoning_content`."""
    MAX_TOKENS = auto()
    """It knows `max_completion_tokens` by its older name."""
    TEXT_ONLY = auto()
    """The content of a reply or of a tool's result is a string, and never a list of blocks."""


class Dialect:
    """What is known so far of one model's quirks."""

    def __init__(self, quirks: Iterable[Quirk] = ()) -> None:
        self.quirks = set(quirks)

    def attempt(self) -> Attempt:
        return Attempt(self)


class Attempt:
    """One request. It keeps the quirks that it began with, whatever a parallel one learns."""

    def __init__(self, dialect: Dialect) -> None:
        self.notes: dict[str, Any] = {}
        """For the reply's metadata."""
        self._dialect = dialect
        self._quirks = frozenset(dialect.quirks)
        self._sent: Request = {"messages": []}

    def adapted(self, request: Request) -> Request:
        """The request as the endpoint takes it."""
        request = {**request, "messages": list(map(self._message, request["messages"]))}
        if Quirk.MAX_TOKENS in self._quirks and "max_completion_tokens" in request:
            request["max_tokens"] = request.pop("max_completion_tokens")
        if Quirk.NO_FORCED_TOOL in self._quirks and _forces_tool(request):
            self.notes[ASKED_FOR_TOOL] = _ask_for_tool(request)
        self._sent = request
        return request

    def learn_from(self, error: Exception) -> bool:
        """Whether the error shows a new quirk, so that another attempt may succeed."""
        # An error that comes inside a stream has no status.
        if getattr(error, "status_code", 400) not in (400, 422):
            return False
        quirk = self._quirk_in(str(error))
        if quirk is None or quirk in self._quirks:
            return False
        self._dialect.quirks.add(quirk)
        return True

    def _quirk_in(self, refusal: str) -> Quirk | None:
        if "tool_choice" in refusal and _forces_tool(self._sent):
            return Quirk.NO_FORCED_TOOL
        if _REASONING not in refusal:
            return None
        replies = [each for each in self._sent["messages"] if each["role"] == "assistant"]
        if not all(reply.get(_REASONING) for reply in replies):
            return Quirk.NEEDS_REASONING
        return Quirk.REFUSES_REASONING if replies else None

    def _message(self, message: Request) -> Request:
        message = dict(message)
        role, content = message["role"], message.get("content")
        if Quirk.REFUSES_REASONING in self._quirks:
            message.pop(_REASONING, None)
        elif Quirk.NEEDS_REASONING in self._quirks and role == "assistant":
            # To Kimi an empty text is a missing one.
            message[_REASONING] = message.get(_REASONING) or " "
        is_list = role in ("assistant", "tool") and isinstance(content, list)
        if Quirk.TEXT_ONLY in self._quirks and is_list:
            message["content"] = _as_text(message["content"])
        return message


def _forces_tool(request: Request) -> bool:
    return request.get("tool_choice") not in (None, "auto", "none")


def _ask_for_tool(request: Request) -> str:
    """Replace a forced `tool_choice` with a sentence in the system message, and return that."""
    choice, request["tool_choice"] = request["tool_choice"], "auto"
    sentence = "Reply by calling one of the tools, never in plain text."
    if isinstance(choice, dict) and (name := choice.get("function", {}).get("name")):
        sentence = f"Reply by calling the tool `{name}`, never in plain text."
        request["tools"] = [
            tool for tool in request["tools"] if tool.get("function", {}).get("name") == name
        ]
    # Qwen takes one system message, in the first place.
    messages = request["messages"]
    if not messages or messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": sentence})
    elif isinstance(content := messages[0]["content"], str):
        messages[0]["content"] = f"{content}\n\n{sentence}"
    else:
        messages[0]["content"] = [*content, {"type": "text", "text": sentence}]
    return sentence


def _as_text(blocks: list[Any]) -> str | list[Any]:
    """Blocks of text as one string. An image among them is left for the endpoint to refuse."""
    texts = [block if isinstance(block, str) else block.get("text") for block in blocks]
    return blocks if None in texts else "\n".join(texts)
