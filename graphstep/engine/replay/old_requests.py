"""The digest of a model's request in format 1, by which forks still find the replies stored then.

It covers less of a request, and judges secrets by the rule of its time. It can never change.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from graphstep.common.secrets import HIDDEN, is_wrapped_secret, words_of
from graphstep.compat.model_settings import ModelSettings
from graphstep.engine.replay.requests import shown_json
from graphstep.engine.resources import digest
from graphstep.engine.settings import Settings
from graphstep.engine.values.plain import fields_of

_SENT = ("type", "role", "content", "name", "tool_calls", "tool_call_id", "status")
_SCHEMAS = ("tools", "functions", "response_format")
_SECRET = re.compile(
    r"\b(apikey|authorization|bearer|cookie|credentials?|dsn|jwt|passphrase|passwd|password"
    r"|secrets?)\b|\b(auth|keys?|pat|pwd|token)$"
)
_SHORTEST = 6
_URL = re.compile(r"://[^/\s:@]*:[^/\s@]+@")


def digest_in_format_1(
    messages: Sequence[BaseMessage], settings: ModelSettings, hidden: Settings | None
) -> str:
    """The digest that format 1 has for this request, once the secrets of `hidden` are out."""
    sent = [
        {name: fields[name] for name in _SENT if fields.get(name) or name == "content"}
        for fields in map(vars, messages)
    ]
    texts = list(map(shown_json, [_settings(settings), *sent]))
    if hidden:
        found = {*_secrets("", [hidden.config, hidden.context]), *hidden.secrets}
        secrets = (text for text in found if len(text) >= _SHORTEST)
        for secret in sorted(secrets, key=len, reverse=True):
            texts = [text.replace(secret, HIDDEN) for text in texts]
    return digest(settings.name + "".join(map(digest, texts)))


def _is_secret(name: object, value: object) -> bool:
    if value is None or isinstance(value, bool) or (isinstance(value, str) and not value):
        return False
    in_url = isinstance(value, str) and _URL.search(value)
    by_name = _SECRET.search(" ".join(words_of(str(name))))
    return bool(is_wrapped_secret(value) or by_name or in_url)


def _settings(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {
        name: value if name in _SCHEMAS else _settings(value)
        for name, value in settings.items()
        if not _is_secret(name, value)
    }


def _secrets(name: object, value: Any, inside: bool = False, depth: int = 0) -> Iterator[str]:
    inside = inside or _is_secret(name, value)
    if isinstance(value, str):
        yield from [value] if inside else []
    elif depth < 10:
        parts = dict(enumerate(value)) if type(value) in (list, tuple) else fields_of(value)
        for key, item in (value if isinstance(value, Mapping) else parts or {}).items():
            yield from _secrets(key, item, inside, depth + 1)
