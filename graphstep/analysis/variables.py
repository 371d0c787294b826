"""A frame's variables as text for a screen, without their secrets. None of it is stored."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from graphstep.common.line_views import Variable
from graphstep.common.secrets import HIDDEN, Secrets, is_named_secret, secrets_in
from graphstep.engine.conditions import Condition
from graphstep.engine.failures import summary
from graphstep.engine.lines.call_stack import CallStack, StackFrame
from graphstep.engine.values.spelling import in_full, one_line
from graphstep.errors import InputError

_PREVIEW = 160
_IN_FULL = 20_000
_LONGEST_SECRET = 10_000
_SCALARS = (str, bytes, int, float)


def secrets_of(stack: CallStack, known: Secrets) -> Secrets:
    """Those that a run knows, and those that only its frames and their modules hold."""
    found = Secrets(known)
    for frame in stack.frames:
        constants = (each for each in frame.names().items() if isinstance(each[1], _SCALARS))
        for name, value in chain(frame.variables().items(), constants):
            _learn(found, name, value)
    return found


def _learn(secrets: Secrets, name: str, value: object) -> None:
    try:
        secrets.add(secrets_in(value, name, surely=not isinstance(value, _SCALARS)))
    except Exception:  # The user's own mapping may raise anything. It then cannot be shown either.
        return


def variable(name: str, value: object, secrets: Secrets, *, whole: bool = False) -> Variable:
    """As State shows a value, which runs no `__repr__` of the user's."""
    limit = _IN_FULL if whole else _PREVIEW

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
    _learn(secrets, expression, value)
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
