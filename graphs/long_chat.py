"""Two ways to keep a chat short. One rewrites the state, the other only what the model sees."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    SummarizationMiddleware,
)

from graphstep.models import chat_model
from graphstep.models.tools import get_weather, look_up_order

model, cheap_model = chat_model(), chat_model(cheap=True)

# The limits are tiny, so that a short example reaches them.
middleware: list[AgentMiddleware[Any, Any]] = [
    # Replaces old messages in the state by a summary. They are gone for good.
    SummarizationMiddleware(cheap_model, trigger=("messages", 9), keep=("messages", 5)),
    # Blanks all but the latest tool result in the request. The state keeps them.
    ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=50, keep=1)]),
]

graph = create_agent(model, [get_weather, look_up_order], middleware=middleware)
