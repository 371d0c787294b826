"""A stop at a line, and what stepping by line looks for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from types import FrameType
from typing import Literal

from graphstep.engine.scopes import Scope
from graphstep.engine.stops import Stop, StopTest


@dataclass(eq=False, kw_only=True)
class LineStop(Stop):
    frame: FrameType
    is_routine: bool = False

    @property
    def is_alone(self) -> bool:
        return True

    def further_out(self, how: Literal["over", "out"]) -> StopTest:
        frames = [each.frame for each in self.stack.frames] if self.stack else []
        return NextLine(self.task, frames, leaving=self.frame if how == "out" else None)


class NextLine:
    """The next line of the task that a command moves, or of a task around that.

    While any of the frames `within` has not ended, only a line of one of those will do, and none
    of `leaving`. They are kept by identity, since a coroutine's callers come and go.
    """

    def __init__(
        self, start: Scope, within: Iterable[FrameType] = (), leaving: FrameType | None = None
    ) -> None:
        self._around = set(start.chain())
        self._within = set(within)
        self._leaving = leaving

    def __call__(self, stop: Stop) -> bool:
        return isinstance(stop, LineStop) and self.takes(stop.task, stop.frame)

    def is_for(self, task: Scope) -> bool:
        return task in self._around

    def takes(self, task: Scope, frame: FrameType) -> bool:
        is_near = not self._within or (frame in self._within and frame is not self._leaving)
        return is_near and self.is_for(task)

    def left(self, frame: FrameType) -> None:
        self._within.discard(frame)

    def arrive(self) -> None:
        """A task may have several threads, and one step pauses only one of them."""
        self._around, self._within, self._leaving = set(), set(), None
