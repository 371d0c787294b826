"""The smallest agent: a model and its tools, taking turns until the model has an answer."""

from langchain.agents import create_agent

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

graph = create_agent(
    chat_model(),
    tools=[get_weather],
    system_prompt="You answer questions about the weather.",
)
