"""What a workshop's screens may ask of a worker: the shown run, lessons and the lent model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from graphstep.views import RunView
from graphstep.worker.services import Call, call, served_by

NOT_SHOWN = "The teacher is not showing that run."


@dataclass(frozen=True)
class StopCount:
    question: str
    reached: int
    answered: int
    right: int


@dataclass(frozen=True)
class Headcount:
    """How far the room has come in one lesson."""

    graph: str
    title: str
    stops: tuple[StopCount, ...]

    @property
    def under_way(self) -> int:
        """How many have begun it, and not finished."""
        return self.stops[0].reached - self.stops[-1].answered


@served_by("graphstep.features.workshop.teaching:TeachingService")
class Teaching(Protocol):
    """A workshop shows one run at a time, of whichever project."""

    @call(repeatable=True, who="guest")
    def shown(self) -> RunView | None:
        """The run that the teacher shows, if it is of this project."""

    @call(repeatable=True, who="guest")
    def watch(self, asked: Call) -> Any:
        """Carry out a `viewer` call, if it is about the shown run or its graph."""

    @call(who="guest")
    def fork(self, run_id: str, at: int) -> RunView:
        """A run of the asker's own, paused at a snapshot of the shown one."""

    @call(who="guest")
    def reach(self, lesson: int, stop: int, right: bool | None) -> None:
        """The asker is at a stop, and has predicted rightly, wrongly or not yet."""

    # The teacher's alone

    def show(self, run_id: str | None) -> None: ...

    @call(repeatable=True)
    def headcounts(self) -> tuple[Headcount, ...]:
        """Of the lessons that anyone has begun: the busiest first, and then the latest."""

    def forget_headcounts(self) -> None: ...

    @call(repeatable=True)
    def calls_made(self) -> int:
        """How many calls of real models all visitors have been charged for."""


@dataclass(frozen=True)
class Loan:
    chosen: bool
    """Whether the visitor's new runs use the lent model, and not the offline one."""
    calls_left: int
    is_rooms: bool
    """Whether those are all that the room has left, so that others may use them up first."""


@served_by("graphstep.features.workshop.lending:LendingService")
class Lending(Protocol):
    @call(repeatable=True, who="guest")
    def loan(self) -> Loan: ...

    @call(who="guest")
    def choose(self, lent: bool) -> None: ...
