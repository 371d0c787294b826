"""A layer that filters the tools of each model call."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse

from .context import Context


class ToolsByRole(AgentMiddleware[AgentState[Any], Context]):
    """Offers the model the `restricted` tools only when the user has the given role."""

    def __init__(self, *, restricted: list[str], role: str) -> None:
        self.restricted = restricted
        self.role = role

    def wrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], ModelResponse],
    ) -> ModelResponse:
        return handler(self._filtered(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        return await handler(self._filtered(request))

    def _filtered(self, request: ModelRequest[Context]) -> ModelRequest[Context]:
        if (request.runtime.context or Context()).role == self.role:
            return request
        tools = [tool for tool in request.tools if getattr(tool, "name", "") not in self.restricted]
        return request.override(tools=tools)
