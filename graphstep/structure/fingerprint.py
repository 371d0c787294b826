"""A fingerprint of some functions, with all of the project's code that they use.

It changes with what the code does, and not with comments, docstrings, line numbers, or the data
that the code has gathered as it ran. Installed libraries count only by the names that are called.
"""

from __future__ import annotations

import ast
import dataclasses
import dis
import functools
import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from graphstep.common.names import STANDARD_LIBRARY, is_installed
from graphstep.common.parsing import parse_module
from graphstep.structure.code import closure, defaults, references, words

_assigned: WeakKeyDictionary[FunctionType, dict[str, str]] = WeakKeyDictionary()
"""The source may be edited after a function was loaded, so it is read once for each."""


class Fingerprint:
    def __init__(self, callables: Iterable[object]) -> None:
        self.words: set[str] = set()
        """The names and strings in the project's part of the code."""
        self._parts: list[object] = []
        self._seen: dict[int, object] = {}
        self._waiting = list(callables)
        while self._waiting:
            self._visit(self._waiting.pop())
        text = repr(self._parts).encode(errors="backslashreplace")
        self.digest = hashlib.blake2b(text, digest_size=10).hexdigest()

    def _visit(self, thing: Any) -> None:
        owner = thing.__self__ if isinstance(thing, MethodType) else None
        thing = thing.__func__ if isinstance(thing, MethodType) else thing
        if id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        if isinstance(thing, FunctionType):
            self._function(thing, owner)
        elif isinstance(thing, functools.partial):
            given = [*thing.args, *thing.keywords.values()]
            self._parts += map(_constant, given)
            self._waiting += [thing.func, *given]
        elif isinstance(thing, staticmethod | classmethod | property):
            self._waiting.append(thing.fget if isinstance(thing, property) else thing.__func__)
        elif type(thing) in (dict, list, tuple):  # A table of functions, such as of handlers.
            items = list(thing.values() if type(thing) is dict else thing)
            self._waiting += [item for item in items if isinstance(item, FunctionType)]
        elif not isinstance(thing, ModuleType):
            self._object(thing)

    def _object(self, thing: object) -> None:
        for kind in (thing if isinstance(thing, type) else type(thing)).__mro__:
            if _is_own(getattr(sys.modules.get(kind.__module__), "__file__", None) or "<>"):
                self._waiting += filter(_is_code, vars(kind).values())
        # A cache, a decorator or another tool stands round a function of the project.
        inner = (inspect.getattr_static(thing, name, None) for name in ("__wrapped__", "func"))
        self._waiting += filter(_is_code, inner)

    def _function(self, function: FunctionType, owner: object) -> None:
        code, held = function.__code__, defaults(function) | closure(function)
        if not _is_own(code.co_filename):
            self._parts.append(function.__qualname__)
            self._waiting += [each for each in held.values() if isinstance(each, FunctionType)]
            return
        self.words |= (named := words(function))
        self._parts.append(_behaviour(code, function.__doc__))
        steps = list(_instructions(code))
        rebound = {step.argval for step in steps if step.opname == "STORE_DEREF"}
        self._parts += [_constant(value) for name, value in held.items() if name not in rebound]
        self._parts += _assignments(function, named)
        self._parts += _imported_inside(function, steps)
        bound = {code.co_varnames[0]: owner} if owner is not None and code.co_argcount else {}
        for value, attribute in references(function, bound):
            if isinstance(value, ModuleType) and attribute:
                self._parts.append(_assigned_in(getattr(value, "__file__", "")).get(attribute))
            self._waiting.append(value)


def _is_own(file: str) -> bool:
    is_pythons = file.startswith(("<frozen", "<>", STANDARD_LIBRARY))
    return not (is_pythons or is_installed(file))


def _is_code(value: object) -> bool:
    return isinstance(value, FunctionType | staticmethod | classmethod | property)


def _behaviour(code: CodeType, docstring: str | None = None) -> list[object]:
    constants = [
        _behaviour(each) if isinstance(each, CodeType) else _constant(each)
        for place, each in enumerate(code.co_consts)
        if place or docstring is None or each != docstring
    ]
    return [code.co_code, code.co_names, constants]


def _constant(value: Any) -> object:
    """Spell a value that cannot change. Any other may have been changed by running the code."""
    if value is None or isinstance(value, str | bytes | int | float | complex):
        return repr(value)
    if isinstance(value, tuple):
        return list(map(_constant, value))
    if isinstance(value, frozenset):
        return sorted(repr(_constant(each)) for each in value)
    if getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False):
        return [_constant(getattr(value, field.name)) for field in dataclasses.fields(value)]
    return ""


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _instructions(each)


def _assignments(function: FunctionType, named: frozenset[str]) -> list[str]:
    """Return how the source sets the module's variables that a function names."""
    if function not in _assigned:
        found = dict(_assigned_in(function.__code__.co_filename))
        for name in named & function.__globals__.keys() - found.keys():
            found[name] = repr(_constant(function.__globals__[name]) if name.isupper() else "")
        _assigned[function] = found
    assigned = _assigned[function]
    return [assigned[name] for name in sorted(named & assigned.keys())]


def _assigned_in(file: str | None) -> dict[str, str]:
    if file and _is_own(file):
        with suppress(OSError, SyntaxError, ValueError):
            return _assigned_by(Path(file).read_bytes())
    return {}


@functools.lru_cache(maxsize=64)
def _assigned_by(source: bytes) -> dict[str, str]:
    found = {}
    for statement in parse_module(source).body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                if isinstance(target, ast.Name):
                    found[target.id] = ast.dump(statement.value)
    return found


def _imported_inside(function: FunctionType, steps: list[dis.Instruction]) -> Iterator[bytes]:
    """A module that a function imports as it runs may not be loaded yet, so its file counts."""
    steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname != "IMPORT_NAME":
            continue
        with suppress(ImportError, OSError, TypeError):
            package = function.__globals__.get("__package__")
            name = importlib.util.resolve_name("." * level.argval + step.argval, package)
            for module in (name, *(f"{name}.{member}" for member in members.argval or ())):
                for folder in sys.path:
                    path = Path(folder, *module.split(".")).absolute()
                    for file in (path.with_suffix(".py"), path / "__init__.py"):
                        if _is_own(str(file)) and file.is_file():
                            yield hashlib.blake2b(file.read_bytes()).digest()
