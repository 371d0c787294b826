"""The user's frames at a pause or a failure, and running typed code in one of them."""

from __future__ import annotations

import ast
import asyncio
import contextvars
import ctypes
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FrameType
from typing import Any, TextIO

from langchain_core.runnables.config import var_child_runnable_config

from graphstep.compat.watching import current
from graphstep.engine.event_loop import shared_loop
from graphstep.engine.lines.files import is_own
from graphstep.engine.lines.statements import statement_at
from graphstep.errors import InputError

CONSOLE_NOTICE = "The console was used in this run. What was typed there may have changed it."

_MOST_FRAMES = 200
_FILE = "<console>"

Work = Callable[[], Any]


@dataclass(eq=False)
class StackFrame:
    frame: FrameType
    line: int
    typed: dict[str, Any] = field(default_factory=dict)
    """Names that the console has set, and that are no variables of the function."""

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def function(self) -> str:
        return self.frame.f_code.co_name

    def variables(self) -> dict[str, Any]:
        """Its locals in the order of its code, and then what the console has added."""
        own = dict(self.frame.f_locals)
        written = (name for name in own if name.isidentifier() and not name.endswith("__"))
        return {name: own[name] for name in written} | self.typed

    def names(self) -> dict[str, Any]:
        """All that its code can read by name, but for Python's built-ins."""
        return self.frame.f_globals | self.variables()

    def assign(self, values: Mapping[str, Any]) -> None:
        code = self.frame.f_code
        own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        self.typed |= {name: value for name, value in values.items() if name not in own}
        if changed := {name: value for name, value in values.items() if name in own}:
            self.frame.f_locals.update(changed)
            if sys.version_info < (3, 13):  # Until then, `f_locals` is a copy.
                ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(self.frame), 0)


class CallStack:
    """Frames of the user's own code, the innermost first. They live only in memory."""

    def __init__(self, frames: Iterable[tuple[FrameType, int]]) -> None:
        self.frames = [
            StackFrame(frame, statement_at(frame.f_code.co_filename, line))
            for frame, line in list(frames)[:_MOST_FRAMES]
        ]
        self.carry_out: Callable[[Work], Any] = lambda work: work()
        """Does work on the thread that the frames are of, if that is waiting here."""
        self._context = contextvars.copy_context()

    @classmethod
    def at(cls, top: FrameType) -> CallStack:
        """From a frame outwards. That frame is part of it even if it is a library's."""
        frames = traceback.walk_stack(top)
        return cls(each for each in frames if each[0] is top or _is_own(each[0]))

    @classmethod
    def here(cls) -> CallStack:
        return cls(each for each in traceback.walk_stack(sys._getframe()) if _is_own(each[0]))

    @classmethod
    def of_error(cls, error: BaseException) -> CallStack:
        """If a library raised the error for another, and it has no frames of the user's: those."""
        seen: list[BaseException] = []
        cause: BaseException | None = error
        while cause is not None and not any(cause is each for each in seen):
            seen.append(cause)
            if own := [each for each in traceback.walk_tb(cause.__traceback__) if _is_own(each[0])]:
                return cls(reversed(own))
            cause = cause.exceptions[0] if isinstance(cause, ExceptionGroup) else cause.__cause__
        return cls(())

    def frame(self, number: int) -> StackFrame:
        if not 0 <= number < len(self.frames):
            raise InputError(f"There is no frame {number}. These are 0 to {len(self.frames) - 1}.")
        return self.frames[number]

    def evaluate(self, source: str, number: int, output: TextIO | None = None) -> Any:
        """Run Python in a frame, and return the value of its last expression, if it ends in one."""
        context = self._context.copy()
        # A model or a graph that it calls is no part of the run, and must not wait at its gate.
        context.run(current.set, None)
        context.run(var_child_runnable_config.set, None)
        return self.carry_out(partial(context.run, _evaluate, source, self.frame(number), output))


def _is_own(frame: FrameType) -> bool:
    return is_own(frame.f_code.co_filename)


def _evaluate(source: str, frame: StackFrame, output: TextIO | None) -> Any:
    printing = {"print": partial(print, file=output)} if output else {}
    before = printing | frame.names()
    # One namespace, so that a comprehension or a lambda sees the locals too.
    names = dict(before)
    try:
        value = None
        for code in _compiled(source):
            value = eval(code, names)
            if code.co_flags & inspect.CO_COROUTINE:
                value = asyncio.run_coroutine_threadsafe(value, shared_loop()).result()
        return value
    finally:
        names.pop("__builtins__", None)
        frame.assign({k: v for k, v in names.items() if k not in before or before[k] is not v})


def _compiled(source: str) -> list[CodeType]:
    """Its statements, and apart from them an expression at its end."""
    body = ast.parse(source.strip(), _FILE).body
    parts: list[tuple[ast.Module | ast.Expression, str]] = [(ast.Module(body, []), "exec")]
    if body and isinstance(last := body[-1], ast.Expr):
        parts = [(ast.Module(body[:-1], []), "exec"), (ast.Expression(last.value), "eval")]
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return [compile(tree, _FILE, mode, flags, dont_inherit=True) for tree, mode in parts]
