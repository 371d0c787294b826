"""A live run in the worker, with its queue of commands."""

from __future__ import annotations

import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace

from graphstep.analysis.inspector import Inspector
from graphstep.engine.forks.messages import typed_reply
from graphstep.engine.run import Run
from graphstep.errors import GraphstepError, InputError, RunStateError
from graphstep.models.providers.running import RunModel
from graphstep.project.fit import misfit
from graphstep.project.run_models import KEY_NAME
from graphstep.project.settings import secret_places, typed_input
from graphstep.views import Budget, RunView
from graphstep.worker.api import Command
from graphstep.worker.debug_port import spare_this_thread
from graphstep.worker.wire import portable

BUDGET = Budget(nodes=500, model_calls=50)
MAX_QUEUED = 1000

_BEGIN_SECONDS = 0.5
_INPUT_SECONDS = 10

_ACTIONS: dict[str, Callable[[Run, Command], object]] = {
    "step": lambda run, command: run.step(command.target),
    "into": lambda run, command: run.step_into(command.target),
    "replay_inside": lambda run, _: run.replay_inside(budget=BUDGET),
    "line": lambda run, command: run.step_line(command.target, budget=BUDGET),
    "over": lambda run, command: run.step_over(command.target, budget=BUDGET),
    "out": lambda run, command: run.step_out(budget=BUDGET, name=command.target),
    "continue": lambda run, _: run.resume(budget=BUDGET),
    "run_to": lambda run, command: run.run_to(command.target or "", budget=BUDGET),
    "play": lambda run, command: run.play(command.value, budget=BUDGET),
    "to_model": lambda run, _: run.run_to_model(budget=BUDGET),
    "reply": lambda run, command: run.reply(**command.value),
    "give_result": lambda run, command: run.give_result(**command.value, tool=command.target),
    "answer": lambda run, command: run.answer(command.value),
    "retry": lambda run, command: run.retry(ask_again=bool(command.value)),
    "follow_up": lambda run, command: run.follow_up(
        typed_input(run.reader.resources.graph, command.value)
    ),
}
_MOVES = frozenset(
    {"step", "into", "line", "over", "out", "continue", "run_to", "to_model", "play"}
)


class _Queued:
    """One command in the queue."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.awaited = True
        """Whether its caller is still there to be told of an error."""
        self.error: GraphstepError | None = None


class LiveRun:
    """An open run, whose commands are carried out in turn on a thread that ends with them."""

    def __init__(self, run: Run, model: RunModel) -> None:
        self.run = run
        self.model = model
        self.inspector = Inspector(run)
        self._changed = threading.Condition()
        self._queue: deque[_Queued] = deque()
        """The first is being carried out."""
        self._misfit = misfit(run)
        self._notice = self._misfit
        self._context = contextvars.copy_context()
        """What the project set as it was loaded, which an answer must see as the start did."""
        run.touch()

    @property
    def is_idle(self) -> bool:
        return not self._queue and self.run.status != "running"

    def view(self, after: int | None = None, wait: float = 0.0) -> RunView:
        if after is not None and wait > 0:
            self.run.wait_change(after, wait)
        with self._changed:
            view = self.run.view()
            busy = bool(self._queue) and view.card.status != "stopped"
            key = [KEY_NAME] if self.model.lacks_key and view.card.status != "stopped" else []
            return replace(
                view,
                card=replace(view.card, status="running") if busy else view.card,
                notices=(*view.notices, self._notice) if self._notice else view.notices,
                secrets_needed=(*secret_places(view.secrets_needed), *key),
                queued=len(self._queue) if busy else 0,
                playing=busy and self._queue[0].command.name == "play",
            )

    def supply_secrets(self, secrets: Mapping[str, str]) -> None:
        places = secret_places(self.run.view().secrets_needed)
        self.run.supply_secrets(
            {place: text for name, text in secrets.items() for place in places.get(name, [name])}
        )

    def submit(self, command: Command, wait: float) -> RunView:
        queued = _Queued(command)
        with self._changed:
            self._check(command)
            self._notice = ""
            if command.name == "continue" and self._can_be_overtaken():
                self._queue.clear()
            self._queue.append(queued)
            self.run.touch()
            if len(self._queue) == 1:
                threading.Thread(target=self._work, args=(queued,), daemon=True).start()
                if command.name == "follow_up":
                    # It runs no node, and only then is it known whether the input was taken.
                    wait = max(wait, _INPUT_SECONDS)
            self._changed.wait_for(lambda: not self._queue, wait)
            queued.awaited = False
        if queued.error:
            raise queued.error
        return self.view()

    def pause(self) -> None:
        """Drop the queue, and let the command that is under way start no further task."""
        with self._changed:
            while len(self._queue) > 1:
                self._queue.pop()
            self._await_beginning(self._pause_takes_hold)
            self.run.touch()

    def stop(self) -> None:
        with self._changed:
            self.run.stop()
            self.pause()

    def _check(self, command: Command) -> None:
        if command.name not in _ACTIONS:
            raise InputError(f"There is no command called {command.name!r}.")
        if self._misfit:
            raise RunStateError(self._misfit)
        self.model.check_key()
        if len(self._queue) >= MAX_QUEUED:
            raise RunStateError(f"{MAX_QUEUED} commands are waiting already. Pause drops them.")
        if command.name == "play" and not isinstance(command.value, int | float):
            raise InputError("The pace should be a number of seconds.")
        if command.name == "answer":
            # A node's questions share one id, so a double click would answer the next one too.
            if any(queued.command.name == "answer" for queued in self._queue):
                raise RunStateError("This question has been answered already.")
            self.run.check_answers(command.value)
        if command.name == "reply":
            if any(queued.command.name == "reply" for queued in self._queue):
                raise RunStateError("This model call has been answered already.")
            typed_reply(command.value.get("content", ""), command.value.get("tool_calls", ()))

    def _pause_takes_hold(self) -> bool:
        was_running = self.run.status == "running"
        self.run.pause()
        return was_running

    def _can_be_overtaken(self) -> bool:
        """Whether Continue should take over: from Play, or from a step that may never end.

        A stepped task may be waiting for its siblings, which only Continue lets through.
        """
        names = {queued.command.name for queued in self._queue}
        if not names or not names <= _MOVES:
            return False
        if self._queue[0].command.name == "play":
            self.pause()
        self._await_beginning(lambda: bool(self.run.view().running))
        view = self.run.view()
        return bool(view.running and view.waiting)

    def _await_beginning(self, has_begun: Callable[[], bool]) -> None:
        """The command at the head of the queue may not have reached the engine yet."""
        current = self._queue[0] if self._queue else None
        deadline = time.monotonic() + _BEGIN_SECONDS
        while self._is_current(current) and not has_begun() and time.monotonic() < deadline:
            self._changed.wait(0.002)

    def _is_current(self, queued: _Queued | None) -> bool:
        return bool(self._queue) and self._queue[0] is queued

    def _work(self, queued: _Queued) -> None:
        spare_this_thread()
        while True:
            self._carry_out(queued)
            with self._changed:
                if not self._is_current(queued):
                    return  # overtaken
                self._queue.popleft()
                if queued.error:
                    self._queue.clear()
                    self._notice = "" if queued.awaited else str(queued.error)
                self.run.touch()
                self._changed.notify_all()
                if not self._queue:
                    return
                queued = self._queue[0]

    def _carry_out(self, queued: _Queued) -> None:
        if queued.command.name in _MOVES and self.run.status not in ("paused", "running"):
            return  # clicked once too often, past the end or a question
        try:
            self._context.copy().run(_ACTIONS[queued.command.name], self.run, queued.command)
        except BaseException as error:
            queued.error = portable(error)
