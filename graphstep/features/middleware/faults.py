"""Faults, given to copies of an agent's model and tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.rate_limiters import BaseRateLimiter
from langchain_core.tools import BaseTool, StructuredTool

from graphstep.common.findings import Trouble
from graphstep.errors import InputError
from graphstep.features.middleware.agents import Agent
from graphstep.models.offline import Fault, OfflineModel, failing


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
