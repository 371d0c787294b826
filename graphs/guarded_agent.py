"""An agent with three layers of middleware: redaction, summaries and human approval.

Outside the debugger, approval needs `checkpointer=` here and a `thread_id` for each run.
"""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)

from graphstep.models import chat_model
from graphstep.models.tools import look_up_order, refund

model, cheap_model = chat_model(), chat_model(cheap=True)

# `before_model` hooks run down this list, and `after_model` hooks run back up it.
middleware: list[AgentMiddleware[Any, Any]] = [
    PIIMiddleware("email", strategy="redact"),  # first, so that no summary sees an address
    SummarizationMiddleware(cheap_model, trigger=("messages", 12), keep=("messages", 4)),
    HumanInTheLoopMiddleware(interrupt_on={"refund": True}),
]

graph = create_agent(
    model,
    tools=[look_up_order, refund],
    system_prompt="You help customers with their orders and refunds.",
    middleware=middleware,
)
