"""The gate: every task waits here, and goes through when the user's command says so."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from graphstep.compat.nested_loop import can_nest, released, run_once
from graphstep.compat.watching import Halted
from graphstep.engine.breakpoints import StopConditions
from graphstep.engine.event_loop import on_shared_loop, running_loop
from graphstep.engine.lines.call_stack import CallStack
from graphstep.engine.scopes import Scope
from graphstep.engine.stops import Stop, StopTest
from graphstep.errors import RunStateError

# A node that starts subgraphs on threads or with `gather` does not say how many will
# come. A late one is harmless: it joins those that wait.
_SETTLE_SECONDS = 0.05


class Monitor(threading.Condition):
    """A run's one lock, with a version that rises at every change."""

    version = 0
    event_loop: asyncio.AbstractEventLoop | None = None
    """The loop that the run was last on, if it is async."""
    is_awaited = False
    """The code that commands the run is a coroutine on the run's loop."""
    nested_in: asyncio.AbstractEventLoop | None = None
    """The run's loop, while a blocking call on its own thread keeps it going."""
    _watchers = 0

    def changed(self, *, may_rest: bool = True) -> None:
        # By the clock, so that it goes on rising when the run is opened by a new process.
        self.version = max(self.version + 1, time.time_ns() // 1000)
        # A command waits only for rest. Waking it at every step would slow the steps.
        if may_rest or self._watchers:
            self.notify_all()

    def notify_all(self) -> None:
        super().notify_all()
        if self.nested_in:
            self.nested_in.call_soon_threadsafe(int, context=contextvars.Context())

    def wait(self, timeout: float | None = None) -> bool:
        """On the thread of the run's own event loop, it keeps that loop going meanwhile."""
        loop = running_loop()
        if loop is None or loop is not self.event_loop or not can_nest(loop):
            return super().wait(timeout)
        outer, self.nested_in = self.nested_in, loop
        try:
            with released(self):
                run_once(loop, timeout)
        finally:
            self.nested_in = outer
        return True

    def is_held_here(self) -> bool:
        return bool(self._is_owned())  # type: ignore[attr-defined]

    def wait_change(self, version: int, timeout: float) -> None:
        self._watchers += 1
        try:
            self.wait_for(lambda: self.version != version, timeout)
        finally:
            self._watchers -= 1


@dataclass(eq=False)
class ConcurrencySlots:
    """How many of a graph's tasks may run at once."""

    limit: int | None
    is_users: bool
    """The limit is `max_concurrency`, which holds even for a task picked by hand."""
    taken: int = 0
    closed: bool = False
    queue: deque[Ticket] = field(default_factory=deque)
    """The tickets that would have gone through, had a slot been free."""

    @property
    def full(self) -> bool:
        return self.limit is not None and self.taken >= self.limit


@dataclass(frozen=True)
class Goal:
    """What a command lets through, besides the one task that it may have picked."""

    within: Scope | None
    conditions: StopConditions
    whole: Ticket | None = None
    """The task that Step picked, which is not paused in the middle, at a tool or a model."""
    until: StopTest | None = None
    """Picks the stops inside tasks to pause at, besides those that breakpoints match."""


class Ticket(Scope):
    """Something that waits at the gate: a task, or a call that is held inside one."""

    model: object = None
    """The `ModelCall` that waits, if that is what this ticket is."""

    def __init__(
        self, gate: Gate, parent: Scope, key: str, name: str, slots: ConcurrencySlots | None = None
    ) -> None:
        self.gate = gate
        self.key = key
        self.name = name
        self.slots = slots
        self.released = False
        self.caught = False
        """A breakpoint has matched it, so only a command lets it through."""
        self.blocked_on: Scope | None = None
        self._callback: Callable[[], None] | None = None
        super().__init__(parent, waiting=True)
        gate.enqueue(self)

    def detail(self) -> str:
        return ""

    def goes_on(self) -> None:
        """Its code is about to run on the calling thread, at first or after a wait."""

    def children_changed(self) -> None:
        self.gate.unsettled[self] = time.monotonic()

    def when_released(self, callback: Callable[[], None]) -> None:
        with self.gate.monitor:
            if self.released:
                callback()
            else:
                self._callback = callback

    def wait(self) -> None:
        if not self.released:
            released = threading.Event()
            self.when_released(released.set)
            released.wait()
        self.gate.check()
        self.goes_on()

    async def await_turn(self) -> None:
        if not self.released:
            loop, released = asyncio.get_running_loop(), asyncio.Event()

            def wake() -> None:
                with contextlib.suppress(RuntimeError):  # A node's own loop may be closed.
                    loop.call_soon_threadsafe(released.set)

            self.when_released(wake)
            await released.wait()
        self.gate.check()
        self.goes_on()

    def let_through(self) -> None:
        self.released = True
        self.begin()
        callback, self._callback = self._callback, None
        if callback:
            callback()


class Hold(Ticket):
    """A pause at a stop inside a task. It has a `reason` unless the user stepped there."""

    def __init__(self, task: Ticket, stop: Stop, reason: str, model: object = None) -> None:
        super().__init__(task.gate, task, f"{task.key}:{id(self)}", task.name)
        self.model = model
        self.caught = True
        self.stop = stop
        self.reason = reason
        self._task = task
        stop.stack = stop.stack or CallStack.here()

    def goes_on(self) -> None:
        self._task.goes_on()

    def detail(self) -> str:
        return self.stop.where.detail

    def let_through(self) -> None:
        super().let_through()
        self.gate.retire(self)

    def wait(self) -> None:
        if self.gate.blocks_loop():
            self._leave(blocks_loop=True)
        super().wait()

    async def await_turn(self) -> None:
        try:
            await super().await_turn()
        finally:
            self._leave()

    def _leave(self, *, blocks_loop: bool = False) -> None:
        with self.gate.monitor:
            if self.waiting:
                if blocks_loop:
                    self.gate.ran_past(self.reason)
                self.gate.release(self)


class Gate:
    """Decides which tickets go through. Its callers hold the monitor."""

    def __init__(
        self,
        monitor: Monitor,
        *,
        has_begun: Callable[[str], bool],
        before_release: Callable[[Ticket], None],
    ) -> None:
        self.monitor = monitor
        self.root = Scope(None)
        self.waiting: dict[Ticket, None] = {}
        self.running: dict[Ticket, None] = {}
        self.waiting_names: Counter[str] = Counter()
        self.unsettled: dict[Ticket, float] = {}
        self.goal: Goal | None = None
        self._reasons: set[str] = set()
        self.halted = False
        self._has_begun = has_begun
        self._before_release = before_release
        self._last: Scope = self.root
        self._by_level: defaultdict[int, dict[Ticket, None]] = defaultdict(dict)
        """The waiting tickets by level, so that the first of thousands is found at once."""
        self.event_loop: asyncio.AbstractEventLoop | None = None
        """The loop that an async run is on."""
        self._blocker: Hold | None = None
        self._rests_at: float | None = None

    @property
    def reason(self) -> str:
        """Why the run has paused. Parallel tasks may each have met a breakpoint."""
        return "; ".join(sorted(self._reasons))

    @property
    def blocker(self) -> Hold | None:
        """The pause at a line of async code, if there is one. The run's other tasks wait too."""
        return self._blocker if self._blocker and self._blocker.waiting else None

    @property
    def is_held(self) -> bool:
        """Whether nothing works, or what seems to is being kept from it by a pause at a line."""
        is_due = self._rests_at is not None and self._rests_at <= time.monotonic()
        return not self.root.working or bool(self.blocker) or (is_due and bool(self.waiting))

    def check(self) -> None:
        if self.halted:
            raise Halted

    def blocks_loop(self) -> bool:
        """Whether waiting on this thread would freeze the run's own event loop."""
        return on_shared_loop() or (
            self.event_loop is not None and running_loop() is self.event_loop
        )

    def changed(self) -> None:
        self.monitor.changed(may_rest=not self.root.working)

    # Commands

    def aim(self, goal: Goal, first: Ticket | None = None) -> None:
        if first and first.slots and first.slots.is_users and first.slots.full:
            raise RunStateError(
                f"`{first.name}` cannot start yet: max_concurrency is {first.slots.limit}, and"
                " that many tasks have begun. Step one of those to its end first."
            )
        if first and (blocker := self.blocker) and first is not blocker:
            raise RunStateError(
                f"`{first.name}` cannot move yet: `{blocker.name}` is paused between two `await`s,"
                " where no other async task can run. Step that one on first."
            )
        self.goal, self._reasons, self._rests_at = goal, set(), None
        if first:
            self._last = first
            self.release(first)
        if goal.within:
            self.admit(list(self.waiting))
        self.monitor.changed()

    def pause(self, reason: str = "") -> None:
        """Let no further task through. Those under way are still watched, and may be held."""
        if self.goal and self.goal.within:
            self.goal = replace(self.goal, within=None)
        if reason:
            self._reasons.add(reason)

    def rest_within(self, seconds: float, blocker: Hold | None) -> None:
        """Count as at rest by then, whatever still works; with a `blocker`, at once."""
        self._rests_at = self._rests_at or time.monotonic() + seconds
        self._blocker = blocker or self.blocker
        self.monitor.changed()

    def catch(self, reason: str, where: Scope) -> bool:
        """Pause for a breakpoint. Returns whether the code that met it is able to wait."""
        self.pause(reason)
        if unheld := any(scope.unheld for scope in where.chain()):
            self.ran_past(reason)
        return not unheld

    def ran_past(self, reason: str) -> None:
        """Say that what met a breakpoint has run, since waiting would block the event loop."""
        self._reasons.discard(reason)
        what = f"“{reason}”" if reason else "a call"
        self._reasons.add(f"it ran on past {what}, as a sync call in async code cannot wait")

    def halt(self) -> None:
        """Let everything through, to raise `Halted` instead of running."""
        self.halted, self.goal = True, None
        self.admit(list(self.waiting))
        self.monitor.changed()

    def first_in_line(self) -> Ticket:
        """What Step takes: the deepest ticket, near the one before, and then the oldest."""
        if blocker := self.blocker:
            return blocker
        near = [scope for scope in self._last.chain() if scope.level >= 2 and scope.children]
        return next(
            ticket
            for scope in (*near, self.root)
            for level in sorted(self._by_level, reverse=True)
            for ticket in self._by_level[level]
            if scope in ticket.chain()
        )

    def seconds_to_rest(self) -> float | None:
        """0 when nothing will happen without a command; None while something works."""
        now = time.monotonic()
        if self.blocker:
            return 0
        if self.root.working:
            return None if self._rests_at is None else max(0, self._rests_at - now)
        self.unsettled = {
            ticket: since
            for ticket, since in self.unsettled.items()
            if since + _SETTLE_SECONDS > now
            and ticket.children
            and (ticket.blocked_on is None or ticket.blocked_on.ended)
        }
        return max((since + _SETTLE_SECONDS - now for since in self.unsettled.values()), default=0)

    # Tickets

    def enqueue(self, ticket: Ticket) -> None:
        self.waiting[ticket] = self._by_level[ticket.level][ticket] = None
        if ticket.slots:
            self.waiting_names[ticket.name] += 1

    def admit(self, tickets: Iterable[Ticket]) -> None:
        """Let through those of the tickets that should go, as far as there is room."""
        # Checked once for them all: tasks of one superstep may be waiting for each other.
        if self.goal and self.goal.within and (spent := self.goal.conditions.spent()):
            self.pause(spent)
        for ticket in tickets:
            if not ticket.waiting or not (self.halted or self._is_wanted(ticket)):
                continue
            if ticket.slots and ticket.slots.full and not self.halted:
                ticket.slots.queue.append(ticket)
            else:
                self.release(ticket)

    def release(self, ticket: Ticket) -> None:
        self._before_release(ticket)
        if not ticket.waiting:  # Storing the run failed, and the halt took this along.
            return
        self._dequeue(ticket)
        self.running[ticket] = None
        if ticket.slots:
            ticket.slots.taken += 1
        if self.goal and not ticket.unheld:
            self.goal.conditions.count(nodes=bool(ticket.slots), model_calls=bool(ticket.model))
        ticket.let_through()

    def retire(self, ticket: Ticket) -> None:
        """Take out a ticket that has run, or never will."""
        if ticket.waiting:
            self._dequeue(ticket)
        else:
            del self.running[ticket]
            if ticket.slots:
                ticket.slots.taken -= 1
        ticket.end()
        self.unsettled.pop(ticket, None)

    def refill(self, slots: ConcurrencySlots) -> None:
        """A slot has come free: offer it to the tickets that queue for one."""
        while slots.queue and not slots.full:
            self.admit([slots.queue.popleft()])

    def _dequeue(self, ticket: Ticket) -> None:
        del self.waiting[ticket], self._by_level[ticket.level][ticket]
        if ticket.slots:
            self.waiting_names[ticket.name] -= 1
            if not self.waiting_names[ticket.name]:
                del self.waiting_names[ticket.name]

    def _is_wanted(self, ticket: Ticket) -> bool:
        if ticket.slots and ticket.slots.closed:
            return False
        within = self.goal.within if self.goal else None
        return self._has_begun(ticket.key) or any(
            scope.unheld or scope is within or (scope.hurried and not ticket.caught)
            for scope in ticket.chain()
        )
