"""Fixes. A fix's words are made from its edits, so it can change nothing that it does not say."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from graphstep.common.findings import Add, Configure, Edit, Fix, Move, MoveAfter, Reorder, Retarget
from graphstep.common.phrases import short_name
from graphstep.compat.middleware import (
    HumanInTheLoopMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
)
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.editing import edited
from graphstep.features.middleware.reading import asks_per_call, layers_of
from graphstep.features.middleware.rewriting import literal


def fix(*edits: Edit, caveat: str = "") -> Fix:
    *first, last = map(_in_words, edits)
    words = f"{', '.join(first)}, and {last}" if first else last
    return Fix(words[0].upper() + words[1:], edits, caveat)


def joined(first: Fix, second: Fix) -> Fix:
    caveats = filter(None, dict.fromkeys((first.caveat, second.caveat)))
    return fix(*first.edits, *second.edits, caveat=" ".join(caveats))


def with_edits(agent: Agent, edits: Iterable[Edit]) -> Agent:
    """The agent as checks would read it after the edits. Its graph is not built anew."""
    layers = tuple(edited(agent.layers, list(edits)))
    return replace(agent, recipe=replace(agent.recipe, layers=layers))


def outside_error_handling(agent: Agent, approval: Any) -> list[Edit]:
    """The move, if one is needed, that gives a per-call approval the place that LangChain asks."""
    for layer in agent.layers[: agent.names.index(approval.name)]:
        if isinstance(layer, ToolRetryMiddleware | ToolErrorMiddleware):
            return [Move(approval.name, layer.name)]
    return []


def approvals_inside(agent: Agent, layer: Any) -> list[Any]:
    """The per-call approvals that a layer wraps."""
    return list(filter(asks_per_call, layers_of(agent, HumanInTheLoopMiddleware, after=layer)))


def _in_words(edit: Edit) -> str:
    match edit:
        case Move(layer, before):
            return f"move `{short_name(layer)}` before `{short_name(before)}`"
        case MoveAfter(layer, after):
            return f"move `{short_name(layer)}` after `{short_name(after)}`"
        case Reorder(order):
            return f"order the layers {', '.join(f'`{short_name(name)}`' for name in order)}"
        case Configure(layer, setting, value):
            return f"set `{setting}={literal(value)}` on `{short_name(layer)}`"
        case Retarget(layer, tool, to):
            asks = f"ask about `{to}` in place of" if to else "no longer ask about"
            return f"have `{short_name(layer)}` {asks} `{tool}`"
        case Add(kind, settings):
            given = ", ".join(f"{name}={literal(value)}" for name, value in settings.items())
            return f"add `{kind}({given})`"
