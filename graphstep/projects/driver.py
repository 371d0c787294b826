"""A live run in the worker, with its queue of commands."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from graphstep.engine.run import Run
from graphstep.errors import GraphstepError, InputError, RunStateError
from graphstep.inspection.inspector import Inspector
from graphstep.projects.api import Command
from graphstep.projects.wire import portable
from graphstep.views import Budget, RunView

BUDGET = Budget(nodes=500, model_calls=50)
MAX_QUEUED = 1000

_ACTIONS: dict[str, Callable[[Run, Command], object]] = {
    "step": lambda run, command: run.step(command.target),
    "over": lambda run, command: run.step_over(command.target, budget=BUDGET),
    "out": lambda run, _: run.step_out(budget=BUDGET),
    "continue": lambda run, _: run.resume(budget=BUDGET),
    "run_to": lambda run, command: run.run_to(command.target or "", budget=BUDGET),
    "play": lambda run, command: run.play(command.value, budget=BUDGET),
    "answer": lambda run, command: run.answer(command.value),
    "retry": lambda run, command: run.retry(ask_again=bool(command.value)),
    "follow_up": lambda run, command: run.follow_up(command.value),
}
_MOVES = frozenset({"step", "over", "out", "continue", "run_to", "play"})


class _Job:
    """One command in the queue."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.awaited = True
        """Whether its caller is still there to be told of an error."""
        self.error: GraphstepError | None = None


class Driver:
    """Carries out a run's commands one by one, on a thread that lasts while there are any."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.inspector = Inspector(run)
        # Versions keep rising when a run is opened again, in this worker or the next.
        self._first_version = time.time_ns() // 1000
        self._changed = threading.Condition()
        self._jobs: deque[_Job] = deque()
        """The first is being carried out."""
        self._notice = ""

    @property
    def is_idle(self) -> bool:
        return not self._jobs and self.run.status != "running"

    def view(self, after: int | None = None, wait: float = 0.0) -> RunView:
        if after is not None and wait > 0:
            self.run.wait_change(after - self._first_version, wait)
        with self._changed:
            view = self.run.view()
            busy = bool(self._jobs) and view.card.status != "stopped"
            return replace(
                view,
                card=replace(view.card, status="running") if busy else view.card,
                version=self._first_version + view.version,
                notices=(*view.notices, self._notice) if self._notice else view.notices,
                queued=len(self._jobs) if busy else 0,
                playing=busy and self._jobs[0].command.name == "play",
            )

    def submit(self, command: Command, wait: float) -> RunView:
        job = _Job(command)
        with self._changed:
            self._check(command)
            self._notice = ""
            if command.name == "continue" and self._steps_past_siblings():
                self.pause()
            self._jobs.append(job)
            self.run.touch()
            if len(self._jobs) == 1:
                threading.Thread(target=self._work, name="graphstep-driver", daemon=True).start()
            self._changed.wait_for(lambda: not self._jobs, wait)
            job.awaited = False
        if job.error:
            raise job.error
        return self.view()

    def pause(self) -> None:
        """Drop the queue, and end the command that is under way."""
        with self._changed:
            if not self._jobs:
                return
            current = self._jobs[0]
            self._jobs.clear()
            self._jobs.append(current)
            self.run.touch()
            # A command that had not quite begun would miss a single pause.
            deadline = time.monotonic() + 0.25
            while self._jobs and self._jobs[0] is current and time.monotonic() < deadline:
                self.run.pause()
                self._changed.wait(0.002)

    def stop(self) -> None:
        with self._changed:
            self.run.stop()
            self.pause()

    def _check(self, command: Command) -> None:
        if command.name not in _ACTIONS:
            raise InputError(f"There is no command called {command.name!r}.")
        if len(self._jobs) >= MAX_QUEUED:
            raise RunStateError(f"{MAX_QUEUED} commands are waiting already. Pause drops them.")
        if command.name == "play" and not (
            isinstance(command.value, int | float) and 0 <= command.value <= 3600
        ):
            raise InputError("The pace should be from 0 to 3600 seconds a step.")
        if command.name == "answer":
            self.run.check_answers(command.value)

    def _steps_past_siblings(self) -> bool:
        """Whether a stepped task is busy while others wait: it may be waiting for them."""
        if not self._jobs or any(job.command.name not in _MOVES for job in self._jobs):
            return False
        view = self.run.view()
        return bool(view.running and view.waiting)

    def _work(self) -> None:
        while True:
            job = self._jobs[0]
            self._carry_out(job)
            with self._changed:
                self._jobs.popleft()
                if job.error:
                    self._jobs.clear()
                    self._notice = "" if job.awaited else str(job.error)
                self.run.touch()
                self._changed.notify_all()
                if not self._jobs:
                    return

    def _carry_out(self, job: _Job) -> None:
        if job.command.name in _MOVES and self.run.status not in ("paused", "running"):
            return  # clicked once too often, past the end or a question
        try:
            _ACTIONS[job.command.name](self.run, job.command)
        except BaseException as error:
            job.error = portable(error)
