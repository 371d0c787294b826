"""What a function's code refers to, read from its bytecode. Nothing of the user's is run."""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, NamedTuple, get_type_hints

from graphstep.compat.annotations import written_annotations

_FRAMEWORK = sys.stdlib_module_names | {
    "langchain",
    "langchain_core",
    "langgraph",
    "langsmith",
    "pydantic",
    "typing_extensions",
}
MISSING = object()


class Reference(NamedTuple):
    value: object
    attribute: str | None = None
    """The attribute that the code goes on to take of it."""


class _Reading(NamedTuple):
    chains: tuple[tuple[str, ...], ...]
    """Dotted names, each led by where it starts: `global`, or `local` for all others."""
    words: frozenset[str]


def package(function: FunctionType) -> str:
    """The top-level package that a function's code is in, whatever `wraps` has claimed."""
    return str(function.__globals__.get("__name__", "")).partition(".")[0]


def is_installed(function: FunctionType) -> bool:
    return "-packages" in function.__code__.co_filename


def is_framework(function: FunctionType) -> bool:
    """Whether this is LangGraph's, LangChain's or Python's code, and so not the user's."""
    return package(function) in _FRAMEWORK and (
        is_installed(function) or function.__code__.co_filename.startswith((sys.base_prefix, "<"))
    )


def words(function: FunctionType) -> frozenset[str]:
    """The names, keyword arguments and strings in a function, nested functions included."""
    return _read(function.__code__).words


def closure(function: FunctionType) -> dict[str, object]:
    held = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            held[name] = cell.cell_contents
    return held


def defaults(function: FunctionType) -> dict[str, object]:
    positional = reversed(function.__code__.co_varnames[: function.__code__.co_argcount])
    given = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    return given | (function.__kwdefaults__ or {})


def references(function: FunctionType, bound: dict[str, object]) -> Iterator[Reference]:
    """The objects that a function names, given the arguments that are `bound` already."""
    local = {**defaults(function), **closure(function), **bound}
    for scope, name, *attributes in _read(function.__code__).chains:
        value = (function.__globals__ if scope == "global" else local).get(name, MISSING)
        for attribute in [*attributes, None]:
            if value is MISSING:
                break
            yield Reference(value, attribute)
            if attribute:
                value = attribute_of(value, attribute)


def type_hints(thing: Any) -> dict[str, Any]:
    """Annotations, evaluated where that works. Any that cannot be stays as it was written."""
    with suppress(Exception):
        return get_type_hints(thing, include_extras=True)
    # One name imported under TYPE_CHECKING must not cost the others their meaning.
    hints = {}
    for owner in reversed(getattr(thing, "__mro__", (thing,))):
        module = sys.modules.get(getattr(owner, "__module__", ""))
        scope = getattr(owner, "__globals__", None) or getattr(module, "__dict__", {})
        for name, written in written_annotations(owner).items():
            holder = ModuleType("holder")
            holder.__annotations__ = {name: written}
            hints[name] = written
            with suppress(Exception):
                hints.update(get_type_hints(holder, scope, include_extras=True))
    return hints


def attribute_of(owner: object, name: str) -> object:
    """`getattr` that runs no property and no `__getattr__`."""
    value = inspect.getattr_static(owner, name, MISSING)
    if isinstance(value, staticmethod):
        return value.__func__
    if isinstance(value, classmethod):
        return MethodType(value.__func__, owner)
    if isinstance(value, MemberDescriptorType) and not isinstance(owner, type):
        return getattr(owner, name, MISSING)  # a slot
    if isinstance(value, FunctionType) and value is inspect.getattr_static(type(owner), name, None):
        return MethodType(value, owner)
    return value


@lru_cache(maxsize=4096)
def _read(outermost: CodeType) -> _Reading:
    chains: list[list[str]] = []
    found: set[str] = set()
    codes = [outermost]
    for code in codes:
        found.update(code.co_names)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                codes.append(constant)
            items = constant if isinstance(constant, tuple) else (constant,)
            found.update(item for item in items if isinstance(item, str))
        in_chain = False
        for instruction in dis.get_instructions(code):
            operation, argument = instruction.opname, instruction.argval
            if operation in ("LOAD_ATTR", "LOAD_METHOD") and in_chain:
                chains[-1].append(argument)
            elif operation in ("LOAD_GLOBAL", "LOAD_DEREF") or "LOAD_FAST" in operation:
                scope = "global" if operation == "LOAD_GLOBAL" else "local"
                # From Python 3.13 one instruction may load two names.
                names = argument if isinstance(argument, tuple) else (argument,)
                chains.extend([scope, name] for name in names)
                in_chain = True
            elif operation != "EXTENDED_ARG":
                in_chain = False
    return _Reading(tuple(dict.fromkeys(map(tuple, chains))), frozenset(found))
