"""What passes between layers, noted so that two sightings can be told apart in a few words.

A sighting holds texts and never the objects themselves, which a layer may change in place.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from graphstep.common.phrases import counted
from graphstep.common.secrets import Secrets
from graphstep.compat.agents import system_message
from graphstep.compat.optional import Overwrite
from graphstep.engine.values.message_cache import MessageCache
from graphstep.engine.values.plain import to_plain
from graphstep.engine.values.spelling import one_line

MOST_DIFFERENCES = 12
_LINE = 160
_TEXT = 600
_VALUE = 20_000
CONDITION_NAMES = ("model", "prompt", "messages", "tools", "tool", "args", "result", "error")
_STATE = "state."
"""Leads a key of the state. Those are mostly bookkeeping, so they come last and short."""

Said = tuple[str, str]
"""A message's kind and its text."""
Difference = tuple[str, str | None, str | None]
"""What differs, as it was and as it is."""


@dataclass
class Sight:
    line: str = ""
    """What to say before its last message."""
    fields: dict[str, str] = field(default_factory=dict)
    messages: dict[object, Said] = field(default_factory=dict)
    tools: tuple[str, ...] = ()

    def in_words(self, scrub: Callable[[str], str]) -> str:
        kind, text = next(reversed(self.messages.values()), ("", ""))
        # Each is scrubbed by itself, since the same long text comes by at every layer.
        line = " · ".join(filter(None, (scrub(self.line), kind and f"{kind}: {scrub(text)}")))
        return _clipped(" ".join(line.split(maxsplit=_LINE * 2)), 0, _LINE * 2)


def is_tool_request(request: Any) -> bool:
    return getattr(request, "tool_call", None) is not None


def condition_names(request: Any, result: Any, error: BaseException | None) -> dict[str, Any]:
    """What a condition may read at a layer. The request itself leads to the model's key."""
    names: dict[str, Any] = {"error": f"{type(error).__name__}: {error}" if error else ""}
    if messages := result_messages(result):
        names["result"] = messages[0]
    if is_tool_request(request):
        names |= {"tool": request.tool_call["name"], "args": request.tool_call["args"]}
    elif request is not None:
        names |= {
            "model": model_name(request.model),
            "prompt": system_prompt(request),
            "messages": request.messages,
            "tools": tool_names(request),
        }
    return names


def system_prompt(request: Any) -> str:
    return said(system)[1] if (system := system_message(request)) else ""


def tool_names(request: Any) -> list[str]:
    """A layer may hand on an iterator, which a look would use up."""
    return list(map(tool_name, request.tools)) if isinstance(request.tools, Collection) else []


def result_messages(result: Any) -> list[BaseMessage]:
    """The messages in whatever a wrap hook may return."""
    result = getattr(result, "model_response", result)
    found = []
    for part in _listed(getattr(result, "result", result)):
        found += _listed(_update(part).get("messages")) if isinstance(part, Command) else [part]
    return [each for each in found if isinstance(each, BaseMessage)]


def of_request(request: Any, cache: MessageCache[Said]) -> Sight:
    """A request to a model or to a tool."""
    if is_tool_request(request):
        call = request.tool_call
        fields = {"tool": str(call["name"]), "arguments": _json(call["args"])}
        return Sight(" ".join(fields.values()), fields)
    # Counting comes first, since it refuses an iterator, which a look would use up.
    line = f"{counted(len(request.messages), 'message')}, {counted(len(request.tools), 'tool')}"
    tools = tuple(tool_names(request))
    schema = getattr(request.response_format, "schema", request.response_format)
    settings = request.model_settings and Secrets().scrub_data(to_plain(request.model_settings))
    fields = {
        "model": model_name(request.model),
        "system prompt": system_prompt(request),
        "tool choice": request.tool_choice and _json(request.tool_choice),
        "response format": schema and (getattr(schema, "__name__", None) or _json(schema)),
        "model settings": settings and _json(settings),
    }
    given = {name: text for name, text in fields.items() if text}
    return Sight(line, given, _by_id(request.messages, cache), tools)


def of_result(result: Any) -> Sight:
    """Whatever a wrap hook may return. Its messages go by place, since ids come later."""
    sight = Sight()
    messages: list[Any] = []
    command = getattr(result, "command", None)
    result = getattr(result, "model_response", result)
    if (structured := getattr(result, "structured_response", None)) is not None:
        sight.fields["structured response"] = _json(structured)
    for part in [*_listed(getattr(result, "result", result)), *_listed(command)]:
        if isinstance(part, Command):
            update = _update(part)
            messages += _listed(update.pop("messages", None))
            sight.fields |= {f"{_STATE}{key}": _json(value) for key, value in update.items()}
        else:
            messages.append(part)
    sight.messages = dict(enumerate(map(said, messages)))
    sight.line = "" if messages else ", ".join(sight.fields) or "nothing"
    return sight


def of_state(state: Mapping[str, Any], cache: MessageCache[Said]) -> Sight:
    messages = state.get("messages") or ()
    return Sight(counted(len(messages), "message"), messages=_by_id(messages, cache))


def updated(
    state: Mapping[str, Any], before: Sight, update: Any, cache: MessageCache[Said]
) -> tuple[Sight, str | None]:
    """The state as a hook's update leaves it, and where the hook asks to jump.

    The keys that it writes are added to `before`, with the values that they had.
    """
    written = _update(update)
    jump = written.pop("jump_to", None)
    after = of_state(state, cache)  # The hook may have changed messages in place.
    if isinstance(messages := written.pop("messages", None), Overwrite):
        messages, after.messages = messages.value, {}
    for place, message in enumerate(convert_to_messages(_listed(messages))):
        if not isinstance(message, RemoveMessage):
            after.messages[message.id or ("new", place)] = said(message)
        elif message.id == REMOVE_ALL_MESSAGES:
            after.messages.clear()
        else:
            after.messages.pop(message.id, None)
    after.line = counted(len(after.messages), "message")
    after.fields = {f"{_STATE}{key}": _json(value) for key, value in written.items()}
    before.fields = {f"{_STATE}{key}": _json(state[key]) for key in written if key in state}
    return after, jump


def differences(before: Sight, after: Sight, scrub: Callable[[str], str]) -> list[Difference]:
    found = _differences(before, after)
    kept = [_shortened(each, scrub) for each in islice(found, MOST_DIFFERENCES)]
    if more := sum(1 for _ in found):
        kept.append((f"and {more:,} more", None, None))
    return kept


def model_name(model: object) -> str:
    names = (getattr(model, name, None) for name in ("model_name", "model", "model_id"))
    return next((name for name in names if isinstance(name, str)), type(model).__name__)


def _differences(before: Sight, after: Sight) -> Iterator[Difference]:
    fields = [
        (name, before.fields.get(name), after.fields.get(name))
        for name in {**before.fields, **after.fields}
        if before.fields.get(name) != after.fields.get(name)
    ]
    yield from (each for each in fields if not each[0].startswith(_STATE))
    if before.tools != after.tools:
        yield "tools", ", ".join(before.tools) or "none", ", ".join(after.tools) or "none"
    if before.messages != after.messages:
        yield from _message_differences(before.messages, after.messages)
    if before.messages.keys() == after.messages.keys() and [*before.messages] != [*after.messages]:
        yield "the order of the messages", None, None
    yield from (each for each in fields if each[0].startswith(_STATE))


def _message_differences(old: dict[object, Said], new: dict[object, Said]) -> Iterator[Difference]:
    for key, words in new.items():
        if (was := old.get(key)) is None:
            yield f"{words[0]} message", None, words[1]
        elif was != words:
            kinds = words[0] if was[0] == words[0] else f"{was[0]} → {words[0]}"
            yield f"{kinds} message", was[1], words[1]
    for key, words in old.items():
        if key not in new:
            yield f"{words[0]} message", words[1], None


def _shortened(difference: Difference, scrub: Callable[[str], str]) -> Difference:
    """Long texts are cut down to the place where they begin to differ."""
    what, before, after = difference
    before, after = before and scrub(before), after and scrub(after)
    pairs = zip(before or "", after or "", strict=False)
    shorter = min(len(before or ""), len(after or ""))
    same = next((index for index, (a, b) in enumerate(pairs) if a != b), shorter)
    size = _LINE // 2 if what.startswith(_STATE) else _TEXT
    start = same - size // 4 if same > size * 3 // 4 else 0
    return what, before and _clipped(before, start, size), after and _clipped(after, start, size)


def _clipped(text: str, start: int, length: int) -> str:
    end = start + length
    return "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)


def _by_id(messages: Any, cache: MessageCache[Said]) -> dict[object, Said]:
    messages = list(messages)
    ids = [getattr(message, "id", None) or id(message) for message in messages]
    return dict(zip(ids, cache.of(messages), strict=True))


def said(message: Any) -> Said:
    fields = getattr(message, "__dict__", {})
    if "content" not in fields or "type" not in fields:
        return "other", _json(message)
    text = content if isinstance(content := fields["content"], str) else _blocks(content)
    for call in fields.get("tool_calls") or ():
        text = f"{text} calls {call['name']} {call['args']}".lstrip()
    return "tool error" if fields.get("status") == "error" else fields["type"], text


def _blocks(content: list[Any]) -> str:
    def text(block: Any) -> str:
        if isinstance(block, dict):
            rest = ", ".join(key for key in block if key not in ("type", "text"))
            return f"{block.get('text', '')}" + (f" [{block.get('type')}: {rest}]" if rest else "")
        return str(block)

    return "\n".join(map(text, content))


def _update(update: Any) -> dict[str, Any]:
    update = update.update if isinstance(update, Command) else update
    return dict(update) if isinstance(update, Mapping) else {}


def tool_name(tool: Any) -> str:
    if isinstance(tool, dict):
        return str(tool.get("function", tool).get("name") or tool.get("type"))
    return str(getattr(tool, "name", None) or getattr(tool, "__name__", "tool"))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _json(value: object) -> str:
    return one_line(value, _VALUE)[0]
