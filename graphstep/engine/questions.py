"""Interrupts, as questions with a form, and the answers that fit them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphstep.common import approvals
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError
from graphstep.views import Approval, Json, Question

_RENAMED = {"accept": "approve", "ignore": "reject", "response": "respond"}


def question(interrupt_id: str, node: str, value: object, schema: object) -> Question:
    return approvals.question(interrupt_id, node, to_plain(value), to_plain(schema))


def check_answer(asked: Question, answer: Any) -> None:
    """Refuse an answer to an approval that would only make its node fail."""
    if not asked.approvals:
        return
    decisions = [answer]
    if asked.batched:
        if not isinstance(answer, Mapping) or not isinstance(answer.get("decisions"), list | tuple):
            raise InputError(
                'An approval is answered like {"decisions": [{"type": "approve"}]}.'
                + _renaming(to_plain(answer))
            )
        decisions = answer["decisions"]
    if len(decisions) != len(asked.approvals):
        raise InputError(
            f"This approval needs {len(asked.approvals)} decision(s), one for each tool call in"
            f" order, and was given {len(decisions)}."
        )
    for approval, decision in zip(asked.approvals, decisions, strict=True):
        _check_decision(approval, decision)


def _check_decision(approval: Approval, decision: Any) -> None:
    kind = decision.get("type") if isinstance(decision, Mapping) else None
    if kind not in approval.decisions:
        raise InputError(
            f'A decision on `{approval.tool}` needs a "type", one of'
            f" {', '.join(approval.decisions)}.{_renaming(to_plain(decision))}"
        )
    if kind == "respond" and not isinstance(decision.get("message"), str | list):
        raise InputError('To respond, give the tool\'s result as a "message".')
    action = decision.get("edited_action")
    if kind == "edit" and not (
        isinstance(action, Mapping)
        and isinstance(action.get("name"), str)
        and isinstance(action.get("args"), Mapping)
    ):
        raise InputError(
            f'To edit, give "edited_action": {{"name": "{approval.tool}", "args": {{...}}}}.'
        )


def _renaming(answer: Json) -> str:
    """Many tutorials still use the words of an earlier LangChain."""
    first = answer[0] if isinstance(answer, list) and answer else answer
    word = first.get("type") if isinstance(first, dict) else first
    if isinstance(word, str) and word in _RENAMED:
        return f" `{word}` is outdated: it is now called `{_RENAMED[word]}`."
    return ""
