"""A run's config and context, stored without their secrets."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from pydantic import BaseModel, SecretBytes, SecretStr

from graphstep.common.names import find, name_of
from graphstep.common.secrets import (
    Secrets,
    holds_secret,
    is_secret,
    named_parts,
    secrets_of_variables,
)
from graphstep.engine.values.plain import NESTING_LIMIT, fields_of
from graphstep.errors import InputError, SecretsNeededError
from graphstep.storage.codec import Codec
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.runs import Runs

_WITHHELD = "__withheld__"
_INSTANCE = "__instance__"
_NOT_STORED = ("callbacks", "run_id")
_POSITIONS = ("checkpoint_id", "checkpoint_ns", "checkpoint_map")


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
    secrets: Secrets = field(default_factory=Secrets)
    """All that the run is known to use: those above, the environment's, and those it has met."""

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
            "config": self._redact("config", config, codec),
            "context": self._redact("context", self.context, codec),
        }

    def known(self) -> tuple[dict[str, Any], Any]:
        """The config and context as plain data, without secrets and live objects."""
        stored = self.stored(Codec())
        return _known(stored["config"]), _known(stored["context"])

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

    def share_secrets(self, secrets: Secrets) -> None:
        """Know the same secrets as the storage of the run, now and from now on."""
        secrets.add(self.secrets)
        self.secrets = secrets

    def scrub(self, text: str) -> str:
        """The text without this run's secrets: an error may well quote one."""
        return self.secrets.scrub(text)

    def _note_secrets(self) -> None:
        given = [self.config, self.context]
        self.secrets.learn(_known(given) if self.needed else given)
        self.secrets.add(secrets_of_variables(os.environ))

    def _redact(self, path: str, value: Any, codec: Codec, depth: int = 0) -> Any:
        """The value with a marker in the place of each secret and each live object."""
        if value is None or _is_marker(value):
            return value
        if type(value) is str:
            is_known = self.secrets.occur_in(value.encode(errors="surrogatepass"))
            return _marker(path, value) if is_known or holds_secret(value) else value
        parts = _parts(value) if depth < NESTING_LIMIT else None
        if parts is None:
            is_safe = codec.can_store(value) and not holds_secret(value)
            # The run's own codec would leave a gap for a secret, where it is to be asked for.
            is_safe = is_safe and not self.secrets.occur_in(Codec().dumps_typed(value).data)
            return value if is_safe else _marker(path, value)
        is_instance = not isinstance(value, Mapping | list | tuple)
        is_live = is_instance and path != "context" and not codec.can_store(value)
        if is_live or any(is_secret(None, key) for key, _, _ in parts):
            return _marker(path, value)
        redacted = {
            key: _marker(f"{path}.{key}", item)
            if is_secret(name, item) and not _is_marker(item)
            else self._redact(f"{path}.{key}", item, codec, depth + 1)
            for key, name, item in parts
        }
        if is_instance:
            return {_INSTANCE: name_of(type(value)), "fields": redacted}
        return redacted if isinstance(value, Mapping) else list(redacted.values())


def stored_settings(database: Database, run_id: str) -> Settings:
    """What a run was last invoked with. A fork has those of its ancestors."""
    journal = Journal(database)
    for member, upto in reversed(Runs(database).lineage(run_id)):
        for event in journal.events(member, upto, kind="settings")[-1:]:
            return settings_in(journal, event)
    raise database.damaged(f"run {run_id} has no settings")


def settings_in(journal: Journal, event: Event) -> Settings:
    return Settings(**Codec().loads_typed(journal.value(event)))


def _parts(value: object) -> list[tuple[Any, object, Any]] | None:
    is_plain = isinstance(value, Mapping) or type(value) in (list, tuple)
    items = value if is_plain else fields_of(value)
    return None if items is None else list(named_parts(items))


def _marker(path: str, value: object) -> dict[str, str]:
    return {_WITHHELD: path, "as": type(value).__name__}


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
        case "int" | "float" | "dict" | "list" | "tuple":
            try:
                value = json.loads(text)
            except ValueError:
                raise InputError(f"`{name}` was a {type_name}: write it as JSON.") from None
            return tuple(value) if type_name == "tuple" and type(value) is list else value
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
