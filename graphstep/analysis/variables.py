"""A frame's variables as text for a screen, without their secrets. None of it is stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, repeat, takewhile
from typing import Any

from graphstep.common.line_views import Variable
from graphstep.common.secrets import HIDDEN, Secrets, is_named_secret, secrets_in
from graphstep.engine.conditions import Condition
from graphstep.engine.failures import summary
from graphstep.engine.lines.call_stack import CallStack, StackFrame
from graphstep.engine.values.plain import NESTING_LIMIT, fields_of
from graphstep.engine.values.spelling import in_full, one_line
from graphstep.errors import InputError

_PREVIEW = 90
_IN_FULL = 20_000
_LONGEST_SECRET = 10_000
_SEARCHED = 1000
_SCALARS = (str, bytes, int, float)


def learn_secrets(stack: CallStack, secrets: Secrets) -> None:
    """Add the secrets that the frames and their modules hold, so that they show nowhere."""
    for frame in stack.frames:
        constants = (each for each in frame.names().items() if isinstance(each[1], _SCALARS))
        for name, value in chain(frame.variables().items(), constants):
            _learn(secrets, name, value, _SEARCHED)


def _learn(secrets: Secrets, name: str, value: object, items: int) -> None:
    """Only so many items of a large value are searched: more than will be shown of it."""
    # The user's own mapping may raise anything. It then cannot be shown either.
    with suppress(Exception):
        start = _start_of(value, repeat(True, items))
        secrets.add(secrets_in(start, name, surely=not isinstance(value, _SCALARS)))


def _start_of(value: Any, budget: Iterator[bool], depth: int = 0) -> object:
    """A copy of data that ends where the budget of items does."""
    if type(value) in (str, bytes):
        return value[: _IN_FULL + _LONGEST_SECRET]
    value = fields_of(value) or value
    if type(value) not in (dict, list, tuple, set) or depth > NESTING_LIMIT:
        return value
    keys = takewhile(lambda _: next(budget, False), value)
    if type(value) is dict:
        return {key: _start_of(value[key], budget, depth + 1) for key in keys}
    parts = [_start_of(item, budget, depth + 1) for item in keys]
    return tuple(parts) if type(value) is tuple else parts


def variable(name: str, value: object, secrets: Secrets, *, whole: bool = False) -> Variable:
    """As State shows a value, which runs no `__repr__` of the user's."""
    limit = _IN_FULL if whole else _PREVIEW
    if whole:
        _learn(secrets, name, value, _IN_FULL)

    def spelt() -> str:
        if value is None or isinstance(value, bool):
            return repr(value)
        line, is_all = one_line(value, limit + _LONGEST_SECRET)
        return in_full(value) if whole and is_all else line

    text = _shown(name, value, spelt, secrets)
    return Variable(name, type(value).__name__, _cut(text, limit), len(text) > _PREVIEW)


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
    _learn(secrets, expression, value, _SEARCHED)
    return variable(expression, value, secrets, whole=whole)


def console_reply(typed: str, value: object, secrets: Secrets) -> str:
    """As Python's own prompt shows a value."""
    _learn(secrets, typed, value, _IN_FULL)
    return _shown(typed, value, lambda: repr(value), secrets)


def _shown(name: str, value: object, spelt: Callable[[], str], secrets: Secrets) -> str:
    if isinstance(value, _SCALARS) and is_named_secret(name, value):
        return HIDDEN
    try:
        return scrubbed(spelt(), secrets)
    except Exception as error:
        return f"<{type(value).__name__}, which raised {type(error).__name__} when it was read>"


def scrubbed(text: str, secrets: Secrets) -> str:
    """The start of a text, cut only after a secret at that place has been found whole."""
    return _cut(secrets.scrub(text[: _IN_FULL + _LONGEST_SECRET]), _IN_FULL)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
