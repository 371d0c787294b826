"""A rule-based stand-in for the classifier that AutoMode and ModelRouter need."""

import re
from collections.abc import Mapping

from langchain_core.decisions import (
    Answer,
    BaseDecisionModel,
    Choice,
    ChoiceAnswer,
    ClassifierResponse,
    NoulAnswer,
    Question,
    State,
)
from langchain_core.messages import BaseMessage

RISKY_AMOUNT = 1000


class OfflineClassifier(BaseDecisionModel):
    """Finds a tool call risky if it has a large number, and routes a request by shared words."""

    model: str = "offline classifier (rule-based)"

    @property
    def _provider(self) -> str:
        return "offline"

    def _classify(self, state: State, questions: dict[str, Question]) -> ClassifierResponse:
        answers: dict[str, Answer] = {
            name: _choose(state, question) if isinstance(question, Choice) else _risk(state)
            for name, question in questions.items()
        }
        return ClassifierResponse(model=self.model, answers=answers)


def _risk(state: State) -> NoulAnswer:
    call = state.get("tool_call") if isinstance(state, Mapping) else None
    arguments = call.get("args") if isinstance(call, Mapping) else None
    values = arguments.values() if isinstance(arguments, Mapping) else ()
    is_risky = any(isinstance(value, int | float) and value >= RISKY_AMOUNT for value in values)
    return NoulAnswer(type="noul", noul=float(is_risky))


def _choose(state: State, question: Choice) -> ChoiceAnswer:
    """The first choice wins a tie."""
    said = _stems(state.text if isinstance(state, BaseMessage) else str(state))
    shared = {name: len(said & _stems(str(text))) for name, text in question.criteria.items()}
    best = max(shared, key=lambda name: shared[name])
    probabilities = {name: float(name == best) for name in shared}
    return ChoiceAnswer(type="choice", choice=best, probabilities=probabilities, confidence=1.0)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}|[\u4e00-\u9fff]", text.lower())}
