"""LangGraph's task runner, subclassed to report each task's end and to discount pauses."""

from __future__ import annotations

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langgraph.errors import GraphBubbleUp
from langgraph.pregel._runner import PregelRunner
from langgraph.types import PregelExecutableTask

from graphstep.compat.loop import FrameWatch
from graphstep.compat.tasks import watched

_MANY_TASKS = 32
_SECONDS_PER_TASK = 0.0001


class WatchedRunner(PregelRunner):
    """Holds `step_timeout` against the time that tasks work, and not against the clock.

    LangGraph looks at every unfinished task each time that one ends. While many are left and
    none has failed, it is made to rest between looks, or stepping would take quadratic time.
    """

    def report_to(self, frame: FrameWatch, *, is_async: bool) -> None:
        """Finish the change of a plain runner into one of this class."""
        self._frame = frame
        self._has_failed = False
        self._look: Any = asyncio.Event() if is_async else threading.Event()
        self._look.set()

    def commit(self, task: PregelExecutableTask, exception: BaseException | None) -> None:
        try:
            super().commit(task, exception)
        finally:
            if ours := watched(task):
                ours.watch.finish(exception)
            if not isinstance(exception, GraphBubbleUp | None):
                self._has_failed = True
            if self._has_failed or self._frame.unfinished() <= _MANY_TASKS:
                self._look.set()
            else:
                self._look.clear()

    def tick(self, tasks: Any, *, timeout: float | None = None, **options: Any) -> Iterator[None]:
        self._has_failed = False
        for _ in super().tick(tasks, **options):
            yield
            self._look.wait(self._rest())
        # Like LangGraph's, this cannot stop a sync node, and raises once that has returned.
        if timeout and self._frame.longest_task() > timeout:
            raise TimeoutError("Timed out")

    async def atick(
        self, tasks: Any, *, timeout: float | None = None, **options: Any
    ) -> AsyncIterator[None]:
        self._has_failed = False
        ticks = super().atick(tasks, **options)
        async for _ in self._within(timeout, ticks) if timeout else ticks:
            yield
            if not self._look.is_set():
                # In a context of its own, the timer does not wait out a pause.
                timer = asyncio.get_running_loop().call_later(
                    self._rest(), self._look.set, context=contextvars.Context()
                )
                await self._look.wait()
                timer.cancel()

    def _rest(self) -> float:
        return self._frame.unfinished() * _SECONDS_PER_TASK

    async def _within(self, timeout: float, ticks: AsyncIterator[None]) -> AsyncIterator[None]:
        async def expire(deadline: asyncio.Timeout) -> None:
            while (left := timeout - self._frame.longest_task()) > 0:
                await asyncio.sleep(max(left, 0.01))
            deadline.reschedule(0)

        while True:
            async with asyncio.timeout(None) as deadline:
                watchdog = asyncio.create_task(expire(deadline))
                try:
                    await anext(ticks)
                except StopAsyncIteration:
                    return
                finally:
                    watchdog.cancel()
            yield
