"""A model that never stops calling tools, and the limit that stops it."""

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

graph = create_agent(
    chat_model(endless_tool_calls=True),
    tools=[get_weather],
    # Without this, only the recursion limit would end it, some 5,000 model calls later.
    middleware=[ModelCallLimitMiddleware(run_limit=3)],
)
