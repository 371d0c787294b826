"""deepagents: `create_agent` with files, a to-do list, memory and sub-agents already on it.

Its files live in the state, so nothing here touches your disk.
"""

from langchain.agents.middleware import TodoListMiddleware

from graphstep.models import chat_model
from graphstep.models.tools import get_weather

try:
    from deepagents import create_deep_agent
except ModuleNotFoundError as error:
    raise ImportError('This graph needs deepagents: pip install "graphstep[deep]"') from error

graph = create_deep_agent(
    chat_model(),
    system_prompt="Keep a to-do list, and leave research to the researcher.",
    subagents=[
        {
            "name": "researcher",
            "description": "Finds out the weather.",
            "system_prompt": "You report the weather in one line.",
            "tools": [get_weather],
        }
    ],
    middleware=[TodoListMiddleware()],
    memory=["/AGENTS.md"],  # read into the system prompt of every call
    interrupt_on={"write_file": True},
)
