"""A run's config and context, stored without their secrets."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from pydantic import BaseModel, SecretBytes, SecretStr

from graphstep.errors import InputError, SecretsNeededError
from graphstep.names import find, name_of
from graphstep.plain import NESTING_LIMIT, fields_of
from graphstep.secrets import is_secret_name
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.runs import Runs

_WITHHELD = "__withheld__"
_INSTANCE = "__instance__"
_PASSWORD_IN_URL = re.compile(r"://[^/\s:@]*:[^/\s@]+@")
_SHORTEST_SCRUBBED = 6
_NOT_STORED = ("callbacks", "run_id")
_POSITIONS = ("checkpoint_id", "checkpoint_ns", "checkpoint_map")


def is_secret(name: object, value: object) -> bool:
    if isinstance(value, SecretStr | SecretBytes):
        return True
    if value is None or isinstance(value, bool) or (isinstance(value, str) and not value):
        return False
    return is_secret_name(name) or (isinstance(value, str) and bool(_PASSWORD_IN_URL.search(value)))


def check_config(config: object) -> dict[str, Any]:
    if config is None:
        return {}
    if not isinstance(config, Mapping):
        raise InputError('A config must be an object, such as {"recursion_limit": 25}.')
    for name in ("recursion_limit", "max_concurrency"):
        limit = config.get(name)
        if limit is not None and (type(limit) is not int or limit < 1):
            raise InputError(f"`{name}` must be a whole number of at least 1, not {limit!r}.")
    for name in ("configurable", "metadata"):
        if not isinstance(config.get(name) or {}, Mapping):
            raise InputError(f"`{name}` in the config must be an object.")
    for name in _POSITIONS:
        if config.get(name) or (config.get("configurable") or {}).get(name):
            raise InputError(f"A new run cannot begin at a `{name}`. Fork a run instead.")
    return dict(config)


@dataclass
class Settings:
    """Until all that was withheld is supplied, `config` and `context` hold markers for it."""

    config: Any
    context: Any
    _secrets: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._note_secrets()

    @property
    def needed(self) -> tuple[str, ...]:
        markers = _marked([self.config, self.context], _WITHHELD)
        return tuple(marker[_WITHHELD] for marker in markers)

    @property
    def has_instances(self) -> bool:
        """Whether going on would make objects of the classes that it names."""
        return any(_marked([self.config, self.context], _INSTANCE))

    def stored(self, codec: Codec) -> dict[str, Any]:
        config = {key: value for key, value in self.config.items() if key not in _NOT_STORED}
        return {
            "config": _redact("config", config, codec),
            "context": _redact("context", self.context, codec, top=True),
        }

    def known(self) -> tuple[dict[str, Any], Any]:
        """The config and context as plain data, without what is withheld."""
        return _known(self.config), _known(self.context)

    def supply(self, secrets: Mapping[str, str]) -> None:
        if unknown := sorted(secrets.keys() - set(self.needed)):
            raise InputError(f"This run does not need `{unknown[0]}`.")
        self.config, self.context = _fill([self.config, self.context], secrets)
        self._note_secrets()

    def replace(self, config: Any, context: Any) -> None:
        self.config = self.config if config is None else check_config(config)
        self.context = self.context if context is None else context
        self._note_secrets()

    def ready(self, context_schema: type | None) -> tuple[dict[str, Any], Any]:
        """The config and context to invoke the graph with."""
        if needed := self.needed:
            raise SecretsNeededError(
                f"This run needs {', '.join(needed)} again: secrets and live objects are never"
                " stored. Supply them, or open the run with its `context` and `config`."
            )
        return _instances(self.config, None), _instances(self.context, context_schema)

    def hide(self, texts: Iterable[str]) -> None:
        """Have `scrub` take these out too."""
        self._secrets = self._secrets | {text for text in texts if len(text) >= _SHORTEST_SCRUBBED}

    def scrub(self, text: str) -> str:
        """The text without this run's secrets: an error may well quote one."""
        for secret in self._secrets:
            text = text.replace(secret, "<secret>")
        return text

    def scrub_data(self, data: Any) -> Any:
        if not self._secrets:
            return data
        if isinstance(data, dict):
            return {key: self.scrub_data(item) for key, item in data.items()}
        if isinstance(data, list | tuple):
            return [self.scrub_data(item) for item in data]
        return self.scrub(data) if isinstance(data, str) else data

    def _note_secrets(self) -> None:
        self.hide(_secret_texts("", [self.config, self.context], False, 0))


def stored_settings(database: Database, run_id: str) -> Settings:
    """What a run was started with; a fork has its first ancestor's."""
    journal = Journal(database)
    first_run, _ = Runs(database).lineage(run_id)[0]
    for event in journal.events(first_run, upto=1, kind="settings"):
        return Settings(**Codec().loads_typed(journal.value(event)))
    raise database.damaged(f"run {run_id} has no settings")


def _parts(value: object) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    return dict(enumerate(value)) if type(value) in (list, tuple) else fields_of(value)  # type: ignore[arg-type]


def _secret_texts(name: object, value: object, inside: bool, depth: int) -> Iterator[str]:
    inside = inside or is_secret(name, value)
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str):
        if inside:
            yield value
    elif depth < 10 and not _is_marker(value):
        for key, item in (_parts(value) or {}).items():
            yield from _secret_texts(key, item, inside, depth + 1)


def _redact(path: str, value: Any, codec: Codec, *, top: bool = False, depth: int = 0) -> Any:
    parts = _parts(value) if depth < NESTING_LIMIT else None
    if parts is None:
        return value if codec.can_store(value) else {_WITHHELD: path, "as": "object"}
    is_instance = not isinstance(value, Mapping | list | tuple)
    if is_instance and not top and not codec.can_store(value):
        return {_WITHHELD: path, "as": "object"}
    redacted = {
        key: {_WITHHELD: f"{path}.{key}", "as": type(item).__name__}
        if is_secret(key, item) and not _is_marker(item)
        else _redact(f"{path}.{key}", item, codec, depth=depth + 1)
        for key, item in parts.items()
    }
    if is_instance:
        return {_INSTANCE: name_of(type(value)), "fields": redacted}
    return redacted if isinstance(value, Mapping) else list(redacted.values())


def _is_marker(value: object) -> bool:
    return type(value) is dict and _WITHHELD in value


def _marked(value: Any, mark: str, depth: int = 0) -> Iterator[dict[str, str]]:
    if type(value) is dict and mark in value:
        yield value
    elif type(value) in (dict, list) and depth < 3 * NESTING_LIMIT:
        for item in value.values() if type(value) is dict else value:
            yield from _marked(item, mark, depth + 1)


def _known(value: Any) -> Any:
    if type(value) is dict:
        fields = value["fields"] if _INSTANCE in value else value
        return {key: _known(item) for key, item in fields.items() if not _is_marker(item)}
    return (
        [_known(item) for item in value if not _is_marker(item)] if type(value) is list else value
    )


def _fill(value: Any, secrets: Mapping[str, str]) -> Any:
    if _is_marker(value):
        name = value[_WITHHELD]
        return _typed(name, value["as"], secrets[name]) if name in secrets else value
    if type(value) is dict:
        return {key: _fill(item, secrets) for key, item in value.items()}
    return [_fill(item, secrets) for item in value] if type(value) is list else value


def _typed(name: str, type_name: str, text: str) -> object:
    match type_name:
        case "str":
            return text
        case "SecretStr":
            return SecretStr(text)
        case "SecretBytes":
            return SecretBytes(text.encode())
        case "bytes":
            return text.encode()
        case "int" | "float" | "dict" | "list":
            try:
                return json.loads(text)
            except ValueError:
                raise InputError(f"`{name}` was a {type_name}: write it as JSON.") from None
    raise InputError(
        f"`{name}` was a live object, and cannot be typed in. Start a new run, or pass it to"
        " `Debugger.open`."
    )


def _instances(value: Any, fallback: type | None) -> Any:
    """Make the dataclasses and models again that `_redact` took apart. Live values pass."""
    if not any(_marked(value, _INSTANCE)):
        return value
    if type(value) is list:
        return [_instances(item, None) for item in value]
    if _INSTANCE not in value:
        return {key: _instances(item, None) for key, item in value.items()}
    fields = _instances(value["fields"], None)
    kind = find(value[_INSTANCE]) or fallback
    if not (isinstance(kind, type) and (issubclass(kind, BaseModel) or is_dataclass(kind))):
        return fields
    # Their validators have run once already.
    if issubclass(kind, BaseModel):
        return kind.model_construct(**fields)
    instance: object = object.__new__(kind)
    for name, item in fields.items():
        object.__setattr__(instance, name, item)
    return instance
