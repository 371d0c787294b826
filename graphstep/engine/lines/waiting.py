"""How a thread waits at a line: it serves the console, and sees to the event loop that it is in."""

from __future__ import annotations

import asyncio
import contextvars
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from graphstep.common.threads import fulfil
from graphstep.compat.loop_lending import LendableLoop, is_nested, run_inside
from graphstep.compat.nested_loop import can_nest
from graphstep.compat.watching import current
from graphstep.engine.event_loop import running_loop
from graphstep.engine.execution import Execution
from graphstep.engine.gate import Hold, Monitor
from graphstep.engine.lines.call_stack import Work
from graphstep.engine.scopes import Scope
from graphstep.errors import RunStateError

HOLDS_LOOP = "nothing else runs on the program's event loop meanwhile"

_PATIENCE_SECONDS = 1.0
"""How long parallel tasks get to come to rest too. One may be waiting for a lock of this one's."""
_LOOK_SECONDS = 1.0

_loops: WeakKeyDictionary[Execution, asyncio.AbstractEventLoop] = WeakKeyDictionary()


def note_loop(execution: Execution) -> None:
    if loop := running_loop():
        _loops.setdefault(execution, loop)


def why_not_here(monitor: Monitor) -> str:
    """Why the present thread cannot wait at a line, if the command's caller needs it back."""
    loop = _callers_loop(monitor)
    if loop and monitor.nested_in:
        return (
            "a blocking call cannot pause inside its own event loop. Use `await run.astep_line()`"
        )
    if loop and not can_nest(loop):
        return "only asyncio's own event loop can be paused inside a coroutine"
    return "another run is already waiting inside this event loop" if loop and is_nested() else ""


def _callers_loop(monitor: Monitor) -> asyncio.AbstractEventLoop | None:
    """The loop that this code is on, if the run's next command has to come from it."""
    loop = running_loop()
    is_callers = loop is monitor.event_loop and (monitor.is_awaited or monitor.nested_in)
    return loop if is_callers and not isinstance(loop, LendableLoop) else None


def begin(execution: Execution, hold: Hold, on_arrival: Callable[[], object]) -> Callable[[], None]:
    """Call this with the monitor held, and then without it what this returns, to wait."""
    gate, loop, callers = hold.gate, running_loop(), _callers_loop(execution.monitor)
    console = None if callers else _Console(execution, hold)
    goes_on = bool(callers) or isinstance(loop, LendableLoop)
    if callers:
        hold.when_released(lambda: _wake(callers))
    elif loop and not goes_on:
        gate.pause(HOLDS_LOOP)
    gate.rest_within(_PATIENCE_SECONDS, blocker=hold if loop else None)

    def is_paused(context: contextvars.Context) -> bool:
        caller: Any = context.get(current)
        is_its_task = getattr(caller, "execution", None) is execution and not caller.ended
        return is_its_task or caller is execution

    def wait() -> None:
        on_loop = [each for each, its in _loops.copy().items() if its is loop and not each.over]
        held_up = [each for each in on_loop if each is execution or not goes_on]
        clocks, began = {each: _running_clocks(each) for each in held_up}, time.monotonic()
        if console is None:
            run_inside(loop, is_paused, until=lambda: hold.released)
            if not hold.released:  # The loop is ending, and with it the code that held the run.
                execution.release()
        elif isinstance(loop, LendableLoop):
            with loop.lent(is_paused, on_arrival):
                console.serve()
        else:
            console.serve()
        for each, scopes in clocks.items():
            with each.monitor:
                for scope in scopes:
                    scope.discount(time.monotonic() - began)

    return wait


def _wake(loop: asyncio.AbstractEventLoop) -> None:
    loop.call_soon_threadsafe(int, context=contextvars.Context())


def _running_clocks(execution: Execution) -> set[Scope]:
    """The scopes that count as working, although their event loop will not let them."""
    with execution.monitor:
        gate = execution.gate
        scopes = {scope for ticket in [*gate.running, *gate.waiting] for scope in ticket.chain()}
        return {scope for scope in scopes if scope.working}


class _Console:
    """Typed code runs on the paused thread, as a connection or a lock there may require."""

    def __init__(self, execution: Execution, hold: Hold) -> None:
        self._execution = execution
        self._hold = hold
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Work] | None] = queue.SimpleQueue()
        self._has_left = False
        assert hold.stop.stack is not None
        hold.stop.stack.carry_out = self._carry_out
        hold.when_released(self._leave)

    def serve(self) -> None:
        while True:
            with suppress(queue.Empty):
                if (job := self._jobs.get(timeout=_LOOK_SECONDS)) is None:
                    return
                fulfil(*job)
            if self._execution.over:  # It was cancelled, and no command will come.
                with self._execution.monitor:
                    self._leave()

    def _leave(self) -> None:
        self._has_left = True
        self._jobs.put(None)

    def _carry_out(self, work: Work) -> Any:
        future: Future[Any] = Future()
        with self._execution.monitor:
            if self._has_left:
                raise RunStateError("This run has moved on from that line.")
            self._jobs.put((future, work))
        return future.result()
