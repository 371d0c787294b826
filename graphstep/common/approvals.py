"""Telling an approval of tool calls from any other question that a graph asks."""

from __future__ import annotations

from typing import Any

from graphstep.views import Approval, Json, Question

_DECISIONS = ("approve", "edit", "reject", "respond")


def question(interrupt_id: str, node: str, plain: Json, schema: Json) -> Question:
    try:
        if plain.get("type") == "tool_approval":
            offered = set(_constants(schema))
            allowed = [name for name in _DECISIONS if name in offered] or _DECISIONS
            approval = _approval(plain, allowed)
            return Question(interrupt_id, node, plain, schema, (approval,), batched=False)
        pairs = zip(plain["action_requests"], plain["review_configs"], strict=True)
        approvals = tuple(
            _approval(action, review["allowed_decisions"]) for action, review in pairs
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        approvals = ()  # Any other payload is a question of the graph's own.
    return Question(interrupt_id, node, plain, schema, approvals)


def _approval(action: Json, allowed: Any) -> Approval:
    return Approval(action["name"], action["args"], action.get("description", ""), tuple(allowed))


def _constants(schema: Json) -> list[str]:
    """Every `const` of a JSON schema: that is where a per-call approval lists its decisions."""
    if isinstance(schema, list):
        return [found for item in schema for found in _constants(item)]
    if not isinstance(schema, dict):
        return []
    own = [schema["const"]] if isinstance(schema.get("const"), str) else []
    return own + _constants(list(schema.values()))
