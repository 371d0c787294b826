"""An event loop that another thread can run while one of its coroutines is paused at a line.

A coroutine can only be suspended at an `await`. Anywhere else, pausing it means keeping its thread.
"""

from __future__ import annotations

import asyncio
import contextvars
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from graphstep.compat.nested_loop import is_stopping, run_once

if sys.platform == "win32":
    _PlatformLoop = asyncio.ProactorEventLoop
else:
    _PlatformLoop = asyncio.SelectorEventLoop

ContextTest = Callable[[contextvars.Context], bool]


class _HandOver(SystemExit):
    """Ends `run_forever` between two callbacks. asyncio lets no other kind of error through."""

    def __init__(self) -> None:
        self.done = threading.Event()

    def __call__(self) -> None:
        raise self


class _Ready(deque[asyncio.Handle]):
    """The callbacks that are due. It keeps back the tasks and timers of a paused run."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__()
        self.kept_back: dict[ContextTest, list[asyncio.Handle]] = {}
        self._nothing = asyncio.Handle(lambda: None, (), loop, contextvars.Context())
        self._nothing.cancel()

    def popleft(self) -> asyncio.Handle:
        # A thread that gets the loop back still counts on as many as it had seen.
        handle = super().popleft() if self else self._nothing
        for is_paused, kept in self.kept_back.items():
            if _is_task_or_timer(handle) and is_paused(handle._context):  # type: ignore[attr-defined]
                kept.append(handle)
                return self._nothing
        return handle


def _is_task_or_timer(handle: asyncio.Handle) -> bool:
    """Any other callback may serve a connection that runs share."""
    owner = getattr(handle._callback, "__self__", None)  # type: ignore[attr-defined]
    return isinstance(handle, asyncio.TimerHandle) or isinstance(owner, asyncio.Task)


def is_nested() -> bool:
    """Whether code further down this thread's stack keeps the loop going, and waits to go on."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code is run_once.__code__ for frame, _ in frames)


def run_inside(loop: Any, is_paused: ContextTest, until: Callable[[], bool]) -> None:
    """From a callback of a loop that is not ours to lend: keep it going on this very thread.

    It also returns if the loop is told to stop.
    """
    own, ready = loop._ready, _Ready(loop)
    kept = ready.kept_back[is_paused] = []
    loop._ready = ready
    ready.extendleft(reversed(own))
    own.clear()
    try:
        while not (until() or is_stopping(loop)):
            sys.call_tracing(run_once, (loop, None))
    finally:
        loop._ready = own
        own.extendleft(reversed([*kept, *ready]))


class LendableLoop(_PlatformLoop):
    """One thread runs it at a time. It always comes back to the thread that first served it."""

    def __init__(self) -> None:
        super().__init__()
        self._ready = _Ready(self)
        self._on_arrival: Callable[[], object] = lambda: None

    def serve(self, *, is_home: bool = True) -> None:
        while True:
            # asyncio lets these escape the loop, after it has given them to the task too.
            with suppress(SystemExit, KeyboardInterrupt):
                try:
                    self._on_arrival()
                    self.run_forever()
                except _HandOver as request:
                    request.done.set()
                    if not is_home:
                        return
                    self._ask_back()

    @contextmanager
    def lent(self, is_paused: ContextTest, on_arrival: Callable[[], object]) -> Iterator[None]:
        """From a callback of the loop: have another thread run it meanwhile.

        Tasks whose context `is_paused` wait, so none sees this code halfway between two `await`s.
        Each thread that takes the loop over first calls `on_arrival`.
        """
        task, own = asyncio.current_task(self), threading.current_thread()
        if task:
            asyncio._leave_task(self, task)
        self._ready.kept_back[is_paused] = []
        self._thread_id: int | None = None
        self._on_arrival = on_arrival
        options = {"is_home": False}
        threading.Thread(target=self.serve, kwargs=options, name=own.name, daemon=True).start()
        try:
            yield
        finally:
            self._ask_back()
            self._thread_id = own.ident
            self._ready.extendleft(reversed(self._ready.kept_back.pop(is_paused)))
            if task:
                asyncio._enter_task(self, task)

    def _ask_back(self) -> None:
        request = _HandOver()
        self.call_soon_threadsafe(request, context=contextvars.Context())
        request.done.wait()
