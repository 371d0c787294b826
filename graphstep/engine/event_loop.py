"""The event loop that async graphs run on. Its timers leave out the time spent paused.

All runs share one loop, since HTTP clients and locks made at import time belong to the
first loop that uses them.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from graphstep.common.threads import fulfil_in_thread
from graphstep.compat.watching import current

if sys.platform == "win32":
    _PlatformLoop = asyncio.ProactorEventLoop
else:
    _PlatformLoop = asyncio.SelectorEventLoop

_THREAD_NAME = "graphstep-event-loop"
_LEAST_DELAY = 0.005


class _ThreadPerCall(concurrent.futures.ThreadPoolExecutor):
    """A sync node paused in a subgraph keeps its thread, which would drain a fixed pool."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()
        fulfil_in_thread(future, functools.partial(fn, *args, **kwargs))
        return future


class PausingLoop(_PlatformLoop):
    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> asyncio.TimerHandle:
        caller = current.get() if context is None else context.get(current)
        schedule = functools.partial(super().call_at, context=context)
        if caller is None:
            return schedule(when, callback, *args)
        held_before = caller.held_seconds()

        def fire() -> None:
            if handle.cancelled():
                return
            early = when + caller.held_seconds() - held_before - self.time()
            if early > _LEAST_DELAY:
                schedule(self.time() + early, fire)
            else:
                callback(*args)

        handle = schedule(when, fire)
        return handle

    def serve(self) -> None:
        while True:
            # asyncio lets these escape the loop, after it has given them to the task too.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                self.run_forever()

    def responds(self, timeout: float) -> bool:
        answered = threading.Event()
        self.call_soon_threadsafe(answered.set)
        return answered.wait(timeout)


class _Shared:
    lock = threading.Lock()
    loop: PausingLoop | None = None


def shared_loop() -> PausingLoop:
    with _Shared.lock:
        if _Shared.loop is None:
            _Shared.loop = loop = PausingLoop()
            loop.set_default_executor(_ThreadPerCall())
            threading.Thread(target=loop.serve, name=_THREAD_NAME, daemon=True).start()
        return _Shared.loop


def abandon_if_blocked(loop: PausingLoop) -> None:
    """Give later runs a new loop, if a stopped node blocks this one."""
    if not loop.responds(0.25):
        with _Shared.lock:
            if _Shared.loop is loop:
                _Shared.loop = None


def on_shared_loop() -> bool:
    """Whether blocking this thread would freeze every async run."""
    return threading.current_thread().name == _THREAD_NAME
