"""The `on_error` of ToolErrorMiddleware."""

from langchain.agents.middleware import ToolCallRequest


def describe_error(error: Exception, request: ToolCallRequest) -> str:
    """What the model is told when a tool raises."""
    return f"{type(error).__name__} in {request.tool_call['name']}: {error}"
