"""A model's request: the digest by which it is matched, and its texts as they are stored.

The digest is taken first, and of all that is sent. Only the texts are scrubbed.
"""

from __future__ import annotations

import enum
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from langchain_core.messages import BaseMessage

from graphstep.common.secrets import Secrets, is_wrapped_secret
from graphstep.compat.annotations import written_annotations
from graphstep.compat.model_settings import ModelSettings
from graphstep.engine.resources import digest
from graphstep.engine.values.message_cache import NOT_SENT, MessageCache
from graphstep.engine.values.plain import NESTING_LIMIT, essence, fields_of, to_plain

# A password that is an ordinary word must not change what kind of message it is.
_KINDS = ("type", "role", "status")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class Text:
    """The settings of a request, or one of its messages."""

    def __init__(self, sent: Any, shown: Mapping[str, Any], secrets: Secrets) -> None:
        self.digest = digest(json.dumps(sent))
        self._shown = shown
        self._secrets = secrets

    def data(self) -> Any:
        return json.loads(self.json)

    @cached_property
    def json(self) -> str:
        """Made when it is first wanted: most texts of a request were stored with an earlier one."""
        shown = json.loads(shown_json(self._shown))
        kinds = {name: shown[name] for name in _KINDS if name in shown}
        return json.dumps(self._secrets.scrub_data(shown) | kinds)


class Requests:
    """Describes the requests of a run, and learns the secrets that their settings hold."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._settings: set[str] = set()
        self._messages = MessageCache(partial(_text_of, secrets))

    def describe(
        self, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> tuple[str, list[Text]]:
        """The request's digest, and its texts: the settings first, then each message."""
        shown = {name: item for name, item in settings.items() if name not in settings.credentials}
        sent = exact(settings.sent)
        first = Text(sent, shown, self._secrets)
        self._secrets.learn(settings.credentials)
        if first.digest not in self._settings:
            self._settings.add(first.digest)
            self._secrets.learn(sent)
        texts = [first, *self._messages.of(messages)]
        return digest("".join([text.digest for text in texts])), texts


def _text_of(secrets: Secrets, message: BaseMessage) -> Text:
    sent = {
        name: value
        for name, value in vars(message).items()
        if name not in NOT_SENT and (value or name == "content")
    }
    return Text(exact(sent), to_plain(sent), secrets)


def gist_of_request(settings: Any, messages: Sequence[Any]) -> dict[str, Any]:
    """Pick what a test checks of a request, from its texts as data: messages and tools' names."""
    offered = settings.get("tools") or ()
    tools = [tool.get("function", tool).get("name") for tool in offered if isinstance(tool, dict)]
    said = [essence({"id": None, **message}) for message in messages]
    return {"messages": said, "tools": tools} if tools else {"messages": said}


def exact(value: Any, depth: int = 0) -> Any:
    """JSON data that differs wherever the value does, which data made for showing need not."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth > NESTING_LIMIT:
        return None
    if isinstance(value, Mapping):
        return {str(key): exact(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [exact(item, depth + 1) for item in value]
    return exact(_contents(value), depth + 10)


def _contents(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):
        return hashlib.blake2b(value).hexdigest()
    if is_wrapped_secret(value):
        return {"secret": value.get_secret_value()}
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return value.model_json_schema()
    if isinstance(value, enum.Enum | set | frozenset) or type(value).__module__ == "numpy":
        return to_plain(value)
    if (fields := fields_of(value)) is not None:
        return fields
    if callable(value):  # A function or a class that serves as a tool.
        hints = written_annotations(value)
        return [getattr(value, "__name__", None), value.__doc__, _ADDRESS.sub("", repr(hints))]
    if repr(value) == object.__repr__(value):
        return getattr(value, "__dict__", type(value).__name__)
    return _ADDRESS.sub("", repr(value))


def shown_json(value: object) -> str:
    try:
        return json.dumps(value, default=_schema_or_plain)
    except (TypeError, ValueError):
        return json.dumps(to_plain(value))


def _schema_or_plain(value: object) -> Any:
    """A class given as a response format is sent as its schema."""
    schema = getattr(value, "model_json_schema", None) if isinstance(value, type) else None
    return schema() if schema else to_plain(value)
