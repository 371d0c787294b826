"""The difference between two model requests, line by line. Ids are no difference."""

from __future__ import annotations

import difflib
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from graphstep.analysis.messages import message_view
from graphstep.compat.model_settings import without_transport
from graphstep.views import Change, Message

_MOST = 30
_CONTEXT = 60
_LONGEST = 4000


class Said(NamedTuple):
    """One message of a request."""

    role: str
    text: str


def said(message: Message) -> Said:
    calls = (
        f"calls {call.name} with {json.dumps(call.args, ensure_ascii=False)}"
        for call in message.tool_calls
    )
    files = (f"[{each.name or each.kind}]" for each in message.attachments)
    return Said(message.type, "\n".join(filter(None, (message.text, *files, *calls))))


def said_in(text: str) -> Said:
    """From a message's JSON, as a request stores it."""
    return said(message_view(json.loads(text), None))


def tool_spec(tool: Any) -> dict[str, Any]:
    """The part of an offered tool that has its name and description, in any provider's form."""
    if not isinstance(tool, dict):
        return {"name": getattr(tool, "name", None) or getattr(tool, "__name__", str(tool))}
    spec = tool.get("function") or tool.get("toolSpec") or tool
    return spec if "name" in spec else {**spec, "name": str(spec.get("type", "tool"))}


def request_changes(
    settings: Sequence[str], messages: Sequence[Sequence[Said]], *, conversation: bool = True
) -> tuple[Change, ...]:
    """Each argument has a value for either request. The system prompt's changes come first."""
    prompts, talks = zip(*map(_split, messages), strict=True)
    found = [
        *_line_changes("system prompt", *prompts),
        *(_message_changes(messages, talks) if conversation else ()),
        *(_setting_changes(*map(json.loads, settings)) if settings[0] != settings[1] else ()),
    ]
    return tuple(found[:_MOST])


def _split(messages: Sequence[Said]) -> tuple[str | None, Sequence[Said]]:
    has_prompt = messages and messages[0].role == "system"
    return (messages[0].text, messages[1:]) if has_prompt else (None, messages)


def _message_changes(
    whole: Sequence[Sequence[Said]], talks: Sequence[Sequence[Said]]
) -> Iterator[Change]:
    one, other = talks
    for kind, a1, a2, b1, b2 in difflib.SequenceMatcher(None, one, other).get_opcodes():
        for a, b in itertools.zip_longest(range(a1, a2), range(b1, b2)) if kind != "equal" else ():
            side, place = (1, b) if a is None else (0, a)
            number = place + 1 + len(whole[side]) - len(talks[side])
            pair = [None if a is None else one[a], None if b is None else other[b]]
            roles = dict.fromkeys(each.role for each in pair if each)
            texts = [
                each and (each.text if len(roles) == 1 else f"{each.role}: {each.text}")
                for each in pair
            ]
            yield from _line_changes(f"message {number} ({', '.join(roles)})", *texts)


def _setting_changes(*settings: dict[str, Any]) -> Iterator[Change]:
    one, other = ({**_tools(each), **_settings(each)} for each in settings)
    for name in {**one, **other}:
        yield from _line_changes(name, one.get(name), other.get(name))


def _tools(settings: dict[str, Any]) -> dict[str, str]:
    texts = {}
    for spec in map(tool_spec, settings.get("tools") or ()):
        rest = {key: part for key, part in spec.items() if key not in ("name", "description")}
        texts[f"tool {spec['name']}"] = f"{spec.get('description', '')}\n{_json(rest)}"
    return texts


def _settings(settings: dict[str, Any]) -> dict[str, str]:
    shown = without_transport(settings)
    if shown.get("model_name") == shown.get("model"):
        shown.pop("model_name", None)
    return {name: _json(each) for name, each in shown.items() if name != "tools" and name[0] != "_"}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _line_changes(part: str, before: str | None, after: str | None) -> Iterator[Change]:
    if before is None or after is None:
        if before != after:
            yield _change(part, "", before, after)
        return
    one, other = before.split("\n"), after.split("\n")
    for kind, a1, a2, b1, b2 in difflib.SequenceMatcher(None, one, other).get_opcodes():
        if kind != "equal":
            place = f", line {a1 + 1}" if max(len(one), len(other)) > 1 else ""
            old, new = ("\n".join(lines) if lines else None for lines in (one[a1:a2], other[b1:b2]))
            yield _change(part, place, old, new)


def _change(part: str, place: str, before: str | None, after: str | None) -> Change:
    kind: Literal["added", "removed", "changed"] = "changed"
    if before is None or after is None:
        kind = "added" if before is None else "removed"
    else:
        before, after = _narrowed(before, after)
    return Change(part, kind, place, _cut(before), _cut(after))


def _narrowed(before: str, after: str) -> tuple[str, str]:
    """In a long line, keep only what is near the words that differ."""
    head = _same_start(before, after)
    tail = _same_start(before[head:][::-1], after[head:][::-1])
    start, end = (same - _CONTEXT if same > 2 * _CONTEXT else 0 for same in (head, tail))
    one, other = (
        f"{'…' * bool(start)}{text[start : len(text) - end]}{'…' * bool(end)}"
        for text in (before, after)
    )
    return one, other


def _same_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _cut(text: str | None) -> str | None:
    if text is None or len(text) <= _LONGEST:
        return text
    return f"{text[:_LONGEST]}… ({len(text) - _LONGEST:,} more characters)"
