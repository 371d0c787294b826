"""A title for a new run, from its input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import PurePath
from uuid import UUID

from langgraph.types import Command

from graphstep.common.secrets import Secrets, is_secret
from graphstep.engine.values.plain import fields_of, to_plain
from graphstep.engine.values.spelling import one_line

_LENGTH = 80
# Far more is read than shown, since half a secret would not be found.
_READ = 5_000
_FORKED = " ↳ "


def title_for(input: object, secrets: Secrets) -> str:
    if isinstance(input, Command):
        return title_for(input.update or {"goto": input.goto}, secrets)
    fields = input if isinstance(input, Mapping) else fields_of(input)
    if fields is None:
        text = _words(input)
    elif fields.get("messages"):
        text = _last_message(fields["messages"])
    else:
        shown = [(key, value) for key, value in fields.items() if not is_secret(key, value)]
        text = " · ".join(f"{key} {_words(value)}" for key, value in shown[:10])
    text = secrets.scrub(text[:_READ]).encode(errors="replace").decode()
    text = " ".join(text.split()) or "No input"
    return text if len(text) <= _LENGTH else text[: _LENGTH - 1] + "…"


def fork_title(source: str, what: str, edited: Sequence[str] = ()) -> str:
    what = what or (f"edited {', '.join(edited)}" if edited else "fork")
    return f"{source.partition(_FORKED)[0][:_LENGTH]}{_FORKED}{what[:_LENGTH]}"


def _words(value: object) -> str:
    if isinstance(value, date | time | Decimal | UUID | PurePath):
        return str(value)
    return value if isinstance(value, str) else one_line(value, _READ)[0]


def _last_message(messages: object) -> str:
    last = to_plain(messages[-1] if isinstance(messages, list) else messages)
    if isinstance(last, dict):
        return _words(last.get("content", ""))
    return _words(last[-1] if isinstance(last, list) and last else last)
