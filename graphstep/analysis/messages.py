"""Messages as a screen shows them, in whichever form the state holds them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from graphstep.analysis.content import read_content
from graphstep.common.phrases import counted
from graphstep.engine.values.plain import to_plain
from graphstep.models.providers.replies import hit_token_limit
from graphstep.views import Message, ToolCall

TEXT_LIMIT = 20_000
_KINDS = {"user": "human", "assistant": "ai", "developer": "system", "function": "tool"}
_ROLES = frozenset({*_KINDS, *_KINDS.values()})


def is_message(value: object) -> bool:
    if isinstance(value, Mapping):
        role = value.get("role") or value.get("type")
        return isinstance(role, str) and role in _ROLES and "content" in value
    return isinstance(value, BaseMessage)


def is_conversation(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def written_messages(value: Any, reducer: str) -> Sequence[object]:
    """The messages in a write. `add_messages` also takes a string or a pair for one."""
    items = value if isinstance(value, list) else [value]
    if all(map(is_message, items)):
        return items
    try:
        return convert_to_messages(items) if reducer == "add_messages" else ()
    except Exception:  # LangChain raises whatever the wrong field happens to cause.
        return ()


def message_view(message: Any, limit: int | None = TEXT_LIMIT) -> Message:
    if isinstance(message, RemoveMessage):
        everything = message.id == REMOVE_ALL_MESSAGES
        return Message("remove", "all messages" if everything else f"message {message.id}")
    fields = message if isinstance(message, Mapping) else vars(message)
    kind = str(fields.get("role") or fields.get("type")).removesuffix("MessageChunk").lower()
    calls = [_call(call) for call in _listed(fields, "tool_calls")]
    calls += [_unparsed(call) for call in _listed(fields, "invalid_tool_calls")]
    extras = _part(fields, "additional_kwargs")
    content = read_content(fields.get("content"), extras, has_calls=bool(calls))
    text = content.text
    shown = text[:limit]
    return Message(
        type=_KINDS.get(kind, kind),
        text=shown,
        id=str(fields.get("id") or ""),
        name=str(fields.get("name") or ""),
        tool_calls=tuple(calls),
        tool_call_id=str(fields.get("tool_call_id") or ""),
        is_error=fields.get("status") == "error",
        omitted=len(text) - len(shown),
        reasoning=content.reasoning if limit != 0 else "",
        is_cut=hit_token_limit(_part(fields, "response_metadata")),
        attachments=tuple(content.attachments),
    )


def in_words(messages: Sequence[object], limit: int) -> str:
    """A conversation on one line: how long it is, and how it ends."""
    last = message_view(messages[-1], limit)
    said = " ".join(last.text.split()) or ", ".join(
        f"{'fails to call' if call.error else 'calls'} {call.name}" for call in last.tool_calls
    )
    said = said or ", ".join(each.name or each.kind for each in last.attachments)
    count = counted(len(messages), "message")
    return f"{count} · {last.type}: {said}{'…' if last.omitted else ''}"


def _part(fields: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return part if isinstance(part := fields.get(name), Mapping) else {}


def _listed(fields: Mapping[str, Any], name: str) -> list[Mapping[str, Any]]:
    group = fields.get(name) if isinstance(fields.get(name), list | tuple) else ()
    return [call for call in group or () if isinstance(call, Mapping)]


def _unparsed(call: Mapping[str, Any]) -> ToolCall:
    """LangChain gives no reason for a call that it put together from a stream."""
    return replace(_call(call), error=str(call.get("error") or "Its arguments are not valid JSON."))


def _call(call: Mapping[str, Any]) -> ToolCall:
    # OpenAI's form, or LangChain's.
    inner = call["function"] if isinstance(call.get("function"), Mapping) else call
    arguments = inner.get("args", inner.get("arguments"))
    return ToolCall(
        str(call.get("id") or ""), str(inner.get("name") or "(no name)"), to_plain(arguments)
    )
