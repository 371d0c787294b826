"""Edits, applied to copies of an agent's layers.

They may come from a link, so only the settings named here can be changed.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from graphstep.common.findings import (
    Add,
    Configure,
    Edit,
    Move,
    MoveAfter,
    Reorder,
    Retarget,
    Trouble,
)
from graphstep.compat.agents import Middleware
from graphstep.compat.graphs import AnyGraph
from graphstep.compat.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
    set_option,
)
from graphstep.errors import InputError
from graphstep.features.middleware.agents import Agent
from graphstep.features.middleware.faults import troubled
from graphstep.features.middleware.variants import rearranged

_LIMITS = (ModelCallLimitMiddleware, ToolCallLimitMiddleware)


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


_SETTINGS: dict[str, tuple[Any, Callable[[object], bool]]] = {
    "on_failure": (
        (ToolRetryMiddleware, ModelRetryMiddleware),
        lambda value: value in ("error", "continue"),
    ),
    "apply_to_input": (PIIMiddleware, lambda value: type(value) is bool),
    "apply_to_tool_results": (PIIMiddleware, lambda value: type(value) is bool),
    "interrupt_mode": (HumanInTheLoopMiddleware, lambda value: value in ("batched", "per_call")),
    "run_limit": (_LIMITS, _is_count),
    "thread_limit": (_LIMITS, _is_count),
}


def changed(agent: Agent, edits: Sequence[Edit] = (), faults: Sequence[Trouble] = ()) -> AnyGraph:
    """The graph to run, with the agent edited and made to suffer the faults."""
    agent = troubled(agent, faults)
    return agent.rebuilt(edited(agent.layers, edits))


def edited(layers: Sequence[Middleware], edits: Sequence[Edit]) -> list[Middleware]:
    stack = list(layers)
    for edit in edits:
        match edit:
            case Move(name, beside) | MoveAfter(name, beside):
                layer, other = stack[_place(stack, name)], stack[_place(stack, beside)]
                if layer is not other:
                    del stack[_place(stack, name)]
                    stack.insert(_place(stack, beside) + isinstance(edit, MoveAfter), layer)
            case Reorder(order):
                places = [_place(stack, name) for name in order]
                if sorted(places) != list(range(len(stack))):
                    raise InputError("An order must name each of the agent's layers once.")
                stack = [stack[place] for place in places]
            case Configure(name) | Retarget(name):
                place = _place(stack, name)
                stack[place] = _reconfigured(stack[place], edit)
            case Add():
                layer = _made(edit)
                if any(other.name == layer.name for other in stack):
                    raise InputError(f"The agent already has a layer called `{layer.name}`.")
                stack.insert(0, layer)
    return stack


def refitted(layers: Sequence[Middleware], edits: Sequence[Edit]) -> tuple[Edit, ...]:
    """What is left to do of edits that may have been made for an earlier version of the layers."""
    stack, kept = list(layers), []
    for edit in edits:
        if isinstance(edit, Reorder):
            edit = Reorder(tuple(rearranged([layer.name for layer in stack], edit.order)))
        with suppress(InputError):
            after = edited(stack, [edit])
            if isinstance(edit, Configure):
                place = _place(stack, edit.layer)
                if getattr(after[place], edit.setting) == getattr(stack[place], edit.setting):
                    continue
            stack = after
            kept.append(edit)
    return () if [*map(id, stack)] == [*map(id, layers)] else tuple(kept)


def _place(stack: Sequence[Middleware], name: str) -> int:
    names = [layer.name for layer in stack]
    if name not in names:
        raise InputError(f"The agent has no layer `{name}`. It has {', '.join(names) or 'none'}.")
    return names.index(name)


def _reconfigured(layer: Any, edit: Configure | Retarget) -> Any:
    layer = copy.copy(layer)
    if isinstance(edit, Retarget):
        asked = dict(getattr(layer, "interrupt_on", {}))
        if not isinstance(edit.tool, str) or edit.tool not in asked:
            raise InputError(f"`{layer.name}` does not ask about `{edit.tool}`.")
        rule = asked.pop(edit.tool)
        layer.interrupt_on = {**asked, str(edit.to): rule} if edit.to else asked
        return layer
    kinds, allows = _SETTINGS.get(str(edit.setting), ((), bool))
    if not (isinstance(layer, kinds) and hasattr(layer, edit.setting) and allows(edit.value)):
        raise InputError(f"`{edit.setting}` of `{layer.name}` cannot be set to {edit.value!r}.")
    set_option(layer, edit.setting, edit.value)
    return layer


def _made(edit: Add) -> Middleware:
    kind = next((kind for kind in _LIMITS if kind.__name__ == edit.kind), None)
    if kind is None:
        raise InputError(f"Only a call limit can be added to an agent here, not `{edit.kind}`.")
    try:
        if not all(map(_is_count, edit.settings.values())):
            raise ValueError("a limit is a whole number")
        layer: Middleware = kind(**edit.settings)
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(f"`{edit.kind}` cannot be made: {error}") from None
    return layer
