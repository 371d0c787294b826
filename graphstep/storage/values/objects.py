"""Objects that are nothing but their fields: taking them apart, and making them again.

No constructor or validator runs, so what comes back is what was there.
"""

from __future__ import annotations

import copy
import dataclasses
import enum
import types
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from graphstep.compat.vetting import is_library
from graphstep.compat.wire_format import SAFE_TYPES

Form: TypeAlias = Literal["model", "dataclass", "object", "enum", "namedtuple"]

_Answer = TypeVar("_Answer")
_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getnewargs__")
_CLASSES_KEPT = 1000
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9


def _per_class(function: Callable[[Any], _Answer]) -> Callable[[Any], _Answer]:
    return lru_cache(_CLASSES_KEPT)(function)


@_per_class
def form_of(kind: type) -> Form | None:
    """None for a class that says itself how it is copied, or that holds more than attributes."""
    if issubclass(kind, enum.Enum):
        return "enum"
    if hasattr(kind, "__del__"):  # It owns something, which a copy would close.
        return None
    if issubclass(kind, BaseModel):
        return "model" if _pickles_as(kind, BaseModel) else None
    if issubclass(kind, tuple):
        return "namedtuple" if hasattr(kind, "_fields") and not kind.__dictoffset__ else None
    if not (_pickles_as(kind, object) and _is_all_python(kind)):
        return None
    if dataclasses.is_dataclass(kind):
        return "dataclass"
    return None if is_library(kind) else "object"


@_per_class
def is_langchain_data(kind: type) -> bool:
    """Whether it is a message, a document or one of LangGraph's own types."""
    return issubclass(kind, BaseMessage) or (kind.__module__, kind.__name__) in SAFE_TYPES


@_per_class
def needs_no_signature(kind: type) -> bool:
    """Whether anyone's data may become one. A library's model may be a client or a shell."""
    form = form_of(kind)
    is_data = form not in (None, "object") and not is_library(kind)
    return is_data or form == "enum" or (form is not None and is_langchain_data(kind))


@_per_class
def slots_of(kind: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in reversed(kind.__mro__)
        for name, slot in vars(base).items()
        if isinstance(slot, types.MemberDescriptorType) and not name.startswith("__pydantic_")
    )


def attributes_of(value: object) -> dict[str, Any]:
    """What an object holds, read so that none of its own code runs."""
    kind = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for name in slots_of(kind):
        try:
            found[name] = object.__getattribute__(value, name)
        except AttributeError:
            continue
    return found


def set_attribute(value: object, name: str, item: object) -> None:
    """Also on a frozen object, and past any property of that name."""
    if name in slots_of(type(value)):
        object.__setattr__(value, name, item)
    elif type(value).__dictoffset__:
        object.__getattribute__(value, "__dict__")[name] = item


def build(kind: Any, fields: dict[str, Any], *more: Any) -> object:
    """An object of today's class. Fields that the class has gained since get their defaults."""
    match form_of(kind):
        case "model":
            return _model(kind, fields, *more)
        case "enum":
            name = fields["name"]
            return kind[name] if name in kind.__members__ else kind(fields["value"])
        case "namedtuple":
            known = kind._field_defaults | fields
            return tuple.__new__(kind, [known[name] for name in kind._fields])
        case None:
            raise TypeError(f"{kind.__name__} is no longer made of its fields")
    value = object.__new__(kind)
    for name, item in fields.items():
        set_attribute(value, name, item)
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if field.name not in fields and field.default is not dataclasses.MISSING:
            if field.name in slots_of(kind):
                set_attribute(value, field.name, field.default)
        elif field.name not in fields and field.default_factory is not dataclasses.MISSING:
            set_attribute(value, field.name, field.default_factory())
    return value


def _model(
    kind: type[BaseModel],
    fields: dict[str, Any],
    given: list[str] | None = None,
    extra: dict[str, Any] | None = None,
    private: dict[str, Any] | None = None,
) -> BaseModel:
    declared, privates, takes_extra = _declared(kind)
    names = set(fields if given is None else given)
    if not fields.keys() >= declared.keys():
        for name, field in declared.items():
            if name not in fields and not field.is_required():
                fields[name] = field.get_default(call_default_factory=True)
            elif name not in fields and issubclass(kind, BaseMessage):
                raise ValueError(f"a message has no {name}")
    if privates and private is None:
        private = {name: copy.deepcopy(each.get_default()) for name, each in privates.items()}
    model = object.__new__(kind)
    put = object.__setattr__
    put(model, "__dict__", fields)
    put(model, "__pydantic_fields_set__", names)
    put(model, "__pydantic_extra__", {} if extra is None and takes_extra else extra)
    put(model, "__pydantic_private__", private)
    return model


@_per_class
def _declared(kind: type[BaseModel]) -> tuple[dict[str, Any], dict[str, Any], bool]:
    takes_extra = kind.model_config.get("extra") == "allow"
    return dict(kind.model_fields), dict(kind.__private_attributes__), takes_extra


def _pickles_as(kind: type, base: type) -> bool:
    # A frozen dataclass with slots is given methods that do the usual thing.
    return all(
        (method := getattr(kind, name, None)) is getattr(base, name, None)
        or getattr(method, "__module__", None) == "dataclasses"
        for name in _PICKLING
    )


def _is_all_python(kind: Any) -> bool:
    """Whether no base class is written in C, with a state that attributes do not show."""
    bases = (base for base in kind.__mro__ if base not in (object, Generic))
    is_python = all(base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE for base in bases)
    return is_python and kind.__new__ is object.__new__
