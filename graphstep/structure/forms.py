"""Form fields from type hints. LangGraph's JSON schemas raise on many real graphs."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import ipaddress
import pathlib
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from langchain_core.messages import BaseMessage
from langgraph.graph import add_messages
from pydantic import BaseModel, SecretStr, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python
from typing_extensions import ReadOnly, is_typeddict

from graphstep.common.secrets import is_secret_name
from graphstep.errors import InputError
from graphstep.structure.code import type_hints
from graphstep.views import Field, Json

_Kind = Literal["text", "integer", "number", "boolean", "choice", "messages", "json"]
_SIMPLE: dict[object, _Kind] = {
    str: "text",
    SecretStr: "text",
    int: "integer",
    float: "number",
    bool: "boolean",
}
_WRITTEN_AS_TEXT: dict[type, str] = {
    datetime.date: "2025-01-02",
    datetime.datetime: "2025-01-02T09:30:00",
    datetime.time: "09:30",
    datetime.timedelta: "PT1H30M",
    decimal.Decimal: "12.50",
    uuid.UUID: "123e4567-e89b-12d3-a456-426614174000",
    pathlib.Path: "data/report.pdf",
    ipaddress.IPv4Address: "192.0.2.1",
    ipaddress.IPv6Address: "2001:db8::1",
}
"""The types that JSON has only as text, each with an example."""
_CHECKED_TEXT = re.compile("(Url|Dsn|Str|Date|Datetime)$")


def has_keys(schema: Any) -> bool:
    """Whether a type is an object with named keys, and not a single value."""
    schema = get_origin(schema) or schema
    return is_typeddict(schema) or dataclasses.is_dataclass(schema) or _is_model(schema)


def schema_fields(schema: Any) -> tuple[Field, ...]:
    """The fields of a TypedDict, dataclass or pydantic model, `required` where it insists."""
    schema = get_origin(schema) or schema
    if _is_model(schema):
        return tuple(
            field(
                name, info.rebuild_annotation(), info.is_required(), info.default, info.description
            )
            for name, info in schema.model_fields.items()
            if not _is_private(name, info.metadata)
        )
    hints = type_hints(schema)
    if dataclasses.is_dataclass(schema):
        return tuple(
            field(
                each.name,
                hints[each.name],
                each.default is dataclasses.MISSING and each.default_factory is dataclasses.MISSING,
                each.default,
                each.metadata.get("description"),
            )
            for each in dataclasses.fields(schema)
            if each.init and not _is_private(each.name, _peel(hints[each.name])[1])
        )
    return tuple(
        field(name, hint) for name, hint in hints.items() if not _is_private(name, _peel(hint)[1])
    )


def field(
    name: str, hint: Any, required: bool = False, default: object = None, description: object = None
) -> Field:
    """The form field for one key."""
    bare, extras = _peel(hint)
    options = [option for option in _options(bare) if option is not NoneType]
    choices = _choices(options)
    kind = "choice" if choices else _kind(name, options, extras)
    secret = SecretStr in options or (kind in ("text", "json") and is_secret_name(name))
    notes = [description, *(e.description if isinstance(e, FieldInfo) else e for e in extras)]
    notes += [f"Such as {text}" for kind, text in _WRITTEN_AS_TEXT.items() if kind in options]
    return Field(
        name,
        kind,
        type_name=_type_name(bare),
        # A chat cannot begin without a message, though nothing checks a TypedDict.
        required=required or (kind == "messages" and Required in extras),
        default=None if secret else _as_json(default),
        choices=choices,
        description=next((note for note in notes if isinstance(note, str)), ""),
        secret=secret,
    )


def read_texts(schema: Any, given: Json) -> Any:
    """An input or a context, with objects for the texts that stand for dates and their like.

    JSON has no other way to give one, and only a pydantic schema would make it by itself.
    """
    schema = get_origin(schema) or schema
    if not isinstance(given, dict) or not has_keys(schema) or _is_model(schema):
        return given
    hints = type_hints(schema)
    return {
        name: _read_text(name, hints.get(name), value) if isinstance(value, str) else value
        for name, value in given.items()
    }


def _read_text(name: str, hint: Any, text: str) -> object:
    kinds = [option for option in _options(hint) if option is not NoneType]
    if not kinds or not all(isinstance(kind, type) and kind in _WRITTEN_AS_TEXT for kind in kinds):
        return text
    for kind in kinds:
        with suppress(ValidationError):
            return TypeAdapter(kind).validate_strings(text.strip(), strict=len(kinds) > 1)
    raise InputError(
        f"`{name}` is declared as {_type_name(hint)}. Write it like {_WRITTEN_AS_TEXT[kinds[0]]}."
    )


def _is_model(schema: Any) -> bool:
    return isinstance(schema, type) and issubclass(schema, BaseModel)


def _is_private(name: str, extras: Sequence[object]) -> bool:
    # LangChain marks a key that a caller cannot set with `OmitFromSchema(input=True)`.
    return name.startswith("_") or any(
        type(extra).__name__ == "OmitFromSchema" and getattr(extra, "input", False)
        for extra in extras
    )


def _peel(hint: Any) -> tuple[Any, list[Any]]:
    """A type without its qualifiers, and those: reducers, descriptions, `Required`."""
    extras: list[Any] = []
    while True:
        origin = get_origin(hint)
        if origin in (Annotated, Required, NotRequired, ReadOnly):
            hint, *more = get_args(hint)
            extras += [origin, *more]
        elif hasattr(hint, "__supertype__"):  # a NewType
            hint = hint.__supertype__
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return hint, extras


def _options(hint: Any) -> Iterator[Any]:
    hint = _peel(hint)[0]
    if get_origin(hint) in (Union, UnionType):
        yield from (option for each in get_args(hint) for option in _options(each))
    else:
        yield hint


def _choices(options: list[Any]) -> tuple[Json, ...]:
    values: list[object] = []
    for option in options:
        if get_origin(option) is Literal:
            values.extend(get_args(option))
        elif isinstance(option, type) and issubclass(option, Enum):
            values.extend(option)
        else:
            return ()
    return tuple(choice for choice in map(_as_json, values) if choice is not None)


def _kind(name: str, options: list[Any], extras: list[Any]) -> _Kind:
    if any(extra is add_messages for extra in extras) or _holds_messages(name, options):
        return "messages"
    kinds = set(map(_simple_kind, options))
    if kinds == {"integer", "number"}:
        return "number"
    return kinds.pop() if len(kinds) == 1 else "json"


def _simple_kind(option: Any) -> _Kind:
    if not isinstance(option, type):
        return "json"
    # Such as pydantic's `HttpUrl`, `EmailStr` and `AwareDatetime`.
    is_checked_text = option.__module__.startswith("pydantic") and _CHECKED_TEXT.search(
        option.__name__
    )
    return "text" if option in _WRITTEN_AS_TEXT or is_checked_text else _SIMPLE.get(option, "json")


def _holds_messages(name: str, options: list[Any]) -> bool:
    lists = [each for each in options if (get_origin(each) or each) in (list, Sequence)]
    items = [item for each in lists for argument in get_args(each) for item in _options(argument)]
    if lists and not items:
        return name == "messages"
    return any(isinstance(item, type) and issubclass(item, BaseMessage) for item in items)


def _type_name(hint: Any) -> str:
    hint = _peel(hint)[0]
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        names = [
            "message"
            if isinstance(each, type) and issubclass(each, BaseMessage)
            else _type_name(each)
            for each in _options(hint)
        ]
        return " | ".join(dict.fromkeys(names))
    if origin is Literal:
        return " | ".join(repr(_as_json(argument)) for argument in arguments)
    if origin and arguments:
        return f"{_type_name(origin)}[{', '.join(map(_type_name, arguments))}]"
    if hint is NoneType:
        return "None"
    written = getattr(hint, "__name__", None) or getattr(hint, "__forward_arg__", hint)
    return "..." if hint is ... else str(written)


def _as_json(value: object) -> Json:
    """A default or a choice as JSON, or None if it has no such form."""
    if isinstance(value, Enum):
        return _as_json(value.value)
    if isinstance(value, tuple(_WRITTEN_AS_TEXT)):
        return to_jsonable_python(value)
    if isinstance(value, tuple | list):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float) else None
