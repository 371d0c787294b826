"""The tree of what a run is doing: graphs hold tasks, and tasks hold graphs and tasks.

Each scope counts the work going on inside it. That one number tells when a run is at
rest, and stops a scope's clock while the debugger is all that it waits for.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator


class Scope:
    """A part of a run. It is at work unless it waits, has ended, or has parts of its own."""

    def __init__(self, parent: Scope | None, *, waiting: bool = False) -> None:
        self.parent = parent
        self.level: int = parent.level + 1 if parent else 0
        self.waiting = waiting
        self.ended = False
        self.unheld = False
        """Whatever begins inside it is let through at once."""
        self.hurried = False
        """Whatever begins inside it is let through at once, unless a breakpoint matches."""
        self.children = 0
        self.working = 0
        self._born = time.monotonic()
        self._ended_at: float | None = None
        # One tuple, so that a timer on another thread never reads half of an update.
        self._held: tuple[float, float | None] = (0.0, self._born)
        self._on_wake: list[Callable[[float], None]] = []
        self._spread(self._works())
        if parent:
            parent._change_children(1)

    def chain(self) -> Iterator[Scope]:
        """Itself, then each scope around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def held_seconds(self) -> float:
        total, since = self._held
        return total if since is None else total + time.monotonic() - since

    def seconds(self) -> float:
        """How long it has worked."""
        return max(0.0, (self._ended_at or time.monotonic()) - self._born - self.held_seconds())

    def on_wake(self, callback: Callable[[float], None]) -> None:
        self._on_wake.append(callback)

    def discount(self, seconds: float) -> None:
        """Count some time as held, in which it seemed to work and could not."""
        if not self.ended:
            self._held = (self._held[0] + seconds, self._held[1])
            for callback in self._on_wake:
                callback(seconds)

    def begin(self) -> None:
        self.waiting = False
        self._spread(self._works())

    def end(self) -> None:
        worked = self._works()
        self._held, self._ended_at = (self.held_seconds(), None), time.monotonic()
        self.ended, self.waiting = True, False
        # The parent takes up the work before this drops it, so that no false rest shows.
        if self.parent and not self.children:
            self.parent._change_children(-1)
        self._spread(-worked)

    def children_changed(self) -> None:
        """A part began or ended."""

    def _works(self) -> int:
        return int(not (self.waiting or self.ended or self.children))

    def _change_children(self, by: int) -> None:
        before = self._works()
        self.children += by
        self.children_changed()
        if self.ended and not self.children and self.parent:
            self.parent._change_children(-1)
        self._spread(self._works() - before)

    def _spread(self, change: int) -> None:
        if not change:
            return
        now = time.monotonic()
        for scope in self.chain():
            scope.working += change
            total, since = scope._held
            if since is not None and scope.working:
                scope._held = (total + now - since, None)
                for callback in scope._on_wake:
                    callback(now - since)
            elif since is None and not scope.working and not scope.ended:
                scope._held = (total, now)
