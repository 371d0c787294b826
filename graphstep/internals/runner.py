"""LangGraph's task runner, subclassed to report each task's end and to discount pauses."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langgraph.pregel._runner import PregelRunner
from langgraph.types import PregelExecutableTask

from graphstep.internals.tasks import watched
from graphstep.internals.watching import FrameWatch

_MANY_TASKS = 32
_SECONDS_PER_TASK = 0.0001


class WatchedRunner(PregelRunner):
    """Holds `step_timeout` against the time that tasks work, and not against the clock."""

    def __init__(self, frame: FrameWatch, **options: Any) -> None:
        super().__init__(**options)
        self._frame = frame

    def commit(self, task: PregelExecutableTask, exception: BaseException | None) -> None:
        try:
            super().commit(task, exception)
        finally:
            if ours := watched(task):
                ours.watch.finish(exception)

    def tick(self, tasks: Any, *, timeout: float | None = None, **options: Any) -> Iterator[None]:
        for _ in super().tick(tasks, **options):
            yield
            # LangGraph looks at every unfinished task each time that it wakes. Letting a
            # few finish first keeps thousands of Sends from taking quadratic time.
            if (unfinished := self._frame.unfinished()) > _MANY_TASKS:
                time.sleep(unfinished * _SECONDS_PER_TASK)
        # Like LangGraph's, this cannot stop a sync node, and raises once that has returned.
        if timeout and self._frame.longest_task() > timeout:
            raise TimeoutError("Timed out")

    def atick(
        self, tasks: Any, *, timeout: float | None = None, **options: Any
    ) -> AsyncIterator[None]:
        ticks = super().atick(tasks, **options)
        return self._within(timeout, ticks) if timeout else ticks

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
