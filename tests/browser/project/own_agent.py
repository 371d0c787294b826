"""An agent as a user might have it, with a retry that never retries."""

from dataclasses import dataclass

from langchain.agents import create_agent
from langchain.agents.middleware import ToolErrorMiddleware, ToolRetryMiddleware, before_agent

from graphstep.models import chat_model
from graphstep.models.tools import get_weather


@dataclass
class Context:
    user: str


@before_agent
def greet(state, runtime):
    print("Hello,", runtime.context.user)


graph = create_agent(
    chat_model(),
    [get_weather],
    middleware=[
        greet,
        ToolRetryMiddleware(initial_delay=0),
        ToolErrorMiddleware(lambda error, request: str(error)),
    ],
    context_schema=Context,
)
