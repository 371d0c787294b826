"""From what a user typed to the value that the state gets.

What is typed is JSON, and the state holds more than that. The old value and the key's
declared type say what each part stands for.
"""

from __future__ import annotations

import copy
import dataclasses
import json
import typing
from collections import deque
from datetime import datetime
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from graphstep.compat.validation import built_adapter, from_field_names
from graphstep.engine.failures import message_of
from graphstep.engine.forks.messages import typed_message, typed_messages
from graphstep.engine.values import arrays
from graphstep.engine.values.equality import same
from graphstep.engine.values.plain import attributes_of, fields_of, to_plain
from graphstep.errors import InputError

UNSET: Any = object()
_SCALARS = (str, int, float, bool, type(None))
_COLLECTIONS = (list, tuple, set, frozenset, deque)
# `AnyMessage` raises a `TypeError` for a dict that has a role and no type.
_MISFITS = (ValidationError, NotImplementedError, TypeError)
_WRAPPERS = (typing.Annotated, typing.Required, typing.NotRequired)


def typed(key: str, old: Any, new: Any, hint: Any, reducer: str) -> Any:
    """The value for a key. Raises `InputError`, naming the place, if it does not fit."""
    holds_messages = isinstance(old, list) and old and all(isinstance(m, BaseMessage) for m in old)
    if reducer == "add_messages" or holds_messages:
        return typed_messages(key, old, new)
    is_json = same(old, to_plain(old))
    return _as_declared(key, old, new if is_json else _like(key, old, new), hint)


def _like(place: str, old: Any, new: Any) -> Any:
    """`new`, with the types that `old` has in the same places. Untouched parts are `old`'s."""
    if old is UNSET or type(old) in _SCALARS or type(new) not in (*_SCALARS, list, dict):
        return new
    if _text(old) == _text(new):
        return old
    if arrays.is_bulk(old) and isinstance(new, dict | list):
        try:
            return arrays.from_lists(old, new)
        except ValueError as error:
            raise InputError(
                f"`{place}` is a {type(old).__name__}, and must keep that form ({error})."
            ) from None
    if isinstance(new, dict):
        if isinstance(old, BaseMessage):
            return typed_message(place, new, lambda _: old)
        if (fields := fields_of(old)) is not None:
            return _instance(place, type(old), _like_items(place, fields, new))
        if (attributes := attributes_of(old)) is not None:
            return _like_object(old, attributes, _like_items(place, attributes, new))
        if not isinstance(old, dict):
            return new
        emptied = copy.copy(old)  # A `defaultdict` keeps its factory, and a `Counter` its class.
        emptied.clear()
        for name, item in _like_items(place, old, new).items():
            emptied[name] = item
        return emptied
    if isinstance(new, list):
        return _like_collection(place, old, new) if type(old) in _COLLECTIONS else new
    try:  # A date, a decimal, an enum, a path.
        if type(old) in (*_COLLECTIONS, dict):
            return new
        value = TypeAdapter(type(old)).validate_python(new)
    except (ValidationError, PydanticUserError):
        return new
    if isinstance(old, datetime) and old.tzinfo and value.tzinfo:
        return value.astimezone(old.tzinfo)  # The text has only an offset, and no zone.
    return value


def _like_object(old: Any, shown: dict[str, Any], attributes: dict[str, Any]) -> Any:
    """What was not shown as it is, such as a secret, stays unless it was typed anew."""
    changed = copy.copy(old)
    for name in shown.keys() - attributes.keys():
        del vars(changed)[name]
    vars(changed).update({k: v for k, v in attributes.items() if not same(v, shown.get(k, UNSET))})
    return changed


def _like_items(place: str, old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    """JSON has turned every key into a string, so a key that was a number becomes one again."""
    keys = dict(zip(to_plain(dict.fromkeys(old)), old, strict=False))
    return {
        keys.get(name, name): _like(f"{place}.{name}", old.get(keys.get(name, name), UNSET), item)
        for name, item in new.items()
    }


def _like_collection(place: str, old: Any, new: list[Any]) -> Any:
    earlier = list(old)
    untouched = {_text(item): item for item in earlier}
    items = []
    for index, item in enumerate(new):
        model = earlier[min(index, len(earlier) - 1)] if earlier else UNSET
        items.append(_like(f"{place}[{index}]", untouched.get(_text(item), model), item))
    try:
        return deque(items, old.maxlen) if type(old) is deque else type(old)(items)
    except TypeError:
        raise InputError(f"`{place}` is a set, which cannot hold a list or an object.") from None


def _instance(place: str, kind: Any, fields: dict[str, Any]) -> Any:
    is_model = issubclass(kind, BaseModel)
    known = kind.model_fields if is_model else {each.name for each in dataclasses.fields(kind)}
    unknown = [name for name in fields if name not in known]
    if unknown and not (is_model and kind.model_config.get("extra") == "allow"):
        raise InputError(
            f"`{place}` is a {kind.__name__}, which has no `{unknown[0]}`."
            f" It has: {', '.join(known)}."
        )
    try:
        if is_model:
            return from_field_names(kind, fields)
        try:
            return TypeAdapter(kind).validate_python(fields)
        except PydanticUserError:
            return kind(**fields)
    except (ValidationError, TypeError) as error:
        raise InputError(
            f"`{place}` is not a valid {kind.__name__}: {message_of(error)}."
        ) from None


def _as_declared(key: str, old: Any, value: Any, hint: Any) -> Any:
    while typing.get_origin(hint) in _WRAPPERS:
        hint = typing.get_args(hint)[0]
    if (adapter := _adapter(hint)) is None:
        return value
    try:
        if not _fits(adapter, value):
            # Strict JSON takes a string for a date and a list for a set, but not "1" for 1.
            adapter.validate_json(_text(value), strict=True)
        return _with_objects(value, adapter.validate_python(value))
    except _MISFITS as error:
        # LangGraph does not enforce most hints, so the graph's own values may not fit either.
        if type(value) is type(old) and not _fits(adapter, old):
            return value
        name = hint.__name__ if isinstance(hint, type) else str(hint).replace("typing.", "")
        raise InputError(f"`{key}` is declared as {name}. {message_of(error)}.") from None


def _with_objects(value: Any, validated: Any) -> Any:
    """Take only the objects that validation built: it also drops keys, and makes 1 a float."""
    if type(value) is type(validated) is dict and validated.keys() <= value.keys():
        return {key: _with_objects(item, validated.get(key, item)) for key, item in value.items()}
    if type(value) is type(validated) is list and len(value) == len(validated):
        return list(map(_with_objects, value, validated))
    return value if type(validated) in _SCALARS else validated


def _adapter(hint: Any) -> TypeAdapter[Any] | None:
    """None where pydantic can tell nothing of the type. Failing that, of its outermost part."""
    origin = dict if typing.is_typeddict(hint) else typing.get_origin(hint)
    kinds: list[Any] = [hint, origin] if isinstance(origin, type) else [hint]
    for kind in kinds:
        for config in (None, ConfigDict(arbitrary_types_allowed=True)):
            try:
                return built_adapter(kind, config)
            except (PydanticUserError, NameError, TypeError):
                continue
    return None


def _fits(adapter: TypeAdapter[Any], value: Any) -> bool:
    try:
        adapter.validate_python(value, strict=True)
    except _MISFITS:
        return False
    return True


def _text(value: object) -> str:
    return json.dumps(to_plain(value))
