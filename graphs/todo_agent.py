"""An agent that keeps its own plan: one middleware adds a `write_todos` tool and a state key."""

from langchain.agents import create_agent
from langchain.agents.middleware import TodoListMiddleware

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather

graph = create_agent(chat_model(), [get_weather, calculator], middleware=[TodoListMiddleware()])
