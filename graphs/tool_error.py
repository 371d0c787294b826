"""Two ways for a tool call to go wrong, and only one of them is handled for you.

Arguments that break the schema go back to the model as a message. An exception inside the
tool ends the run, unless a middleware turns it into a message too.
"""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest, ToolErrorMiddleware

from graphstep.models import chat_model
from graphstep.models.tools import get_forecast


@dataclass
class Context:
    handle_errors: bool = False


def explain(error: Exception, request: ToolCallRequest) -> str | None:
    context = request.runtime.context or Context()
    # None lets the exception through, as if there were no middleware.
    return str(error) if context.handle_errors else None


graph = create_agent(
    chat_model(),
    tools=[get_forecast],
    middleware=[ToolErrorMiddleware[Any, Context](on_error=explain)],
    context_schema=Context,
)
