"""An agent as a user might have it, with a retry that never retries."""

from langchain.agents import create_agent
from langchain.agents.middleware import ToolErrorMiddleware, ToolRetryMiddleware

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

graph = create_agent(
    chat_model(),
    [get_weather],
    middleware=[
        ToolRetryMiddleware(initial_delay=0),
        ToolErrorMiddleware(lambda error, request: str(error)),
    ],
)
