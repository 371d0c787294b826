"""A frame's variables as text for a screen, without their secrets. None of it is stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat, takewhile
from typing import Any

from graphstep.common.line_views import Variable
from graphstep.common.secrets import HIDDEN, Secrets, is_named_secret, secrets_in
from graphstep.engine.conditions import Condition
from graphstep.engine.failures import summary
from graphstep.engine.lines.call_stack import CallStack, StackFrame
from graphstep.engine.values.plain import NESTING_LIMIT
from graphstep.engine.values.spelling import in_full, one_line
from graphstep.errors import InputError

_PREVIEW = 90
_IN_FULL = 20_000
_LONGEST_SECRET = 10_000
_SEARCHED = 1000
_SCALARS = (str, bytes, int, float)


def learn_secrets(stack: CallStack, secrets: Secrets, *, wholly: bool = False) -> None:
    """Add the secrets that the frames and their modules hold, so that they show nowhere.

    Unless `wholly`, only the start of a large value is searched: far more than a preview shows.
    """
    for frame in stack.frames:
        constants = (each for each in frame.names().items() if isinstance(each[1], _SCALARS))
        for name, value in chain(frame.variables().items(), constants):
            _learn(secrets, name, value if wholly else _start_of(value, repeat(True, _SEARCHED)))


def _start_of(value: Any, budget: Iterator[bool], depth: int = 0) -> object:
    """A copy of plain data that ends where the budget of items does."""
    if type(value) in (str, bytes):
        return value[: _LONGEST_SECRET * 2]
    if type(value) not in (dict, list, tuple, set) or depth > NESTING_LIMIT:
        return value
    keys = takewhile(lambda _: next(budget, False), list(islice(value, _SEARCHED)))
    if type(value) is dict:
        return {key: _start_of(value.get(key), budget, depth + 1) for key in keys}
    return type(value)(_start_of(item, budget, depth + 1) for item in keys)


def _learn(secrets: Secrets, name: str, value: object) -> None:
    try:
        secrets.add(secrets_in(value, name, surely=not isinstance(value, _SCALARS)))
    except Exception:  # The user's own mapping may raise anything. It then cannot be shown either.
        return


def variable(name: str, value: object, secrets: Secrets, *, whole: bool = False) -> Variable:
    """As State shows a value, which runs no `__repr__` of the user's."""
    limit = _IN_FULL if whole else _PREVIEW
    if whole:
        _learn(secrets, name, value)

    def spelt() -> str:
        if value is None or isinstance(value, bool):
            return repr(value)
        return in_full(value) if whole else one_line(value, limit + _LONGEST_SECRET)[0]

    text = _shown(name, value, spelt, secrets)
    return Variable(name, type(value).__name__, cut(text, limit), len(text) > _PREVIEW)


def watched(expression: str, frame: StackFrame, secrets: Secrets, *, whole: bool) -> Variable:
    """A watch is worked out as a condition is, so it can only read."""
    try:
        condition, names = Condition(expression), frame.names()
        if unset := [key for key in condition.names if key not in names]:
            raise InputError(f"`{unset[0]}` is not set here")
        value = condition.value(names)
    except Exception as error:
        why = str(error) if isinstance(error, InputError) else summary(error, secrets.scrub)
        return Variable(expression, "", secrets.scrub(why), is_error=True)
    _learn(secrets, expression, _start_of(value, repeat(True, _SEARCHED)))
    return variable(expression, value, secrets, whole=whole)


def console_reply(typed: str, value: object, secrets: Secrets) -> str:
    """As Python's own prompt shows a value."""
    _learn(secrets, typed, value)
    return _shown(typed, value, lambda: repr(value), secrets)


def _shown(name: str, value: object, spelt: Callable[[], str], secrets: Secrets) -> str:
    if isinstance(value, _SCALARS) and is_named_secret(name, value):
        return HIDDEN
    try:
        return secrets.scrub(spelt())
    except Exception as error:
        return f"<{type(value).__name__}, which raised {type(error).__name__} when it was read>"


def cut(text: str, limit: int = _IN_FULL) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
