"""The event loop that async graphs run on, unless they are awaited on their caller's.

All such runs share one loop, since HTTP clients and locks made at import time belong to the
first loop that uses them.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import Any

from graphstep.common.threads import fulfil_in_thread
from graphstep.compat import hooks
from graphstep.compat.loop_lending import LendableLoop

_THREAD_NAME = "graphstep-event-loop"


class ThreadPerCall(concurrent.futures.ThreadPoolExecutor):
    """A sync node paused in a subgraph keeps its thread, which would drain a fixed pool."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        future: concurrent.futures.Future[Any] = concurrent.futures.Future()
        future.set_running_or_notify_cancel()

        def work() -> Any:
            with hooks.installed():  # A stopped node's thread runs on, and must start nothing.
                return fn(*args, **kwargs)

        fulfil_in_thread(future, work)
        return future


class SharedLoop(LendableLoop):
    def responds(self, timeout: float) -> bool:
        answered = threading.Event()
        self.call_soon_threadsafe(answered.set)
        return answered.wait(timeout)


class _Shared:
    lock = threading.Lock()
    loop: SharedLoop | None = None


def shared_loop() -> SharedLoop:
    with _Shared.lock:
        if _Shared.loop is None:
            _Shared.loop = loop = SharedLoop()
            loop.set_default_executor(ThreadPerCall())
            threading.Thread(target=loop.serve, name=_THREAD_NAME, daemon=True).start()
        return _Shared.loop


def abandon_if_blocked(loop: SharedLoop) -> None:
    """Give later runs a new loop, if a stopped node blocks this one."""
    if not loop.responds(0.25):
        with _Shared.lock:
            if _Shared.loop is loop:
                _Shared.loop = None


def running_loop() -> asyncio.AbstractEventLoop | None:
    """The event loop that the calling code runs on, if any."""
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def on_shared_loop() -> bool:
    """Whether blocking this thread would freeze every async run."""
    return threading.current_thread().name == _THREAD_NAME
