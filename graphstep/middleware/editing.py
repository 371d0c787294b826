"""Edits and faults, applied to copies of an agent's parts.

Both may come from a link, so only the settings named here can be changed.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    ToolCallLimitMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.tools import BaseTool, StructuredTool

from graphstep.errors import InputError
from graphstep.findings import Add, Configure, Edit, Move, Reorder, Retarget, Trouble
from graphstep.internals.agents import Middleware
from graphstep.internals.graphs import AnyGraph
from graphstep.middleware.agents import Agent
from graphstep.models.offline import Fault, OfflineModel, failing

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
    return agent.rebuilt(edited(agent.layers, edits), **troubled(agent, faults))


def edited(layers: Sequence[Middleware], edits: Sequence[Edit]) -> list[Middleware]:
    stack = list(layers)
    for edit in edits:
        match edit:
            case Move(name, before):
                layer, other = stack[_place(stack, name)], stack[_place(stack, before)]
                if layer is not other:
                    del stack[_place(stack, name)]
                    stack.insert(_place(stack, before), layer)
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


def troubled(agent: Agent, faults: Sequence[Trouble]) -> dict[str, Any]:
    """The `model` and `tools` to give `create_agent`, for the agent to suffer these faults."""
    model, tools = agent.recipe.arguments["model"], list(agent.recipe.arguments["tools"])
    for trouble in faults:
        if trouble.tool is None:
            model = _troubled_model(model, trouble)
            continue
        names = [getattr(tool, "name", None) or getattr(tool, "__name__", "") for tool in tools]
        if trouble.tool not in names:
            raise InputError(f"The agent was given no tool `{trouble.tool}` that could fail.")
        # The agent's own copy is a `BaseTool`, even if a plain function was given.
        tools[names.index(trouble.tool)] = _troubled_tool(agent.tools[trouble.tool], trouble)
    return {"model": model, "tools": tools}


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
    if not isinstance(layer, kinds) or not allows(edit.value):
        raise InputError(f"`{edit.setting}` of `{layer.name}` cannot be set to {edit.value!r}.")
    setattr(layer, edit.setting, edit.value)
    if edit.setting == "apply_to_tool_results" and edit.value:
        # Its constructor derives these from the setting.
        options = {"strategy": layer.strategy, "detector": layer.detector, edit.setting: True}
        layer.transformers = PIIMiddleware(layer.pii_type, **options).transformers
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


def _fault(trouble: Trouble) -> Fault:
    try:
        return Fault(trouble.kind, trouble.times)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None


def _troubled_model(model: Any, trouble: Trouble) -> BaseChatModel:
    if trouble.kind == "endless":
        if not isinstance(model, OfflineModel):
            raise InputError("Only the offline model can be made to call tools without end.")
        return model.model_copy(update={"endless_tool_calls": True})
    if not isinstance(model, BaseChatModel):
        raise InputError(f"A {type(model).__name__} is no chat model, and cannot be made to fail.")
    return model.model_copy(update={"rate_limiter": _Outage(_fault(trouble), model.rate_limiter)})


def _troubled_tool(tool: BaseTool, trouble: Trouble) -> BaseTool:
    if isinstance(tool, StructuredTool) and tool.func and not tool.coroutine:
        return failing(tool, _fault(trouble))
    handlers: Any = getattr(tool.callbacks, "handlers", tool.callbacks) or ()
    return tool.model_copy(update={"callbacks": [*handlers, _Breakdown(_fault(trouble))]})


class _Outage(BaseRateLimiter):
    """Every chat model asks its rate limiter just before it sends a request."""

    def __init__(self, fault: Fault, own: BaseRateLimiter | None) -> None:
        self._fault, self._own = fault, own

    def acquire(self, *, blocking: bool = True) -> bool:
        self._fault.strike("The model", "")
        return self._own is None or self._own.acquire(blocking=blocking)

    async def aacquire(self, *, blocking: bool = True) -> bool:
        self._fault.strike("The model", "")
        return self._own is None or await self._own.aacquire(blocking=blocking)


class _Breakdown(BaseCallbackHandler):
    """For any other kind of tool: each tells its callbacks just before it runs."""

    raise_error = run_inline = True

    def __init__(self, fault: Fault) -> None:
        self._fault = fault

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **_: Any) -> None:
        self._fault.strike(f"The tool {serialized['name']}", input_str)
