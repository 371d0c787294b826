"""The commands that move a run: Step, Into, Line, Over, Out, Continue, Play, Pause and Stop."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Protocol, Self

from graphstep import views
from graphstep.engine.breakpoints import Breakpoints, StopConditions
from graphstep.engine.driver import Driver
from graphstep.engine.gate import Gate, Goal, Hold, Ticket
from graphstep.engine.known_names import KnownNames
from graphstep.engine.lines import pausing
from graphstep.engine.lines.goals import LineStop, NextLine
from graphstep.engine.reader import RunReader
from graphstep.engine.scopes import Scope
from graphstep.engine.stack import FrameScope
from graphstep.engine.stops import Stop, next_stop
from graphstep.engine.task import Task
from graphstep.errors import InputError, RunStateError
from graphstep.views import Budget

_WHAT_NOW = {
    "running": "is busy. Wait for it, or pause it",
    "paused": "is paused. Step or resume it",
    "interrupted": "waits for an answer. Answer it",
    "finished": "has finished. Give it a follow-up, or fork it",
    "failed": "has failed. Retry it, or fork it",
    "stopped": "was stopped. Fork it, or start another",
}


class RunOwner(Protocol):
    """What a run needs of its `Debugger`."""

    names: KnownNames

    def check_open(self) -> None: ...

    def ignored_keys(self, input: object) -> list[str]: ...

    def delete(self, run_id: str) -> None: ...

    def fork(
        self,
        source: Any,
        edit: Any,
        *,
        replay: bool,
        run_tools: bool | Collection[str] = False,
        route: bool = False,
        instead: str | None = None,
        what: str = "",
    ) -> Any: ...


class Stepping:
    """The part of `Run` that moves it. Each command returns the run once it is at rest."""

    def __init__(self, debugger: RunOwner, driver: Driver, breakpoints: Breakpoints) -> None:
        self.id = driver.run_id
        self.driver = driver
        self.reader = RunReader(driver)
        self._debugger = debugger
        self._breakpoints = breakpoints
        self._monitor = driver.monitor
        self._pauses = 0

    @property
    def status(self) -> views.Status:
        with self._monitor:
            return self.driver.status

    @property
    def next(self) -> list[str]:
        """The tasks that wait, sorted."""
        with self._monitor:
            return sorted(task.name for task in self.reader.waiting(details=False))

    @property
    def where(self) -> views.Where | None:
        """Where the run is paused: before a task, or at a stop inside one. Otherwise None."""
        with self._monitor:
            return self.reader.where()

    def step(self, name: str | None = None) -> Self:
        """Run one task, or enter it if it is a subgraph. `name` picks among those waiting."""

        def aim(gate: Gate) -> None:
            ticket = pick(gate, name)
            whole = task_of(ticket) if _stepped_to(ticket) else ticket
            gate.aim(Goal(None, self._watch(), whole=whole), ticket)

        return self._move(aim, one_task=True)

    def step_into(self, name: str | None = None) -> Self:
        """Run to the next layer, retry, model call or tool call; where there is none, `step`."""

        def aim(gate: Gate) -> None:
            ticket = pick(gate, name)
            gate.aim(Goal(None, self._watch(), until=next_stop(ticket)), ticket)

        return self._move(aim, one_task=True)

    def step_line(self, name: str | None = None, budget: Budget | None = None) -> Self:
        """Run to the next line of the user's own code: in a function that this one calls, if any.

        From a task's last line it goes on to the first of the next task that has one.
        """
        watch = self._watch(budget)

        def aim(gate: Gate) -> None:
            nonlocal name
            ticket, name = pick(gate, name), None
            gate.aim(Goal(None, watch, until=NextLine(ticket)), ticket)

        with self._monitor:
            pauses = self._pauses
            while self._move(aim, one_task=True).status == "paused":
                live = self.driver.live
                if not live or pauses != self._pauses or isinstance(self.reader.stop(), LineStop):
                    break
                live.gate.pause(watch.spent() or "")
                if live.gate.reason:
                    break
        return self

    def step_over(self, name: str | None = None, budget: Budget | None = None) -> Self:
        """Run one task to its end, with all that is inside it.

        From a layer or a call, run just that, and pause where it has returned. From a line, run
        to the function's next line.
        """
        watch = self._watch(budget)

        def aim(gate: Gate) -> None:
            ticket = pick(gate, name)
            stop = _stepped_to(ticket)
            until = stop.further_out("over") if stop else None
            gate.aim(Goal(task_of(ticket), watch, until=until), ticket)

        return self._move(aim, one_task=True)

    def step_out(self, budget: Budget | None = None, *, name: str | None = None) -> Self:
        """Run to the end of the subgraph that the next task is in.

        From a layer or a call, run until the layer round it has returned, or else the task. From
        a line, run until the function has returned. `name` picks among the waiting tasks.
        """
        watch = self._watch(budget)

        def aim(gate: Gate) -> None:
            ticket = pick(gate, name)
            if stop := _stepped_to(ticket):
                gate.aim(Goal(task_of(ticket), watch, until=stop.further_out("out")), ticket)
                return
            caller: Scope | None = task_of(ticket).caller
            gate.aim(Goal(caller or gate.root, watch))

        return self._move(aim)

    def resume(self, budget: Budget | None = None) -> Self:
        """Continue to a breakpoint, an interrupt or the end, or until the budget is spent.

        It may be called while a step is busy, to let through the tasks that it waits for.
        """
        return self if self.status == "finished" else self._continue(self._watch(budget))

    def run_to(self, node: str, budget: Budget | None = None) -> Self:
        """Continue, and pause before the node is next about to run."""
        with self._monitor:
            shown = self.reader.topology().nodes
        seen = [each.name for each in shown if each.kind not in ("start", "end")]
        self._debugger.names.check_node(node, seen)
        return self._continue(self._watch(budget, node=node))

    def play(self, seconds: float, budget: Budget | None = None) -> Self:
        """Step every so many seconds, until whatever would end a Continue."""
        if not 0 <= seconds <= 3600:
            raise InputError(f"The pace must be 0 to 3,600 seconds a step, not {seconds}.")
        goal = Goal(None, self._watch(budget))

        def aim(gate: Gate) -> None:
            gate.aim(goal, gate.first_in_line())

        def taken_over() -> bool:
            return self._pauses != pauses or self.driver.status != "paused"

        with self._monitor:
            pauses = self._pauses
            while self._move(aim, one_task=True).status == "paused":
                live = self.driver.live
                if live and (spent := goal.conditions.spent()):
                    live.gate.pause(spent)
                if not live or live.gate.reason or self._monitor.wait_for(taken_over, seconds):
                    break
        return self

    def pause(self) -> Self:
        """Let no further task start. Those that have begun go on to their end."""
        with self._monitor:
            self._pauses += 1
            if live := self.driver.live:
                live.gate.pause()
            self._monitor.changed()
        return self

    def stop(self) -> Self:
        """End the run at once. Whatever a busy node does from now on is discarded."""
        with self._monitor:
            self.driver.refresh()
            execution = self.driver.live
            if execution:
                execution.flush()
                execution.halt()
            if self.driver.history.status not in ("finished", "stopped"):
                recorder = self.driver.recorder()
                recorder.add("end", {"status": "stopped"})
                recorder.flush()
            self.driver.on_rest()
            self._monitor.changed()
        if execution:
            execution.free_event_loop()
        return self

    def wait_ended(self, timeout: float) -> bool:
        """Whether the run's threads have ended, waiting up to `timeout` seconds for that."""
        execution = self.driver.execution
        return execution is None or execution.wait_ended(timeout)

    def _watch(self, budget: Budget | None = None, **until: Any) -> StopConditions:
        return StopConditions(self._breakpoints, budget, **until)

    def _require(self, *allowed: views.Status) -> None:
        self._debugger.check_open()
        self.driver.refresh()
        self.driver.check_loop()
        if (status := self.driver.status) not in allowed:
            raise RunStateError(f"This run {_WHAT_NOW[status]}.")

    def _continue(self, watch: StopConditions) -> Self:
        with self._monitor:
            self._require("paused", "running")
            self._pauses += 1  # It takes over from Play.
            with self.driver.command():
                self._advance(lambda gate: gate.aim(Goal(gate.root, watch)))
        return self

    def _move(self, aim: Callable[[Gate], None], *, one_task: bool = False) -> Self:
        with self._monitor:
            self._require("paused")
            with self.driver.command():
                self._advance(aim, one_task=one_task)
        return self

    def _position(self) -> tuple[int, list[str]]:
        return len(self.driver.history.completed), self.next

    def _advance(self, aim: Callable[[Gate], None], *, one_task: bool = False) -> None:
        driver = self.driver
        if driver.live is None:
            shown, pauses = self._position(), self._pauses
            driver.check_ready()
            recorder = driver.recorder()
            for notice in self.reader.cold_notices():
                recorder.notice(notice)
            recorder.flush()
            # The tasks that had begun run again by themselves, and may come to a stop.
            driver.launch(self._inside_tasks())
            # A run cut off in mid-step gets further on the way back in, and that is the step.
            is_held = driver.live and driver.live.gate.reason
            if pauses != self._pauses or (self._position() != shown if one_task else is_held):
                return
        if live := driver.live:
            self._breakpoints.prime(live.frames)
            aim(live.gate)
            self._listen_for_lines()
            driver.rest()

    def _listen_for_lines(self) -> None:
        for task in self.reader.running():
            pausing.update(task)

    def _inside_tasks(self) -> Goal:
        """The goal of a launch, at which only a breakpoint inside a task can be met."""
        inside = [point for point in self._breakpoints.points if point.is_inside_a_task]
        return Goal(None, StopConditions(Breakpoints(inside)))


def task_of(ticket: Ticket) -> Task:
    return next(scope for scope in ticket.chain() if isinstance(scope, Task))


def _stepped_to(ticket: Ticket) -> Stop | None:
    """The stop that a ticket waits at: a line, one among layers, or one that was stepped to."""
    if not isinstance(ticket, Hold):
        return None
    stop = ticket.stop
    return stop if stop.where.hook or isinstance(stop, LineStop) or not ticket.reason else None


def pick(gate: Gate, wanted: str | None) -> Ticket:
    """A waiting task by its id, by its name, or as `name#n` for the nth of that name.

    The id of a sub-agent in the trace stands for the next task inside it.
    """
    if wanted is None:
        return gate.first_in_line()
    counts: dict[str, int] = {}
    # A node's name stands for a pause inside it, if it has one, before a task yet to begin.
    for ticket in sorted(gate.waiting, key=lambda t: (t.model is None, not _stepped_to(t))):
        n = counts[ticket.name] = counts.get(ticket.name, -1) + 1
        if wanted in (ticket.key, ticket.name, f"{ticket.name}#{n}"):
            return ticket
    frames = (scope for ticket in gate.waiting for scope in ticket.chain())
    if frame := next((f for f in frames if isinstance(f, FrameScope) and f.key == wanted), None):
        return max((t for t in gate.waiting if frame in t.chain()), key=lambda t: t.level)
    raise InputError(f"`{wanted}` is not waiting. These are: {', '.join(sorted(counts))}.")
