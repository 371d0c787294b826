"""A user's change at a point among an agent's layers, and how it is made as a task replays.

A change is plain data in the fork's journal, so it is made again whenever that task runs.
Nothing is changed in place: the source of the fork may still hold the same objects.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.errors import GraphBubbleUp

from graphstep.common.layer_views import Action
from graphstep.common.names import name_of
from graphstep.common.phrases import listed, suggestion
from graphstep.compat.agents import model_response, with_system_prompt
from graphstep.engine.failures import revive_error
from graphstep.engine.forks.messages import typed_reply
from graphstep.engine.layers.request_summary import is_tool_request, tool_name
from graphstep.errors import InputError
from graphstep.views import Json


class Change(NamedTuple):
    action: Action
    value: Json = None


def changed_request(request: Any, edits: Json) -> Any:
    """A copy of a request to a model or a tool, with some of its parts replaced."""
    editors = _TOOL_PARTS if is_tool_request(request) else _MODEL_PARTS
    if not isinstance(edits, Mapping) or not edits or edits.keys() - editors.keys():
        raise InputError(f"Give the parts of this request to change: {listed(list(editors))}.")
    for part, value in edits.items():
        request = editors[part](request, value)
    return request


def changed_result(request: Any, result: Any, typed: Json) -> Any:
    """What a model or tool is to have answered. `result` is what it did answer, if anything."""
    parts = {"content": typed} if isinstance(typed, str) else typed
    allowed = ["content", "status" if is_tool_request(request) else "tool_calls"]
    if not isinstance(parts, Mapping) or parts.keys() - allowed:
        raise InputError(f"Give the result as a text, or as an object with {listed(allowed)}.")
    if is_tool_request(request):
        return _tool_result(request.tool_call, result, parts)
    reply = typed_reply(parts.get("content", ""), parts.get("tool_calls", ()))
    return _with_reply(result, reply)


def hook_update(typed: Json) -> dict[str, Any]:
    if not isinstance(typed, Mapping):
        raise InputError('A hook returns an update of the state, such as {"jump_to": "end"}.')
    return dict(typed)


def described_error(error: object) -> Json:
    """An error to raise, from an exception, its class, or a text such as `TimeoutError: slow`."""
    kind: type
    if isinstance(error, str):
        name, _, message = error.partition(":")
        kind, arguments = _error_class(name.strip()), [message.strip()] if message.strip() else []
    elif isinstance(error, type):
        kind, arguments = error, []
    else:
        kind, arguments = type(error), [str(each) for each in getattr(error, "args", ())]
    if not issubclass(kind, Exception) or issubclass(kind, GraphBubbleUp):
        raise InputError(f"A {kind.__name__} is no error that a layer could be given to handle.")
    return {"class": name_of(kind), "args": arguments}


def error_from(described: Json) -> Exception:
    # A class that a function has made cannot be found by its name in its module.
    kind = next((k for k in _error_classes() if name_of(k) == described["class"]), None)
    error = revive_error({"fields": {}, **described}, kind)
    return error if isinstance(error, Exception) else Exception(*error.args)


def _error_classes() -> list[type[Exception]]:
    """All that this process has loaded, each after its bases. Nothing is imported."""
    found = [Exception]
    for kind in found:
        found.extend(type.__subclasses__(kind))
    return list(dict.fromkeys(found))


def _error_class(name: str) -> type[Exception]:
    kinds = sorted(_error_classes(), key=lambda kind: kind.__module__ != "builtins")
    package, _, short = name.rpartition(".")
    for kind in kinds:
        if kind.__name__ == short and kind.__module__.startswith(package):
            return kind
    usual = {kind.__name__ for kind in kinds if kind.__module__ == "builtins"}
    raise InputError(f"No error class called `{name}` is loaded. {suggestion(name, usual)}")


def _system_prompt(request: Any, text: Json) -> Any:
    if not isinstance(text, str | None):
        raise InputError("A system prompt is a text.")
    return with_system_prompt(request, text or None)


def _tools(request: Any, names: Json) -> Any:
    offered = {tool_name(tool): tool for tool in request.tools}
    if not isinstance(names, list) or any(name not in list(offered) for name in names):
        raise InputError(f"Give a list of the tools to keep, of {listed(list(offered)) or 'none'}.")
    return request.override(tools=[offered[name] for name in names])


def _messages(request: Any, texts: Json) -> Any:
    messages: list[Any] = list(request.messages)
    places = {str(place): place for place in range(-len(messages), len(messages))}
    if not isinstance(texts, Mapping) or not all(
        str(place) in places and isinstance(text, str | None) for place, text in texts.items()
    ):
        raise InputError(
            "Give the new text of each message by its place, or None to leave it out, as in"
            f' {{-1: "Hello"}}. This request has {len(messages)}.'
        )
    for place, text in texts.items():
        old = request.messages[places[str(place)]]
        messages[places[str(place)]] = None if text is None else _updated(old, content=text)
    return request.override(messages=[each for each in messages if each is not None])


def _arguments(request: Any, arguments: Json) -> Any:
    if not isinstance(arguments, Mapping):
        raise InputError('A tool\'s arguments are an object, such as {"city": "Paris"}.')
    return request.override(tool_call={**request.tool_call, "args": dict(arguments)})


_Editors: TypeAlias = Mapping[str, Callable[[Any, Json], Any]]
_MODEL_PARTS: _Editors = {
    "system_prompt": _system_prompt,
    "messages": _messages,
    "tools": _tools,
}
_TOOL_PARTS: _Editors = {"args": _arguments}


def _tool_result(call: Mapping[str, Any], result: Any, parts: Mapping[str, Any]) -> BaseMessage:
    content, status = parts.get("content", ""), parts.get("status", "success")
    if not isinstance(content, str) or status not in ("success", "error"):
        raise InputError("A tool's result is a text, and its status is `success` or `error`.")
    if not isinstance(result, ToolMessage):
        result = ToolMessage("", name=call["name"], tool_call_id=call["id"])
    return _updated(result, content=content, status=status)


def _with_reply(result: Any, reply: BaseMessage) -> Any:
    """It keeps the commands that came with the old reply, and that one's id and usage."""
    if (inner := getattr(result, "model_response", None)) is not None:
        return dataclasses.replace(result, model_response=_with_reply(inner, reply))
    given: Sequence[Any] = getattr(result, "result", None) or [result]
    if isinstance(old := given[0], AIMessage):
        reply = _updated(reply, id=old.id, name=old.name, usage_metadata=old.usage_metadata)
    return model_response([reply])


def _updated(message: BaseMessage, **fields: Any) -> BaseMessage:
    return message.model_copy(update=fields)
