"""Questions that several checks ask of an agent."""

from __future__ import annotations

from typing import Any, TypeVar

from graphstep.common.phrases import short_name
from graphstep.features.middleware.agents import Agent

_L = TypeVar("_L")


def layers_of(agent: Agent, kind: type[_L], after: Any = None) -> list[_L]:
    start = 0 if after is None else agent.names.index(after.name) + 1
    return [layer for layer in agent.layers[start:] if isinstance(layer, kind)]


def named(layer: Any) -> str:
    return f"`{short_name(layer.name)}`"


def guarded_by(agent: Agent, approval: Any) -> list[str]:
    return [name for name in approval.interrupt_on if name in agent.tools]


def asks_per_call(approval: Any) -> bool:
    """Whether it asks inside each tool call, and not once after the model's reply."""
    return getattr(approval, "interrupt_mode", "") == "per_call"
