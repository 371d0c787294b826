"""Hearing from Python of the lines that are wanted, and of nothing while none are.

From Python 3.12 this uses `sys.monitoring`, with which other code runs at full speed. Python 3.11
has only `sys.settrace`, which each thread must turn on for itself, by `trace_this_thread`.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, Protocol

from graphstep.engine.lines.files import can_pause_in, is_own, means
from graphstep.engine.lines.statements import starts, statement_at

_TOOL_IDS = (4, 3)
"""The ids that Python has not set aside, so an IDE's debugger and a coverage tool keep theirs."""


@dataclass(frozen=True)
class Wanted:
    """Some lines, each by a path and a number; and with `all_own`, every line of the user's."""

    places: frozenset[tuple[str, int]] = frozenset()
    all_own: bool = False
    files: dict[str, bool] = field(default_factory=dict, compare=False)
    """What `is_about` has said so far."""
    _by_file: dict[str, frozenset[int]] = field(default_factory=dict, compare=False)
    by_code: dict[int, tuple[CodeType, Mapping[int, int]]] = field(
        default_factory=dict, compare=False
    )
    """What `starts_in` has said, by `id`: a hash is slow. Holding the code keeps that its own."""

    def __bool__(self) -> bool:
        return bool(self.places or self.all_own)

    def __or__(self, other: Wanted) -> Wanted:
        return _wanted(self.places | other.places, self.all_own or other.all_own)

    def starts_in(self, code: CodeType) -> Mapping[int, int]:
        """The wanted statements of a function: their lines, by their first instructions."""
        if known := self.by_code.get(id(code)):
            return known[1]
        if not self.is_about(code.co_filename):
            return {}
        lines = self._lines_in(code.co_filename)
        found = {at: line for at, line in starts(code).items() if self.all_own or line in lines}
        self.by_code[id(code)] = (code, found)
        return found

    def is_about(self, file: str) -> bool:
        self.files[file] = bool(self._lines_in(file)) or (self.all_own and is_own(file))
        return self.files[file]

    def _lines_in(self, file: str) -> frozenset[int]:
        if file not in self._by_file:
            lines = [line for path, line in self.places if means(path, file) and can_pause_in(file)]
            self._by_file[file] = frozenset(statement_at(file, line) for line in lines)
        return self._by_file[file]


_wanted = lru_cache(maxsize=16)(Wanted)
"""Each task wants the same again, and what was worked out for the last one still holds."""


class Listener(Protocol):
    def line(self, frame: FrameType, line: int) -> None:
        """A wanted statement is about to run."""

    def left(self, frame: FrameType) -> None:
        """A function has returned or raised. This is told only while `all_own` is wanted."""


class Tracer:
    """Tells its listener of all that any owner wants."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._lock = threading.RLock()
        self._by_owner: dict[object, Wanted] = {}
        self._wanted = Wanted()

    def want(self, owner: object, wanted: Wanted) -> None:
        """Replace what an owner wants. It is forgotten once it wants nothing."""
        if not wanted and owner not in self._by_owner:
            return
        with self._lock:
            if wanted:
                self._by_owner[owner] = wanted
            else:
                self._by_owner.pop(owner, None)
            total = Wanted()
            for each in set(self._by_owner.values()):
                total |= each
            if total != self._wanted:
                self._wanted = total
                self._changed()

    def trace_this_thread(self) -> None:
        """See that this thread is heard from, also in the functions that it is in already."""

    def rest(self) -> None:
        """Leave nothing behind in the interpreter, unless something is still wanted."""

    def _changed(self) -> None:
        """What is wanted has changed."""


if sys.version_info >= (3, 12):
    _EVENTS = sys.monitoring.events

    class PythonTracer(Tracer):
        """Each line that is not wanted is reported once, and then never again until a restart.

        It stays on between tasks, since Python rewrites all code that runs after each switch.
        """

        _tool: int | None = None
        _reported = Wanted()
        """Lines that are known not to have been turned off."""

        def rest(self) -> None:
            with self._lock:
                if self._tool is not None and not self._wanted:
                    sys.monitoring.set_events(self._tool, 0)
                    sys.monitoring.free_tool_id(self._tool)
                    self._tool, self._reported = None, Wanted()

        def _changed(self) -> None:
            wanted = self._wanted
            if self._tool is None:
                if not wanted:
                    return
                self._tool = self._take_tool()
            ends = _EVENTS.PY_RETURN | _EVENTS.PY_UNWIND if wanted.all_own else 0
            sys.monitoring.set_events(self._tool, _EVENTS.LINE | ends)
            if (self._reported | wanted) != self._reported:
                self._reported |= wanted
                sys.monitoring.restart_events()

        def _take_tool(self) -> int:
            tool = next((n for n in _TOOL_IDS if not sys.monitoring.get_tool(n)), _TOOL_IDS[0])
            sys.monitoring.use_tool_id(tool, "graphstep")
            sys.monitoring.register_callback(tool, _EVENTS.LINE, self._line)
            sys.monitoring.register_callback(tool, _EVENTS.PY_RETURN, self._left)
            sys.monitoring.register_callback(tool, _EVENTS.PY_UNWIND, self._left)
            return tool

        def _line(self, code: CodeType, _line: int) -> object:
            frame, wanted = sys._getframe(1), self._wanted
            if line := wanted.starts_in(code).get(frame.f_lasti):
                self._listener.line(frame, line)
                return None
            if self._reported.is_about(code.co_filename):
                self._reported = wanted
            return sys.monitoring.DISABLE

        def _left(self, _code: CodeType, _offset: int, _outcome: object) -> None:
            self._listener.left(sys._getframe(1))

else:
    from opcode import opmap

    _Trace = Callable[[FrameType, str, Any], Any]

    class PythonTracer(Tracer):
        """A thread that finds nothing wanted turns its tracing off again."""

        _displaced = threading.local()
        _files: Mapping[str, bool] = {}

        def trace_this_thread(self) -> None:
            if not self._wanted:
                return
            if (other := sys.gettrace()) != self._called:
                self._displaced.trace = other
                sys.settrace(self._called)
            frame: FrameType | None = sys._getframe(1)
            while frame:
                if self._called(frame, "call", None):
                    frame.f_trace = self._within
                frame = frame.f_back

        def rest(self) -> None:
            if not self._wanted and sys.gettrace() == self._called:
                sys.settrace(self._displaced.__dict__.pop("trace", None))

        def _changed(self) -> None:
            self._files = self._wanted.files if self._wanted else {}

        def _called(self, frame: FrameType, _event: str, _argument: object) -> _Trace | None:
            """Every call of any function comes here, so the usual answer has to be quick."""
            code = frame.f_code
            if self._files.get(code.co_filename) is False:
                return None
            if known := self._wanted.by_code.get(id(code)):
                return self._within if known[1] else None
            if not (wanted := self._wanted):
                self.rest()
            return self._within if wanted and wanted.starts_in(code) else None

        def _within(self, frame: FrameType, event: str, _argument: object) -> _Trace:
            code = frame.f_code
            if event == "line":  # In a hot loop, even one more call here would show.
                known = self._wanted.by_code.get(id(code))
                found = known[1] if known else self._wanted.starts_in(code)
                if frame.f_lasti in found:
                    self._listener.line(frame, found[frame.f_lasti])
            elif event == "return" and code.co_code[frame.f_lasti] != opmap["YIELD_VALUE"]:
                self._listener.left(frame)
            return self._within
