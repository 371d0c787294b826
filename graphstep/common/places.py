"""The one number that names a place in a run, on every screen and in the address."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from graphstep.errors import NotFoundError
from graphstep.views import Moment

_NAME = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


class Places:
    """A run's snapshots, each named by the steps that were done by then.

    `8` is the snapshot after step 8, and `0` the start. Entering a subgraph, an answer or a new
    input makes a snapshot with no step, so those that follow `8` are `8.1`, `8.2` and so on.
    """

    def __init__(self, moments: Iterable[Moment] = ()) -> None:
        self._done: list[int] = []
        self._numbers: dict[int, int] = {}
        self._steps: list[int] = []
        self.extend(moments)

    def extend(self, moments: Iterable[Moment]) -> None:
        for moment in moments:
            for step in moment.steps:
                if step.outcome in ("done", "cached"):
                    self._steps.append(step.id)
                    self._numbers[step.id] = len(self._steps)
            self._done.append(len(self._steps))

    def name(self, index: int, step: int | None = None) -> str:
        """`step` is the id of one of several parallel steps that led to the snapshot."""
        if step in self._numbers:
            return str(self._numbers[step])
        done = self._done[index]
        later = index - bisect_left(self._done, done)
        return f"{done}.{later}" if later else str(done)

    def phrase(self, index: int, step: int | None = None) -> str:
        """The name as part of a sentence."""
        return place_phrase(self.name(index, step))

    def index(self, name: str) -> int:
        """The snapshot of that name. For one of several parallel steps, the one after them."""
        if match := _NAME.fullmatch(name):
            done, later = int(match[1]), int(match[2] or 0)
            index = bisect_left(self._done, done) + later
            if index < (bisect_right(self._done, done) if later else len(self._done)):
                return index
        last = self.name(len(self._done) - 1) if self._done else "0"
        raise NotFoundError(f"This run has no step {name[:20]}. It goes from 0 to {last}.")

    def step(self, name: str) -> int | None:
        """The id of the step that a name stands for, if it stands for one."""
        number = int(name) if _NAME.fullmatch(name) and "." not in name else 0
        return self._steps[number - 1] if 0 < number <= len(self._steps) else None


def place_phrase(name: str) -> str:
    return "at the start" if name == "0" else f"after step {name}"
