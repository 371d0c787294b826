"""Faults, given to copies of an agent's model and tools."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.tools import BaseTool, StructuredTool

from graphstep.common.findings import Trouble
from graphstep.compat.agents import Middleware
from graphstep.errors import InputError
from graphstep.features.middleware.agents import Agent, tool_name
from graphstep.models.offline import Fault, OfflineModel, failing


def troubled(agent: Agent, faults: Sequence[Trouble]) -> Agent:
    """The agent with a recipe whose model and tools suffer these faults. Build it to run it."""
    model, broken = agent.recipe.arguments["model"], {}
    for trouble in faults:
        if trouble.tool is None:
            model = _troubled_model(model, trouble)
        elif trouble.tool in agent.tools:
            # The agent's own copy is a `BaseTool`, even if a plain function was given.
            broken[trouble.tool] = _troubled_tool(agent.tools[trouble.tool], trouble)
        else:
            raise InputError(f"The agent was given no tool `{trouble.tool}` that could fail.")
    tools = [broken.get(tool_name(tool), tool) for tool in agent.recipe.arguments["tools"]]
    layers = tuple(_with_tools(layer, broken) for layer in agent.layers)
    arguments = {**agent.recipe.arguments, "model": model, "tools": tools}
    return replace(agent, recipe=replace(agent.recipe, layers=layers, arguments=arguments))


def _with_tools(layer: Middleware, broken: Mapping[str, BaseTool]) -> Middleware:
    """A copy of a layer that brings one of these tools, with that in place of its own."""
    own = getattr(layer, "tools", ())
    if not any(tool_name(tool) in broken for tool in own):
        return layer
    tools = [broken.get(tool_name(tool), tool) for tool in own]
    twin, kind = copy.copy(layer), type(layer)
    if isinstance(getattr(kind, "tools", None), property):  # It cannot be set on the instance.
        twin.__class__ = type(kind.__name__, (kind,), {"tools": tools})
    twin.tools = tools
    return twin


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
    # Two faults would add up to more than either says.
    own = {"fault": None} if isinstance(model, OfflineModel) else {}
    outage = _Outage(_fault(trouble), model.rate_limiter)
    return model.model_copy(update={**own, "rate_limiter": outage})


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
