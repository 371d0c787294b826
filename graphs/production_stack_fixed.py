"""The layers of `production_stack.py`, with two pairs swapped so that each does its job."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    ToolCallLimitMiddleware,
    ToolErrorMiddleware,
    ToolRetryMiddleware,
)

from graphstep.models import chat_model
from graphstep.models.offline import Fault, failing
from graphstep.models.tools import get_weather, look_up_order

model, cheap_model = chat_model(), chat_model(cheap=True)
flaky_weather = failing(get_weather, Fault("timeout", times=2))  # the third try works

middleware: list[AgentMiddleware[Any, Any]] = [
    ModelCallLimitMiddleware(run_limit=10),
    ToolCallLimitMiddleware(run_limit=10),
    ModelFallbackMiddleware(chat_model()),
    # `before_model` hooks run down the list, so addresses are gone before any summary.
    PIIMiddleware("email", strategy="redact"),
    SummarizationMiddleware(cheap_model, trigger=("messages", 5), keep=("messages", 2)),
    # The later layer is nearer the tool, so the retry sees an exception first.
    ToolErrorMiddleware(on_error=lambda error, request: str(error)),
    ToolRetryMiddleware(max_retries=2, initial_delay=0),
]

graph = create_agent(
    model,
    tools=[flaky_weather, look_up_order],
    system_prompt="You help customers with their orders and the weather.",
    middleware=middleware,
)
