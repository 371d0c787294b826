"""An edited conversation, as messages that a provider will accept."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from pydantic import ValidationError

from graphstep.common.limits import check_limits
from graphstep.engine.failures import message_of
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError

_CLASSES: dict[str, type[BaseMessage]] = {
    **dict.fromkeys(("human", "user"), HumanMessage),
    **dict.fromkeys(("ai", "assistant"), AIMessage),
    "system": SystemMessage,
    "tool": ToolMessage,
    "chat": ChatMessage,
}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call")


def typed_messages(place: str, old: object, new: object) -> list[BaseMessage]:
    """Each item as a message with an id. One that was not touched is the old message itself."""
    if not isinstance(new, list | tuple):
        raise InputError(f"`{place}` must be a list of messages.")
    earlier = [m for m in old if isinstance(m, BaseMessage)] if isinstance(old, list) else []
    by_id = {message.id: message for message in earlier if message.id}
    messages = [
        typed_message(f"{place}[{index}]", item, by_id.get) for index, item in enumerate(new)
    ]
    _check_ids(place, messages)
    if orphans := _orphans(messages).keys() - _orphans(earlier).keys():
        index = min(_orphans(messages)[call_id] for call_id in orphans)
        raise InputError(
            f"`{place}[{index}]` is a tool's result, but no message before it makes that call."
            " Providers refuse this. Delete the result too, or keep the call."
        )
    return messages


def typed_message(
    place: str, item: Any, earlier: Callable[[str], BaseMessage | None]
) -> BaseMessage:
    try:
        message = item if isinstance(item, BaseMessage) else _from_data(item, earlier)
    except ValidationError as error:
        raise InputError(f"`{place}` is not a valid message: {message_of(error)}.") from None
    except (ValueError, TypeError, KeyError, AttributeError, NotImplementedError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(
            f"`{place}` is not a message: {problem}."
            ' Write one like {"type": "human", "content": "Hello"}.'
        ) from None
    return message if message.id else message.model_copy(update={"id": str(uuid.uuid4())})


def typed_reply(content: object, tool_calls: object) -> BaseMessage:
    """What a user says in a model's place."""
    check_limits([content, tool_calls], "The reply")
    if not content and not tool_calls:
        raise InputError("A reply needs some text, or a tool call.")
    reply = {"type": "ai", "content": content, "tool_calls": tool_calls}
    return typed_message("reply", reply, lambda _: None)


def _from_data(item: Any, earlier: Callable[[str], BaseMessage | None]) -> BaseMessage:
    # An id alone stands for that message as it was, which spares sending a long chat back.
    if isinstance(item, dict) and item.keys() == {"id"}:
        if kept := earlier(str(item["id"])):
            return kept
        raise ValueError("no message had this id")
    if not isinstance(item, dict) or "type" not in item:
        return convert_to_messages([item])[0]
    old = earlier(item["id"]) if isinstance(item.get("id"), str) else None
    if old is not None and to_plain(old) == item:
        return old
    if old is not None and old.type != item["type"]:
        old = None
    if old is None and item["type"] not in _CLASSES:
        raise ValueError(f"its type must be human, ai, tool or system, not {item['type']!r}")
    kind = _CLASSES[item["type"]] if old is None else type(old)
    fields = {name: value for name, value in item.items() if name != "type"}
    if calls := fields.pop("tool_calls", None):
        if not issubclass(kind, AIMessage):
            raise ValueError("only an ai message can call tools")
        fields["tool_calls"] = [_tool_call(call) for call in calls]
    if old is not None:
        # A field may hold what JSON cannot, such as a tool's artifact.
        fields |= {
            name: value for name, value in old if fields.get(name) == to_plain(value) and value
        }
        fields.pop("type", None)
        if getattr(old, "tool_calls", []) != fields.get("tool_calls", []):
            _drop_raw_calls(fields)
    return kind(fields.pop("content"), **fields)


def _tool_call(call: Any) -> dict[str, Any]:
    if not isinstance(call.get("name"), str) or not call["name"]:
        raise ValueError("a tool call needs a name")
    if not isinstance(call.get("args", {}), dict):
        raise ValueError(f"the arguments of `{call['name']}` must be an object")
    call_id = call.get("id") or f"call_{uuid.uuid4().hex[:24]}"
    return {"name": call["name"], "args": call.get("args", {}), "id": call_id, "type": "tool_call"}


def _drop_raw_calls(fields: dict[str, Any]) -> None:
    """Providers keep their own copy of the calls, and would be sent that."""
    extras = dict(fields.get("additional_kwargs") or {})
    fields["additional_kwargs"] = {
        name: value for name, value in extras.items() if name not in ("tool_calls", "function_call")
    }
    if isinstance(fields.get("content"), list):
        fields["content"] = [
            block
            for block in fields["content"]
            if not (isinstance(block, dict) and block.get("type") in _CALL_BLOCKS)
        ]


def _check_ids(place: str, messages: Sequence[BaseMessage]) -> None:
    seen: set[str | None] = set()
    for index, message in enumerate(messages):
        if message.id in seen:
            raise InputError(
                f"`{place}[{index}]` has the id of an earlier message. Leave its id out."
            )
        seen.add(message.id)


def _orphans(messages: Sequence[BaseMessage]) -> dict[str, int]:
    """The tool results with no call before them: their places, by call id."""
    called: set[str | None] = set()
    orphans: dict[str, int] = {}
    for index, message in enumerate(messages):
        if isinstance(message, AIMessage):
            called.update(call["id"] for call in (*message.tool_calls, *message.invalid_tool_calls))
        elif isinstance(message, ToolMessage) and message.tool_call_id not in called:
            orphans.setdefault(message.tool_call_id, index)
    return orphans
