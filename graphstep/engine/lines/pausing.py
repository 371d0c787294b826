"""Pausing a task at a line: for a breakpoint, for a step, or for a call of `breakpoint()`."""

from __future__ import annotations

import os
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any
from weakref import WeakSet

from langgraph.constants import START

from graphstep.compat.patching import Function, Patches
from graphstep.compat.watching import watching
from graphstep.engine.event_loop import ThreadPerCall
from graphstep.engine.execution import Execution, RunningTask
from graphstep.engine.gate import Hold
from graphstep.engine.lines import waiting
from graphstep.engine.lines.call_stack import CallStack
from graphstep.engine.lines.files import is_own
from graphstep.engine.lines.goals import LineStop, NextLine
from graphstep.engine.lines.statements import statement_at
from graphstep.engine.lines.tracing import PythonTracer, Wanted
from graphstep.views import Where

at_terminal: ContextVar[bool] = ContextVar("graphstep_at_terminal", default=False)
"""In a run that is started with this on, `breakpoint()` opens Python's own debugger."""

_NOTHING = Wanted()
_BOOKKEEPING = ("graphstep.engine.", "graphstep.storage.", "graphstep.analysis.")
_TASK_RUNNERS = ("langgraph.pregel.", "asyncio.", __name__)

_carried = threading.local()
"""The `task` that a thread works for, if it was not given that task's context."""
_traced: WeakSet[Execution] = WeakSet()


def _task() -> RunningTask | None:
    caller = watching() or getattr(_carried, "task", None)
    return caller if isinstance(caller, RunningTask) and not caller.ended else None


def _step_of(task: RunningTask) -> NextLine | None:
    goal = task.gate.goal
    return goal.until if goal and isinstance(goal.until, NextLine) else None


def _wanted_by(task: RunningTask) -> Wanted:
    goal, step = task.gate.goal, _step_of(task)
    if goal is None or task.ended or task.execution.over:
        return _NOTHING
    places, steps = goal.conditions.breakpoints.lines, bool(step and step.is_for(task))
    return Wanted(places, steps) if places or steps else _NOTHING


def update(task: RunningTask) -> None:
    """Listen for the lines that a task now has to pause at. Call it when those may have changed."""
    wanted = _wanted_by(task)
    _tracer.want(task, wanted)
    if wanted and task.execution not in _traced:
        _traced.add(task.execution)
        task.execution.future.add_done_callback(partial(_forget, task.execution))


def _forget(execution: Execution, _future: object) -> None:
    """A task that was stopped or cancelled may never report its end."""
    with execution.monitor:
        for ticket in execution.gate.running:
            _tracer.want(ticket, _NOTHING)
    _tracer.rest()


def follow(task: RunningTask) -> None:
    """Call this on a thread that begins to run a task's code, or goes on with it after a wait."""
    update(task)
    waiting.note_loop(task.execution)
    if _wanted_by(task):
        _tracer.trace_this_thread()


class _Lines:
    def line(self, frame: FrameType, line: int) -> None:
        task = _task()
        if task is None or (goal := task.gate.goal) is None or _is_part_of_line(frame, line):
            return
        step = _step_of(task)
        reason = goal.conditions.breakpoints.at_line(frame, line)
        if (reason or (step and step.takes(task, frame))) and _can_wait(task, frame):
            _pause(task, frame, line, reason or "")

    def left(self, frame: FrameType) -> None:
        if (task := _task()) and (step := _step_of(task)):
            step.left(frame)


_tracer = PythonTracer(_Lines())


def _is_part_of_line(frame: FrameType, line: int) -> bool:
    """Whether this is a lambda that its own statement calls, as with `sorted(key=...)`."""
    code, caller = frame.f_code, frame.f_back
    return (
        code.co_name == "<lambda>"
        and caller is not None
        and caller.f_code.co_filename == code.co_filename
        and statement_at(code.co_filename, caller.f_lineno or 0) == line
    )


def _can_wait(task: RunningTask, frame: FrameType) -> bool:
    """Not in code that the debugger calls, such as a `__repr__`: it may be holding a lock."""
    modules = (each.f_globals.get("__name__") or "" for each, _ in traceback.walk_stack(frame))
    caller = next((name for name in modules if name.startswith(_TASK_RUNNERS + _BOOKKEEPING)), "")
    is_tasks_own = not caller or caller.startswith(_TASK_RUNNERS)
    return is_tasks_own and not task.gate.monitor.is_held_here()


def _pause(task: RunningTask, frame: FrameType, line: int, reason: str) -> None:
    gate, execution, code = task.gate, task.execution, frame.f_code
    file = code.co_filename
    detail = f"{Path(file).name}, line {line}"
    where = Where("line", code.co_name, task.name, detail, file=file, line=line)
    stop = LineStop(task=task, where=where, frame=frame, stack=CallStack.at(frame))
    with gate.monitor:
        if execution.over or task.ended or gate.root.unheld:
            return
        if (step := _step_of(task)) and step.is_for(task):
            step.arrive()
        if why := waiting.why_not_here(gate.monitor):
            gate.pause(f"it ran on past {detail}, as {why}")
            return
        if execution.is_on_trial:  # It is the router that follows START.
            execution.snapshot(task.frame, also=Counter([START]))
        gate.pause(reason)
        task.blocked_on = hold = Hold(task, stop, reason)
        update(task)
        wait = waiting.begin(execution, hold, _tracer.trace_this_thread)
    wait()
    # Until Python 3.13, a trace function's end writes this copy back, so it has to be fresh.
    frame.f_locals  # noqa: B018
    gate.check()
    follow(task)


# Hooks


def hook_lines(patches: Patches) -> None:
    patches.replace(sys, "breakpointhook", _breakpoint_hook(sys.breakpointhook))
    patches.hook(threading.Thread, "start", _start, _wants_lines)
    for executor in (ThreadPoolExecutor, ThreadPerCall):
        patches.hook(executor, "submit", _submit, _wants_lines)


def _breakpoint_hook(plain: Function) -> Function:
    def pause_here(*arguments: Any, **options: Any) -> Any:
        frame, task = sys._getframe(1), _task()
        if task is None or at_terminal.get() or not task.execution.is_attended:
            return _from_frame(frame, plain, arguments, options)
        if os.environ.get("PYTHONBREAKPOINT") != "0" and _can_wait(task, frame):
            line = statement_at(frame.f_code.co_filename, frame.f_lineno)
            _pause(task, frame, line, "it called breakpoint()")
        return None

    return pause_here


def _from_frame(frame: FrameType, hook: Function, arguments: Any, options: Any) -> Any:
    """Python's own hook would stop in ours, which is the one that calls it."""
    if hook is not sys.__breakpointhook__ or os.environ.get("PYTHONBREAKPOINT"):
        return hook(*arguments, **options)
    import pdb

    return pdb.Pdb().set_trace(frame)


def _wants_lines() -> bool:
    return bool((task := _task()) and _wanted_by(task))


def _carrying(work: Callable[..., Any]) -> Callable[..., Any]:
    """Work for another thread, in which the present task can pause as well."""
    task = _task()

    def carried(*arguments: Any, **options: Any) -> Any:
        _carried.task = task
        _tracer.trace_this_thread()
        try:
            return work(*arguments, **options)
        finally:
            _carried.task = None

    return carried


def _submit(plain: Function) -> Function:
    def submit(self: Any, work: Function, /, *arguments: Any, **options: Any) -> Any:
        is_pickled = type(self).__name__ == "InterpreterPoolExecutor"
        return plain(self, work if is_pickled else _carrying(work), *arguments, **options)

    return submit


def _start(plain: Function) -> Function:
    def start(self: Any) -> None:
        if is_own(sys._getframe(1).f_code.co_filename):  # A pool's threads outlive the task.
            self.run = _carrying(self.run)
        plain(self)

    return start
