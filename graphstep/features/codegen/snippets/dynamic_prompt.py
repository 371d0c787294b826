"""A layer that writes the system prompt anew for each model call."""

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import SystemMessage

from .context import Context


class DynamicPrompt(AgentMiddleware[AgentState[Any], Context]):
    """Tells the model the user's role, and `add` too once there are more messages than `after`."""

    def __init__(self, *, after: int, add: str) -> None:
        self.after = after
        self.add = add

    def wrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], ModelResponse],
    ) -> ModelResponse:
        return handler(self._prompted(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Context],
        handler: Callable[[ModelRequest[Context]], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        return await handler(self._prompted(request))

    def _prompted(self, request: ModelRequest[Context]) -> ModelRequest[Context]:
        context = request.runtime.context or Context()
        lines: list[str] = [request.system_message.text] if request.system_message else []
        lines.append(f"The user's role is {context.role}.")
        if len(request.messages) > self.after:
            lines.append(self.add)
        return request.override(system_message=SystemMessage("\n".join(lines)))
