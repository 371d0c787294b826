"""Making a variant of a request. The model and the messages of the run stay as they are."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableBinding
from langchain_core.utils.function_calling import convert_to_openai_tool

from graphstep.analysis.request_changes import tool_spec
from graphstep.common.phrases import listed
from graphstep.common.secrets import HIDDEN, is_secret
from graphstep.engine.playground.callees import Callee
from graphstep.engine.playground.prompts import (
    PromptChange,
    is_system,
    patched,
    with_words,
    words_of,
)
from graphstep.errors import InputError
from graphstep.features.playground.views import RequestEdit
from graphstep.views import Json

NAME_FIELDS = ("model_name", "model", "model_id")
"""Where models keep their name."""

_ROLES = ("human", "ai", "system")
_WITH_TOOLS = ("tools", "tool_choice", "parallel_tool_calls")
# A model makes its client once, so a copy with another address would still call the old one.
_ADDRESS = re.compile(r"\w*(url|api_base|endpoint|client)")


def prompt_change(shown: Sequence[BaseMessage], edit: RequestEdit) -> PromptChange | None:
    """What an edit does to the system prompt, or where there is none, to the first message."""
    has_prompt = bool(shown) and is_system(shown[0])
    if edit.system_prompt is not None:
        change = PromptChange(
            "system", words_of(shown[0]) if has_prompt else "", edit.system_prompt
        )
    elif shown and (text := edit.messages.get("0")):
        change = PromptChange("system" if has_prompt else shown[0].type, words_of(shown[0]), text)
    else:
        return None
    return change if change.old != change.new else None


def edited_messages(
    real: Sequence[BaseMessage], shown: Sequence[BaseMessage], edit: RequestEdit
) -> list[BaseMessage]:
    """`shown` are the messages as the user saw them, without their secrets."""
    texts, first = dict(edit.messages), []
    if edit.system_prompt is not None and real and is_system(real[0]):
        texts["0"] = edit.system_prompt or None
    elif edit.system_prompt:
        first = [("system", edit.system_prompt)]
    if unknown := texts.keys() - set(map(str, range(len(real)))):
        raise InputError(f"This request has no message at {min(map(repr, unknown))}.")
    if any(role not in _ROLES for role, _ in edit.added):
        raise InputError(f"A new message is of one of the types {listed(_ROLES)}.")
    kept = [
        _edited(message, seen, texts[str(index)]) if str(index) in texts else message.model_copy()
        for index, (message, seen) in enumerate(zip(real, shown, strict=True))
    ]
    last = convert_to_messages([(role, text) for role, text in edit.added])
    if not (messages := [*convert_to_messages(first), *filter(None, kept), *last]):
        raise InputError("A request needs at least one message.")
    return messages


def _edited(message: BaseMessage, seen: BaseMessage, text: str | None) -> BaseMessage | None:
    if text is None:
        return None
    if HIDDEN in text and HIDDEN not in (real := words_of(message)):
        text = patched(real, words_of(seen), text) or text
        if HIDDEN in text:
            raise InputError(
                f"`{HIDDEN}` stands for a secret that is not shown. Leave its line as it was, or"
                " put a value there."
            )
    return with_words(message, text)


def edited_callee(callee: Callee, edit: RequestEdit, other: BaseChatModel | None) -> Callee:
    """A copy that has no cache, which would give the same reply each time."""
    options = dict(callee.options)
    if edit.tools:
        options["tools"] = _edited_tools(options.get("tools") or (), edit.tools)
    if not options.get("tools"):
        options = {name: each for name, each in options.items() if name not in _WITH_TOOLS}
    if other:
        callee = replace(callee, model=other, loop=None)
        options = _translated(other, options)
    fields = {
        spelling: name
        for name, field in type(callee.model).model_fields.items()
        for spelling in (field.alias, name)
    }
    settings, update = dict(edit.settings), dict[str, Any](cache=False)
    if edit.model_name:
        if (name := next((name for name in NAME_FIELDS if name in fields), None)) is None:
            raise InputError(f"A {type(callee.model).__name__} has no model name to change.")
        settings["model" if "model" in options else name] = edit.model_name
    stop = settings.pop("stop", callee.stop)
    for name, value in settings.items():
        if is_secret(name, value) or _ADDRESS.fullmatch(name):
            raise InputError(f"`{name}` cannot be set here. To call elsewhere, pick another model.")
        if name in fields and name not in options:
            update[fields[name]] = value
        elif value is None:
            options.pop(name, None)
        else:
            options[name] = value
    return Callee(callee.model.model_copy(update=update), stop, options, callee.loop)


def _edited_tools(tools: Sequence[Any], edits: Mapping[str, Json]) -> list[Any]:
    offered = {tool_spec(tool)["name"]: tool for tool in tools}
    for name, edit in edits.items():
        if isinstance(edit, Mapping):
            # A new tool takes the form of the others, which is that of their provider.
            like = offered.get(name, next(iter(tools), {"type": "function", "function": {}}))
            offered[name] = _with_spec(like, {**edit, "name": name})
        elif name not in offered:
            raise InputError(f"This request offers no tool called `{name}`.")
        elif edit is None:
            del offered[name]
        else:
            tool = offered[name]
            tool = tool if isinstance(tool, dict) else convert_to_openai_tool(tool)
            offered[name] = _with_spec(tool, {**tool_spec(tool), "description": str(edit)})
    return list(offered.values())


def _with_spec(tool: Any, spec: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(tool, dict):
        return {"type": "function", "function": spec}
    wrapper = next((name for name in ("function", "toolSpec") if name in tool), None)
    return {**tool, wrapper: spec} if wrapper else spec


def _translated(model: BaseChatModel, options: Mapping[str, Any]) -> dict[str, Any]:
    """Of one provider's options, another gets the tools and the format, as it puts them itself."""
    kept = {name: options[name] for name in ("response_format",) if options.get(name)}
    if not options.get("tools"):
        return kept
    choice = options.get("tool_choice")
    if isinstance(choice, dict):
        choice = tool_spec(choice)["name"]
    tools = [convert_to_openai_tool(tool) for tool in options["tools"]]
    bound = model.bind_tools(tools, tool_choice=choice, **kept)
    assert isinstance(bound, RunnableBinding)
    return dict(bound.kwargs)
