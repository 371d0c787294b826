"""Recorded outcomes of calls, and the rule by which a run that repeats the calls gets them.

Equal requests may have different outcomes, so each is numbered as an *occurrence* of its request.
Forks, the order explorer and regression tests all replay by this rule.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Recorded(NamedTuple, Generic[T]):
    request: Hashable
    occurrence: int
    task: str
    outcome: T


class Shelf(Generic[T]):
    """Holds the outcomes. Many runs may read one shelf, each through its own `Turns`."""

    def __init__(self) -> None:
        self._by_request: dict[Hashable, dict[int, Recorded[T]]] = {}
        self._by_task: dict[tuple[Hashable, str], list[Recorded[T]]] = {}

    def __bool__(self) -> bool:
        return bool(self._by_request)

    def put(self, request: Hashable, occurrence: int, task: str, outcome: T) -> None:
        """Keep an outcome, unless that occurrence has one already."""
        known = self._by_request.setdefault(request, {})
        if occurrence not in known:
            known[occurrence] = recorded = Recorded(request, occurrence, task, outcome)
            self._by_task.setdefault((request, task), []).append(recorded)

    def add(self, request: Hashable, task: str, outcome: T) -> None:
        """Keep an outcome as the next occurrence of its request."""
        self.put(request, len(self._by_request.get(request, ())) + 1, task, outcome)

    def get(self, request: Hashable, occurrence: int) -> Recorded[T] | None:
        return self._by_request.get(request, {}).get(occurrence)

    def of_task(self, request: Hashable, task: str) -> Sequence[Recorded[T]]:
        return self._by_task.get((request, task), ())


class _Taken:
    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self.first_free = 1


class Turns:
    """Knows which occurrences of each request one run has had, so that it gets none twice."""

    def __init__(self) -> None:
        self._taken: defaultdict[Hashable, _Taken] = defaultdict(_Taken)

    def due(self, shelf: Shelf[T], task: str, *requests: Hashable) -> Recorded[T] | None:
        """Find the outcome for a call, which may go by several digests. It is not yet taken.

        Parallel tasks with one request each get their own, in whatever order they come.
        """
        for request in requests:
            taken = self._taken[request].numbers
            own = [each for each in shelf.of_task(request, task) if each.occurrence not in taken]
            if own:
                return min(own, key=lambda each: each.occurrence)
        others = (shelf.get(request, self._taken[request].first_free) for request in requests)
        return next(filter(None, others), None)

    def take(self, request: Hashable, occurrence: int | None = None) -> int:
        """Use up an occurrence, by default the first that is free, and return its number."""
        taken = self._taken[request]
        taken.numbers.add(number := occurrence or taken.first_free)
        while taken.first_free in taken.numbers:
            taken.first_free += 1
        return number
