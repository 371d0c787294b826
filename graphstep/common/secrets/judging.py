"""Judging a value by its name and its shape together, and finding the secrets inside one."""

from __future__ import annotations

import functools
import re
import types
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from graphstep.common.secrets.names import Suspicion, suspicion_of
from graphstep.common.secrets.shapes import fits, looks_random, spans_in

_COLLECTIONS = (list, tuple, set, frozenset, deque)
_NOT_DATA = (type, types.ModuleType, types.FunctionType)
_DEPTH_LIMIT = 100
# A client keeps its key within a few objects. Further on lies the rest of the program.
_OBJECT_LIMIT = 4
_FILE = re.compile(r"(?:[~.]*/|[A-Za-z]:\\)[\w ./\\-]*\.[a-z]{2,5}")
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_FIELD = re.compile(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+)*")
_SCHEME = re.compile(r"(?i)(?:basic|bearer|key|token) +(\S+)")
_COOKIE = re.compile(r"=([^;\s]+)")
# A shorter variable, such as the `ollama` that a local server takes, is often an ordinary word.
_SHORTEST_WORDS = 12


def is_secret(name: object, value: object) -> bool:
    """Whether a value with this name is a secret as a whole, or a text with one in it."""
    if is_wrapped_secret(value):
        return True
    if (text := _as_text(value)) is not None:
        return any(_in_text(suspicion_of(name), text))
    return is_named_secret(name, value)


def is_named_secret(name: object, value: object) -> bool:
    """Whether its name makes all of a value a secret, and not just a part of its text."""
    suspicion = suspicion_of(name)
    if not suspicion or value is None or isinstance(value, bool):
        return False
    if isinstance(value, int | float):
        return suspicion is Suspicion.ALWAYS
    if (text := _as_text(value)) is not None:
        return _is_whole(suspicion, text)
    if suspicion is Suspicion.IF_RANDOM:
        return any(secrets_in(value, name))
    return not isinstance(value, (Mapping, *_COLLECTIONS)) or len(value) > 0


def holds_secret(value: object, name: object = None) -> bool:
    """Whether there is a secret anywhere in a value, also in the attributes of its objects."""
    return is_secret(name, value) or any(secrets_in(value, name))


def secrets_in(value: object, name: object = None, *, surely: bool = False) -> Iterator[str]:
    """The text of each secret in a value, and each part that an error might quote by itself.

    With `surely` a doubtful name does not count, for in a graph's data a `key` is mostly an id.
    """
    return _Search(surely=surely).within(value, suspicion_of(name))


def secrets_of_variables(variables: Mapping[str, str]) -> set[str]:
    """The secrets among environment variables."""
    return {text for variable in variables.items() for text in _secrets_of_variable(*variable)}


@functools.lru_cache(maxsize=2048)
def _secrets_of_variable(name: str, value: str) -> tuple[str, ...]:
    """A watched server asks this of each variable at each request."""
    found = secrets_in(value, None if name == "PWD" else name)
    return tuple(text for text in found if len(text) >= _SHORTEST_WORDS or looks_random(text))


def named_parts(value: object) -> Iterator[tuple[Any, object, Any]]:
    """The items of a mapping or a collection, each as its key, the name it goes by, and itself.

    A value is also named by what stands beside it: `("Cookie", …)`, `["--token", …]` and
    `{"name": "Cookie", "value": …}`.
    """
    if isinstance(value, Mapping):
        for key, item in list(value.items()):
            yield key, _name_in_mapping(value, key, item), item
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        yield from zip(range(len(value)), value._fields, value, strict=False)
    elif isinstance(value, _COLLECTIONS):
        before: object = None
        for position, item in enumerate(list(value)):
            yield position, before if _is_label(before, item, value) else None, item
            before = item


def _name_in_mapping(mapping: Mapping[Any, Any], key: object, item: object) -> object:
    if not isinstance(key, str):
        return key
    if key == "value":
        return mapping.get("name") or mapping.get("key")
    # A tool's parameter may be called `password`, and its schema is no secret.
    is_schema = type(item) is dict and (
        str(item.get("type")) in _JSON_TYPES or not item.keys().isdisjoint(("anyOf", "$ref"))
    )
    return None if is_schema or (key == "key" and "value" in mapping) else key


def _is_label(before: object, item: object, items: Collection[object]) -> bool:
    if isinstance(before, str) and before.startswith("--"):
        return not (isinstance(item, str) and item.startswith("--"))
    if len(items) != 2 or not isinstance(before, str | bytes) or len(before.split()) != 1:
        return False
    # `["password", "email"]` lists two fields.
    return isinstance(items, tuple) or not (isinstance(item, str) and _FIELD.fullmatch(item))


class _Search:
    def __init__(self, *, surely: bool) -> None:
        self._least = Suspicion.IF_TEXT if surely else Suspicion.IF_RANDOM
        self._seen: set[tuple[int, Suspicion]] = set()

    def within(
        self, value: Any, suspicion: Suspicion, objects: int = 0, depth: int = 0
    ) -> Iterator[str]:
        if value is None or isinstance(value, (int, float, *_NOT_DATA)):
            return
        if is_wrapped_secret(value):
            suspicion, value = Suspicion.ALWAYS, value.get_secret_value()
        if (text := _as_text(value)) is not None:
            yield from _in_text(suspicion if suspicion >= self._least else Suspicion.NONE, text)
            return
        if (id(value), suspicion) in self._seen or depth > _DEPTH_LIMIT:
            return
        self._seen.add((id(value), suspicion))
        if not isinstance(value, (Mapping, *_COLLECTIONS)):
            if objects == _OBJECT_LIMIT:
                return
            value, objects = _attributes(value), objects + 1
            suspicion = Suspicion.NONE if suspicion is Suspicion.IF_RANDOM else suspicion
        # Beside its password, `credentials` has a user's name, which is no secret by itself.
        inherited = min(suspicion, Suspicion.IF_RANDOM) if isinstance(value, Mapping) else suspicion
        for key, name, part in named_parts(value):
            if isinstance(key, str):
                yield from _in_text(Suspicion.NONE, key)
            yield from self.within(part, max(inherited, suspicion_of(name)), objects, depth + 1)


def _in_text(suspicion: Suspicion, text: str) -> Iterator[str]:
    if _is_whole(suspicion, text):
        yield text.strip()
        if scheme := _SCHEME.fullmatch(text.strip()):
            yield scheme[1]
        yield from filter(looks_random, _COOKIE.findall(text))
    yield from (text[start:end] for start, end in spans_in(text))


def _is_whole(suspicion: Suspicion, text: str) -> bool:
    return fits(suspicion, text) and not _FILE.fullmatch(text)


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="surrogateescape")
    if type(value).__name__.endswith(("Url", "Dsn")):  # Pydantic's keep their text out of reach.
        return str(value)
    return value if isinstance(value, str) else None


def is_wrapped_secret(value: object) -> bool:
    """Whether it is a `SecretStr` or one of its kin."""
    return hasattr(type(value), "get_secret_value")


def _attributes(value: object) -> dict[str, object]:
    """What an object holds, read so that none of its properties runs."""
    found: dict[str, object] = {}
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items():
            if name == "__dict__" or isinstance(slot, types.MemberDescriptorType):
                try:
                    held = object.__getattribute__(value, name)
                except AttributeError:
                    continue
                found |= held if name == "__dict__" else {name: held}
    return found
