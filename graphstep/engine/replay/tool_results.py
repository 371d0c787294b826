"""A tool call's outcome as it is stored, and how it is played in the place of the tool."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.config import get_store, get_stream_writer
from langgraph.store.base import PutOp
from langgraph.types import Command, Send

from graphstep.compat.tool_calls import ask_again, write_state
from graphstep.compat.tool_request import ToolRequest, holds_messages
from graphstep.engine.failures import revive_error
from graphstep.models.offline.faults import tally
from graphstep.storage.events import ToolValue


def play(recorded: ToolValue, old_id: str, request: ToolRequest) -> Any:
    """Do all that the tool did to the graph and its store, and nothing to the world outside.

    `old_id` is the id that the recorded call had.
    """
    for question in recorded.get("questions", ()):
        ask_again(question)
    if puts := recorded.get("puts"):
        get_store().batch([PutOp(tuple(namespace), *rest) for namespace, *rest in puts])  # type: ignore[arg-type]
    if writes := recorded.get("writes"):
        write_state([(key, value) for key, value in writes])
    for chunk in recorded.get("chunks", ()):
        get_stream_writer()(chunk)
    if "error" in recorded:
        error = error_of(recorded)
        if counts := tally.get():
            counts.count_replayed(error)
        raise error
    echoed = recorded.get("echoes", {})

    def of_this_run(message: BaseMessage) -> BaseMessage:
        key, index = echoed.get(message.id or "", ("", 0))
        if index < len(present := request.state.get(key, ())):
            found: BaseMessage = present[index]
            return found
        if isinstance(message, ToolMessage) and message.tool_call_id == old_id:
            message.tool_call_id = request.call_id or old_id
        return message

    return _with_messages(recorded.get("result"), of_this_run)


def error_of(recorded: ToolValue) -> BaseException:
    raised = recorded.get("raised")
    return raised if isinstance(raised, Exception) else revive_error(recorded["error"])


def echoes(result: object, state: Mapping[str, Any]) -> dict[str, tuple[str, int]]:
    """Find the state's messages that a result repeats, as a handoff's does.

    In another run they have other ids, and the reducer would take the recorded ones for new.
    """
    if not (ids := {message.id for message in messages_in(result) if message.id}):
        return {}
    return {
        message.id: (key, index)
        for key, messages in state.items()
        if holds_messages(messages)
        for index, message in enumerate(messages)
        if getattr(message, "id", None) in ids
    }


def messages_in(result: object) -> Iterator[BaseMessage]:
    if isinstance(result, BaseMessage):
        yield result
    elif isinstance(result, Command | Send):
        yield from messages_in(
            [result.arg] if isinstance(result, Send) else [result.update, result.goto]
        )
    elif type(result) in (list, tuple, dict):
        for item in result.values() if isinstance(result, dict) else result:  # type: ignore[attr-defined]
            yield from messages_in(item)


def _with_messages(value: Any, change: Callable[[BaseMessage], BaseMessage]) -> Any:
    if isinstance(value, BaseMessage):
        return change(value)
    if next(messages_in(value), None) is None:
        return value
    if isinstance(value, Command):
        update, goto = _with_messages([value.update, value.goto], change)
        return dataclasses.replace(value, update=update, goto=goto)
    if isinstance(value, Send):
        value.arg = _with_messages(value.arg, change)
        return value
    if isinstance(value, dict):
        return {key: _with_messages(item, change) for key, item in value.items()}
    return type(value)(_with_messages(item, change) for item in value)
