"""Titles: a run's input, or any other value, in a few words."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from pathlib import PurePath
from uuid import UUID

from langgraph.types import Command

from graphstep.common.secrets import Secrets, is_secret
from graphstep.engine.values.plain import fields_of, to_plain
from graphstep.engine.values.spelling import one_line

_LENGTH = 80
_VALUE_LENGTH = 40
# Far more is read than shown, since half a secret would not be found.
_READ = 5_000
_FORKED = " ↳ "
_SPOKEN = ("text", "image", "image_url", "audio", "input_audio", "video", "file", "document")
_UNSPOKEN = ("reasoning", "thinking", "redacted_thinking", "tool_use", "tool_call", "function_call")


def title_for(
    input: object, secrets: Secrets, *, leaving_out: Container[str] = (), length: int = _LENGTH
) -> str:
    if isinstance(input, Command):
        given = input.update or {"goto": input.goto}
        return title_for(given, secrets, leaving_out=leaving_out, length=length)
    fields = input if isinstance(input, Mapping) else fields_of(input)
    if fields is None:
        text = _words(input)
    elif fields.get("messages") and "messages" not in leaving_out:
        text = _last_message(fields["messages"])
    else:
        shown = (
            f"{key} {_words(value)[:_READ]}"
            for key, value in fields.items()
            if key not in leaving_out and not is_secret(key, value)
        )
        text = " · ".join(islice(shown, 10))
    return in_short(text, secrets, length) or "No input"


def in_short(text: str, secrets: Secrets, length: int) -> str:
    """The start of a text on one line, without secrets."""
    text = secrets.scrub(text[:_READ]).encode(errors="replace").decode()
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def text_of(content: object) -> str:
    """The words of a message's content. Of a block that is not text, only its type is told."""
    if not isinstance(content, list) or not all(map(_is_block, content)):
        return _words(content)
    blocks = ({"type": "text", "text": each} if isinstance(each, str) else each for each in content)
    return " ".join(
        str(block.get("text", "")) if block["type"] == "text" else f"[{block['type']}]"
        for block in blocks
        if block["type"] not in _UNSPOKEN
    )


def _is_block(item: object) -> bool:
    kind = item.get("type") if isinstance(item, dict) else None
    return isinstance(item, str) or (isinstance(kind, str) and kind in (*_SPOKEN, *_UNSPOKEN))


def fork_title(source: str, what: str) -> str:
    return f"{source.partition(_FORKED)[0][:_LENGTH]}{_FORKED}{what[:_LENGTH] or 'fork'}"


def edit_title(values: Mapping[str, object], unset: Sequence[str], secrets: Secrets) -> str:
    """An edit in a few words: each new value that is simple and no secret, or else just its key."""
    changes = []
    for key, value in values.items():
        is_simple = isinstance(value, str | int | float | Decimal | date | None)
        text = _words(value) if is_simple and not is_secret(key, value) else ""
        short = in_short(text, secrets, _VALUE_LENGTH)
        changes.append(f"{key} = {short}" if short else f"edited {key}")
    return ", ".join([*changes, *(f"unset {key}" for key in unset)]).replace(_FORKED, " ")


def _words(value: object) -> str:
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return str(value)
    return value if isinstance(value, str) else one_line(value, _READ)[0]


def _last_message(messages: object) -> str:
    last = to_plain(messages[-1] if isinstance(messages, list) else messages)
    if isinstance(last, dict):
        return text_of(last.get("content", ""))
    return _words(last[-1] if isinstance(last, list) and last else last)
