"""Playing a lesson on a real run. The workbench and the command line both play through this."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from graphstep.errors import GraphstepError, RunStateError
from graphstep.features.lessons.format import VERDICTS, Lesson, Move, Stop
from graphstep.structure.paths import Proof
from graphstep.views import Json, RunView
from graphstep.worker.api import Command, Workspace
from graphstep.worker.diagnosis.api import Diagnosis
from graphstep.worker.services import call, served_by

_PATIENCE = 90.0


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

    def __init__(self, workspace: Workspace, lesson: Lesson) -> None:
        self._workspace, self._tutor = workspace, workspace.service(Tutor)
        self.lesson = lesson
        self.number = 0
        self.judgements: list[Judgement] = []
        self.run: RunView | None = None
        self._made: list[Move] = []
        """The moves since the last start, which lead to where the lesson left the run."""
        self._go_to(0)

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

    def guess(self, choice: int) -> Judgement:
        """Carry out the stop's moves, and see what really happened."""
        stop = self.stop
        with self._playing(stop, stop.then) as run:
            if stop.prove:
                proof = self._workspace.service(Diagnosis).prove(self.lesson.graph, *stop.prove)
                judgement = Judgement(choice, list(VERDICTS).index(proof.holds), proof)
            else:
                outcome = self._tutor.outcome(run.card.id, stop.watch, stop.choices)
                judgement = Judgement(choice, outcome)
        self.judgements.append(judgement)
        return judgement

    def advance(self) -> None:
        self._go_to(self.number + 1)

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
            self.run = None
            raise type(error)(f"{stop.place} could not be played. {error}", error.details) from None
        for move in moves:
            self._made = [move] if move.kind == "start" else [*self._made, move]

    def _is_as_left(self) -> bool:
        if (left := self.run) is None:
            return False
        try:
            now = self._workspace.run(left.card.id)
        except GraphstepError:  # it has been deleted
            return False
        seen = (
            (v.snapshots, v.card.status, v.card.steps, v.where, v.breakpoints) for v in (now, left)
        )
        return len(set(seen)) == 1

    def _move(self, move: Move) -> RunView:
        if move.kind == "start":
            given = move.value
            return self._workspace.start(
                self.lesson.graph, given.input, context=given.context, config=given.config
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
