"""A stack that looks ready for production, with two mistakes in its order.

`production_stack_fixed.py` has the same layers in an order that works.
"""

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
    SummarizationMiddleware(cheap_model, trigger=("messages", 5), keep=("messages", 2)),
    PIIMiddleware("email", strategy="redact"),
    ToolRetryMiddleware(max_retries=2, initial_delay=0),
    ToolErrorMiddleware(on_error=lambda error, request: str(error)),
]

graph = create_agent(
    model,
    tools=[flaky_weather, look_up_order],
    system_prompt="You help customers with their orders and the weather.",
    middleware=middleware,
)
