"""Asking the real model a saved run's questions again, to see how often the run holds."""

from __future__ import annotations

import contextvars
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult

from graphstep.common.phrases import counted
from graphstep.compat.model_settings import ModelSettings
from graphstep.errors import InputError
from graphstep.project.regression.calls import Answer, RecordedTools
from graphstep.project.regression.case import Case
from graphstep.project.regression.differences import Difference, Differs
from graphstep.project.regression.likeness import Ignored
from graphstep.project.regression.replaying import Replay
from graphstep.project.regression.route import running
from graphstep.storage.events import End
from graphstep.storage.journal import Event

MOST_TIMES = 1_000


@dataclass(frozen=True)
class Trial:
    same_path: bool
    """The same tasks ran, and called the same tools with the same arguments."""
    same_outcome: bool
    """It ended as recorded but for the model's wording, or else as the user's `check` wants."""
    difference: Difference | None
    reply: str
    """The last text that a model wrote."""
    output: Any


@dataclass(frozen=True)
class Report:
    trials: tuple[Trial, ...]

    @property
    def same_path(self) -> int:
        return sum(trial.same_path for trial in self.trials)

    @property
    def same_outcome(self) -> int:
        return sum(trial.same_outcome for trial in self.trials)

    def __str__(self) -> str:
        times = len(self.trials)
        lines = [
            f"The path held {self.same_path} of {times} times, and the outcome"
            f" {self.same_outcome} of {times}."
        ]
        differences = Counter(str(each.difference) for each in self.trials if each.difference)
        lines += [f"\n{counted(n, 'time')}: {text}" for text, n in differences.most_common(5)]
        replies = Counter(" ".join(each.reply.split())[:200] for each in self.trials if each.reply)
        lines += ["\nThe model's last words:"] if replies else []
        return "\n".join(lines + [f"  {n}× {text}" for text, n in replies.most_common(5)])


def most_calls(case: Case) -> int:
    """A trial ends after so many model calls, so that a new loop cannot run up a bill."""
    return 2 * len(case.calls.models) + 5


def sample(
    case: Case, times: int, ignore: Ignored = (), check: Callable[[Any], object] | None = None
) -> Report:
    if type(times) is not int or not 1 <= times <= MOST_TIMES:
        raise InputError(f"Ask the model 1 to {MOST_TIMES:,} times, not {times!r}.")
    return Report(tuple(_Trial(case, ignore).result(check) for _ in range(times)))


class _Trial(Replay):
    """It may leave the route and go on, but ends at a tool call or a question that is new."""

    def __init__(self, case: Case, ignore: Ignored) -> None:
        super().__init__(case, ignore)
        self._path: Difference | None = None
        self._outcome: Difference | None = None
        self._count = itertools.count(1)
        self._reply = ""
        for call in case.calls.models:
            self._hear(case.resources.value(call)["replies"])
        self._reply = ""
        self.tools = RecordedTools(case, self.likeness, self.stop)

    def result(self, check: Callable[[Any], object] | None) -> Trial:
        with suppress(Differs):
            contextvars.copy_context().run(self.converse)
        output = None if self.difference else self.ending.output
        holds = not (self.difference or self._outcome)
        if check and not (self.difference or self.ending.error):
            holds = bool(check(output))
        path = self._path or self.difference
        first = path or (None if holds else self._outcome)
        if self.ending.error and self._outcome:
            first = self._outcome
        return Trial(path is None, holds, first, self._reply, output)

    def model_call(
        self, model: str, messages: Sequence[BaseMessage], settings: ModelSettings
    ) -> Answer:
        self._check()
        if next(self._count) > (most := most_calls(self.case)):
            text = (
                f"- made {counted(len(self.case.calls.models), 'model call')}\n+ makes over {most}"
            )
            self.stop(Difference(len(self.route.path), running.get().name, "route", text))
        return Answer(lambda: None, self._ended)

    def off_route(self, difference: Difference) -> None:
        self._path = self._path or difference

    def ended(self, end: Event[End]) -> None:
        self._path = self._path or self.route.missing(end.seq) or self.tools.missing(end.seq)
        self._outcome = self.other_outcome(end)
        if self._outcome and end is not self.case.history.end and end["status"] == "interrupted":
            self.stop(self._outcome)  # The recorded answers were to other questions.

    def _ended(self, result: ChatResult | BaseException) -> None:
        self._hear(each.message for each in getattr(result, "generations", ()))

    def _hear(self, replies: Iterable[Any]) -> None:
        for reply in replies:
            if text := str(getattr(reply, "text", "")):
                self.likeness.prose |= {text, text.strip()}
                self._reply = text
