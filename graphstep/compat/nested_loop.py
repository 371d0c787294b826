"""Letting an event loop work while a blocking call on its own thread waits for it."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Nothing(asyncio.Handle):
    """Stands in the queue of due callbacks for one that has been run ahead of its turn."""


def can_nest(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether it is one of asyncio's own. uvloop is not."""
    return isinstance(loop, asyncio.BaseEventLoop)


def is_stopping(loop: Any) -> bool:
    """Whether it will stop as soon as the callback that we are inside of returns."""
    return bool(loop._stopping)


@contextmanager
def released(condition: Any) -> Iterator[None]:
    """Let go of a `threading.Condition` for a block, however often this thread has taken it."""
    held = condition._release_save()
    try:
        yield
    finally:
        condition._acquire_restore(held)


def run_once(loop: Any, timeout: float | None) -> None:
    """From a callback of the loop: run those that are due, or wait for one up to `timeout`."""
    ready, task = loop._ready, asyncio.current_task(loop)
    counted_on = len(ready)  # The turn of the loop that we are inside of takes up to so many.
    while ready and isinstance(ready[0], _Nothing):
        ready.popleft()
    blank = contextvars.Context()
    timer = None if timeout is None else loop.call_later(timeout, int, context=blank)
    if task:
        asyncio._leave_task(loop, task)
    try:
        loop._run_once()
    finally:
        if task:
            asyncio._enter_task(loop, task)
        if timer:
            timer.cancel()
        nothing = _Nothing(int, (), loop, blank)
        nothing.cancel()
        ready.extendleft([nothing] * (counted_on - len(ready)))
