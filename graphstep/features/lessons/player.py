"""Playing a lesson on a real run. The workbench and the command line both play through this."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Protocol

from graphstep.errors import GraphstepError, InputError, RunStateError
from graphstep.features.lessons.format import VERDICTS, Lesson, Move, Stop
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.outages import reads_as_outage
from graphstep.structure.paths import Proof
from graphstep.views import Json, RunView
from graphstep.worker.api import Command, Workspace
from graphstep.worker.diagnosis.api import Diagnosis
from graphstep.worker.services import call, served_by

_PATIENCE = 90.0
_BOOKMARK = re.compile(r"(\d{1,4})((?:_\d{1,4}\.\d{0,4})*)-(\w*)", re.ASCII)
"""The stop, each guess with its outcome, and a digest of where the lesson left its run."""


@served_by("graphstep.features.lessons.service:TutorService")
class Tutor(Protocol):
    @call(repeatable=True, who="guest")
    def lessons(self) -> tuple[Lesson, ...]:
        """The project's lessons in their order, with their expressions checked."""

    @call(who="guest")
    def fork(self, run_id: str, node: str, edits: Mapping[str, Json], route: bool) -> RunView:
        """Fork from where `node` was last about to run."""

    @call(repeatable=True, who="guest")
    def outcome(self, run_id: str, watch: str, choices: Sequence[Json]) -> int | None:
        """Which of the choices `watch` equals in the run as it is, if any."""


@dataclass(frozen=True)
class Judgement:
    guess: int
    outcome: int | None
    """The choice that came true, or None if none did."""
    proof: Proof | None = None

    @property
    def is_right(self) -> bool:
        return self.guess == self.outcome


class Player:
    """One learner's way through one lesson."""

    def __init__(
        self,
        workspace: Workspace,
        lesson: Lesson,
        model: ModelChoice | None = None,
        *,
        bookmark: str = "",
        run: RunView | None = None,
    ) -> None:
        """Begin the lesson, or go back to a `bookmark` with the `run` in view, running nothing."""
        self._workspace, self._tutor = workspace, workspace.service(Tutor)
        self.lesson = lesson
        self.model = model
        """The model of the next run that it starts. None is the offline model."""
        self._started_with = model
        self.number = 0
        self.judgements: list[Judgement] = []
        self.run: RunView | None = None
        self._has_failed = False
        """Whether the last moves ended in an error. Their run is then only to be looked at."""
        self._made: list[Move] = []
        """The moves since the last start, which lead to where the lesson left the run."""
        if bookmark:
            self._go_back_to(bookmark, run)
        else:
            self._go_to(0)

    @property
    def bookmark(self) -> str:
        """The learner's place and answers, as a short text for an address."""
        answers = "".join(
            f"_{each.guess}.{'' if each.outcome is None else each.outcome}"
            for each in self.judgements
        )
        left = self._left
        return f"{self.number}{answers}-{_digest(left) if left else ''}"

    @property
    def stop(self) -> Stop:
        return self.lesson.stops[self.number]

    @property
    def judgement(self) -> Judgement | None:
        """The judgement of the current stop, once that has been answered."""
        return self.judgements[self.number] if self.number < len(self.judgements) else None

    @property
    def is_last(self) -> bool:
        return self.number + 1 == len(self.lesson.stops)

    @property
    def _left(self) -> RunView | None:
        """The run as the lesson left it, unless it went wrong or another model has been chosen."""
        return self.run if self.model == self._started_with and not self._has_failed else None

    def guess(self, choice: int) -> Judgement:
        """Carry out the stop's moves, and see what really happened."""
        stop = self.stop
        with self._playing(stop, stop.then) as run:
            if stop.prove:
                proof = self._prove(stop.prove)
                judgement = Judgement(choice, list(VERDICTS).index(proof.holds), proof)
            else:
                outcome = self._tutor.outcome(run.card.id, stop.watch, stop.choices)
                if outcome != stop.expect and self._outage():
                    raise RunStateError("Its model gave no answer.")
                judgement = Judgement(choice, outcome)
        self.judgements.append(judgement)
        return judgement

    def advance(self) -> None:
        self._go_to(self.number + 1)

    def _prove(self, claim: tuple[str, str]) -> Proof:
        return self._workspace.service(Diagnosis).prove(self.lesson.graph, *claim)

    def _go_back_to(self, bookmark: str, run: RunView | None) -> None:
        unfit = InputError("The lesson has no such place. Begin it again.")
        if not (parts := _BOOKMARK.fullmatch(bookmark)):
            raise unfit
        self.number, answers = int(parts[1]), parts[2].split("_")[1:]
        if self.number >= len(self.lesson.stops) or len(answers) - self.number not in (0, 1):
            raise unfit
        for number, stop in enumerate(self.lesson.stops[: self.number + 1]):
            self._note(stop.first)
            if number < len(answers):
                guess, *outcome = (int(each) for each in answers[number].split(".") if each)
                if max([guess, *outcome]) >= len(stop.choices):
                    raise unfit
                proof = self._prove(stop.prove) if stop.prove and number == self.number else None
                self.judgements.append(Judgement(guess, next(iter(outcome), None), proof))
                self._note(stop.then)
        self.run = run if run and _digest(run) == parts[3] else None

    def _go_to(self, number: int) -> None:
        stop = self.lesson.stops[number]
        with self._playing(stop, stop.first):
            self.number = number

    @contextmanager
    def _playing(self, stop: Stop, moves: Sequence[Move]) -> Iterator[RunView]:
        """Make the moves. They count once the block has ended well, and an error names the stop."""
        starts_anew = bool(moves) and moves[0].kind == "start"
        # A learner is free to drive the run meanwhile. A new one then gets back to the stop.
        again = [] if starts_anew or self._is_as_left() else self._made
        try:
            for move in [*again, *moves]:
                self.run = self._move(move)
            assert self.run is not None
            yield self.run
        except GraphstepError as error:
            self._has_failed = True
            if outage := self._outage():
                message = "The model gave no answer, so nothing is judged. Try again, or change"
                raise RunStateError(f"{message} the model. {outage}") from None
            raise type(error)(f"{stop.place} could not be played. {error}", error.details) from None
        self._has_failed = False
        self._note(moves)

    def _outage(self) -> str:
        """Why the run's last model call got no reply. Such a run says nothing of its graph."""
        if self.run and self.run.model_calls:
            with suppress(GraphstepError):
                last = self._workspace.model_call(self.run.card.id, number=self.run.model_calls)
                error = last.error if last else ""
                if reads_as_outage(error) or error.startswith("UnfinishedReplyError"):
                    return error
        return ""

    def _note(self, moves: Sequence[Move]) -> None:
        for move in moves:
            self._made = [move] if move.kind == "start" else [*self._made, move]

    def _is_as_left(self) -> bool:
        """Whether the run can go on: from where the lesson left it, and with the model chosen."""
        if left := self._left:
            with suppress(GraphstepError):  # it has been deleted
                now = self._workspace.run(left.card.id)
                return _digest(now) == _digest(left) and not now.secrets_needed
        return False

    def _move(self, move: Move) -> RunView:
        if move.kind == "start":
            given, self._started_with, self.run = move.value, self.model, None
            return self._workspace.start(
                self.lesson.graph,
                given.input,
                context=given.context,
                config=given.config,
                model=self.model,
            )
        run = self.run
        assert run is not None
        if move.kind == "fork":
            return self._tutor.fork(run.card.id, move.value, dict(move.edits), move.route)
        if move.kind == "answer":
            if not run.questions:
                raise RunStateError("It gives an answer, but the run has asked nothing.")
            command = Command("answer", value={run.questions[0].id: move.value})
        elif move.kind == "run_to":
            command = Command("run_to", target=move.value)
        else:
            command = Command(move.kind, value=move.value)  # type: ignore[arg-type]
        run = self._workspace.command(run.card.id, command, wait=_PATIENCE)
        if run.queued:
            raise RunStateError(f"The run was still busy after {_PATIENCE:.0f} seconds.")
        if run.card.status == "stopped":
            raise RunStateError("The run was stopped.")
        return run


def _digest(run: RunView) -> str:
    """It changes when the learner moves the run, or sets a breakpoint that would stop it."""
    where = run.where and replace(run.where, detail="")  # A reopened run has no detail.
    seen = run.card.id, run.snapshots, run.card.status, run.card.steps, where, run.breakpoints
    return hashlib.blake2b(repr(seen).encode(), digest_size=4).hexdigest()
