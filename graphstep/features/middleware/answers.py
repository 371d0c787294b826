"""A scenario's answers, handed out as its run asks for them."""

from __future__ import annotations

from collections.abc import Sequence

from graphstep.common.findings import Scenario
from graphstep.engine.questions import check_answer
from graphstep.views import Json, Question

MOST_DECISIONS = 20


class Answers:
    def __init__(self, scenario: Scenario) -> None:
        self._given = list(scenario.answers)
        self._decision = scenario.decision
        self._decided = 0

    def to(self, questions: Sequence[Question]) -> dict[str, Json]:
        """By question id, as far as they go. Raises `InputError` if one does not fit."""
        answers = {}
        for asked in questions:
            if self._given:
                answers[asked.id] = self._given.pop(0)
                check_answer(asked, answers[asked.id])
            elif self._can_decide(asked):
                self._decided += 1
                each = [{"type": self._decision} for _ in asked.approvals]
                answers[asked.id] = {"decisions": each} if asked.batched else each[0]
        return answers

    def _can_decide(self, asked: Question) -> bool:
        allowed = [self._decision in approval.decisions for approval in asked.approvals]
        return bool(allowed) and all(allowed) and self._decided < MOST_DECISIONS
