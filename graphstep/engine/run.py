"""A run: one line of steps through a graph, and the commands that move it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from langgraph.types import Command, Interrupt

from graphstep import views
from graphstep.engine.breakpoints import Breakpoints, Watch
from graphstep.engine.driver import Driver
from graphstep.engine.gate import Gate, Goal, Ticket
from graphstep.engine.outlook import Outlook
from graphstep.engine.questions import check_answer
from graphstep.engine.recorder import Recorder
from graphstep.engine.scopes import Scope
from graphstep.engine.snapshot import Snapshot
from graphstep.engine.task import Task
from graphstep.errors import InputError, RunStateError
from graphstep.views import Breakpoint, Budget

if TYPE_CHECKING:
    from graphstep.engine.debugger import Debugger

_WHAT_NOW = {
    "running": "is busy. Wait for it, or pause it",
    "paused": "is paused. Step or resume it",
    "interrupted": "waits for an answer. Answer it",
    "finished": "has finished. Give it a follow-up, or fork it",
    "failed": "has failed. Retry it, or fork it",
    "stopped": "was stopped. Fork it, or start another",
}


class Run:
    """Commands return the run once it is at rest. Any thread may call anything."""

    def __init__(self, debugger: Debugger, driver: Driver, breakpoints: Breakpoints) -> None:
        self.id = driver.run_id
        self.driver = driver
        self.outlook = Outlook(driver)
        self._debugger = debugger
        self._breakpoints = breakpoints
        self._monitor = driver.monitor
        self._pauses = 0

    def __repr__(self) -> str:
        return f"<Run {self.id} {self.status} next={self.next}>"

    # Looking

    @property
    def status(self) -> views.Status:
        with self._monitor:
            return self.driver.status

    @property
    def next(self) -> list[str]:
        """The tasks that wait, sorted."""
        with self._monitor:
            return sorted(task.name for task in self.outlook.waiting(details=False))

    @property
    def path(self) -> list[str]:
        """The completed tasks, in order."""
        with self._monitor:
            return [step["name"] for step in self.driver.history.completed.values()]

    @property
    def values(self) -> Any:
        """A copy of the root graph's state."""
        with self._monitor:
            values, one_value = self.outlook.values()
        return next(iter(values.values()), None) if one_value else values

    @property
    def output(self) -> Any:
        """The part of the state that `invoke()` would return."""
        keys, values = self.driver.resources.graph.output_channels, self.values
        if isinstance(keys, str):
            return values
        return {key: values[key] for key in keys if key in values}

    @property
    def interrupts(self) -> list[Interrupt]:
        with self._monitor:
            return self.outlook.interrupts()

    @property
    def error(self) -> views.Failure | None:
        with self._monitor:
            return self.outlook.failure()

    @property
    def breakpoints(self) -> tuple[Breakpoint, ...]:
        return self._breakpoints.points

    @breakpoints.setter
    def breakpoints(self, points: Sequence[Breakpoint]) -> None:
        with self._monitor:
            self._breakpoints.replace(points)
            self.driver.resources.runs.set_breakpoints(self.id, self._breakpoints.points)
            self._monitor.changed()

    def history(self) -> list[Snapshot]:
        """Every snapshot, oldest first, with subgraphs and a fork's ancestors."""
        with self._monitor:
            states = self.driver.states
            return [Snapshot(event, states) for event in self.driver.history.snapshots]

    def view(self) -> views.RunView:
        with self._monitor:
            self.driver.refresh()
            return self.outlook.view(self.breakpoints)

    def wait_change(self, version: int, timeout: float) -> None:
        """Return once the version of `view()` is another, or the time is up."""
        with self._monitor:
            self._monitor.wait_for(lambda: self._monitor.version != version, timeout)

    def touch(self) -> None:
        """Raise the version, for a caller that shows more of the run than `view()` does."""
        with self._monitor:
            self._monitor.changed()

    # Moving

    def step(self, name: str | None = None) -> Self:
        """Run one task, or enter it if it is a subgraph. `name` picks among those waiting."""
        goal = Goal(None, self._watch(), holds=False)
        return self._move(lambda gate: gate.aim(goal, _pick(gate, name)), one_task=True)

    def step_over(self, name: str | None = None, budget: Budget | None = None) -> Self:
        """Run one task to its end, with all that is inside it."""
        watch = self._watch(budget)

        def aim(gate: Gate) -> None:
            ticket = _pick(gate, name)
            gate.aim(Goal(_task_of(ticket), watch), ticket)

        return self._move(aim, one_task=True)

    def step_out(self, budget: Budget | None = None) -> Self:
        """Run to the end of the subgraph that the next task is in."""
        watch = self._watch(budget)

        def aim(gate: Gate) -> None:
            caller: Scope | None = _task_of(gate.first_in_line()).caller
            gate.aim(Goal(caller or gate.root, watch))

        return self._move(aim)

    def resume(self, budget: Budget | None = None) -> Self:
        """Continue to a breakpoint, an interrupt or the end, or until the budget is spent.

        It may be called while a step is busy, to let through the tasks that it waits for.
        """
        return self._continue(self._watch(budget))

    def run_to(self, node: str, budget: Budget | None = None) -> Self:
        """Continue, and pause before the node is next about to run."""
        names = self.driver.resources.graph.nodes
        if not any(node == name or node.startswith(f"{name}/") for name in names):
            raise InputError(f"The graph has no node `{node}`. Name an inner one as outer/inner.")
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
                if live and (spent := goal.watch.spent()):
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
            self._monitor.changed()
        if execution:
            execution.free_event_loop()
        return self

    def wait_ended(self, timeout: float) -> bool:
        """Whether the run's threads have ended, waiting up to `timeout` seconds for that."""
        execution = self.driver.execution
        return execution is None or execution.wait_ended(timeout)

    # Answering

    def check_answers(self, answers: Mapping[str, Any]) -> None:
        """Raise what `answer` would raise, and do nothing."""
        with self._monitor:
            self._require("interrupted")
            self._check_answers(answers)

    def answer(self, answers: Mapping[str, Any]) -> Self:
        """Answer interrupts by id. Their nodes run again, and the run pauses after them."""
        with self._monitor:
            self.check_answers(answers)
            end, earlier = self.driver.history.end, self.driver.answers()
            given = {
                asked["key"]: [*earlier.get(asked["key"], ()), answers[asked["id"]]]
                for asked in (end["asked"] if end else ())
                if asked["id"] in answers
            }
            return self._go_again("answer", given)

    def retry(self, ask_again: bool = False) -> Self:
        """Run the failed node again, and pause after it. `ask_again` drops its last answer."""
        with self._monitor:
            self._require("failed")
            end, earlier = self.driver.history.end, self.driver.answers()
            key = end.get("key") if end else None
            if end is None or key is None:
                # No node failed. As for a plain run, invoking it anew renews its budget.
                return self._go_again("answer", {})
            forget = (ask_again or end["bad_answer"]) and key in earlier
            return self._go_again("retry", {key: earlier[key][:-1]} if forget else {})

    def follow_up(self, input: Any) -> Self:
        """Give a finished run more input, as a chat does. It pauses before its first node."""
        with self._monitor:
            self._require("finished")
            return self.take_input(input, self.driver.recorder())

    def supply_secrets(self, secrets: Mapping[str, str]) -> Self:
        """Give a reopened run the values that were withheld from the database, by name."""
        with self._monitor:
            self.driver.settings.supply(secrets)
            self._monitor.changed()
        return self

    def take_input(self, input: Any, recorder: Recorder) -> Self:
        """For `Debugger.start` and `follow_up`: the recorder is flushed if the input is taken."""
        if input is None or isinstance(input, Command):
            raise InputError("A run needs an input for its graph. For an empty one, give {}.")
        with self.driver.command():
            recorder.add("input", {})
            if ignored := self._debugger.ignored_keys(input):
                recorder.notice(
                    f"The graph takes no {', '.join(f'`{key}`' for key in ignored[:10])} as input,"
                    " so LangGraph left that out."
                )
            previous = self.driver.execution
            try:
                self.driver.launch(None, input, recorder)
            except InputError:
                self.driver.execution = previous
                raise
        return self

    # The work behind the commands

    def _watch(self, budget: Budget | None = None, **until: Any) -> Watch:
        return Watch(self._breakpoints, budget, **until)

    def _require(self, *allowed: views.Status) -> None:
        self._debugger.check_open()
        self.driver.refresh()
        if (status := self.driver.status) not in allowed:
            raise RunStateError(f"This run {_WHAT_NOW[status]}.")

    def _continue(self, watch: Watch) -> Self:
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

    def _advance(self, aim: Callable[[Gate], None], *, one_task: bool = False) -> None:
        driver = self.driver
        if driver.live is None:
            steps, pauses = len(driver.history.completed), self._pauses
            driver.check_ready()
            recorder = driver.recorder()
            for notice in self.outlook.cold_notices():
                recorder.notice(notice)
            recorder.flush()
            driver.launch(None)
            # Getting back to where it was may have finished the very task that was next.
            if pauses != self._pauses or (one_task and len(driver.history.completed) > steps):
                return
        if live := driver.live:
            self._breakpoints.prime(live.frames)
            aim(live.gate)
            driver.rest()

    def _go_again(self, kind: str, answers: dict[str, list[Any]]) -> Self:
        with self.driver.command():
            self.driver.record_answers(kind, answers)
            self.driver.launch(Goal(None, self._watch()))
        return self

    def _check_answers(self, answers: Mapping[str, Any]) -> None:
        asked = {question.id: question for question in self.outlook.questions()}
        if not isinstance(answers, Mapping) or not answers or answers.keys() - asked.keys():
            raise InputError(
                "Give answers by interrupt id, as {id: answer}. This run waits for"
                f" {', '.join(asked)}."
            )
        for interrupt_id, answer in answers.items():
            check_answer(asked[interrupt_id], answer)
        self.driver.check_ready()


def _task_of(ticket: Ticket) -> Task:
    return next(scope for scope in ticket.chain() if isinstance(scope, Task))


def _pick(gate: Gate, wanted: str | None) -> Ticket:
    """A waiting task by its id, by its name, or as `name#n` for the nth of that name."""
    if wanted is None:
        return gate.first_in_line()
    counts: dict[str, int] = {}
    for ticket in gate.waiting:
        n = counts[ticket.name] = counts.get(ticket.name, -1) + 1
        if wanted in (ticket.key, ticket.name, f"{ticket.name}#{n}"):
            return ticket
    raise InputError(f"`{wanted}` is not waiting. These are: {', '.join(sorted(counts))}.")
