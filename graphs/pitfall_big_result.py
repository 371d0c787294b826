"""A mistake: a tool returns 30 KB, and every later model call pays for it again."""

from langchain.agents import create_agent
from langchain_core.tools import tool

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather


@tool
def read_log() -> str:
    """Read the delivery log."""
    # The fix: return only the lines that matter, or keep the rest in a file or an artifact.
    return "\n".join(f"Parcel P{number:04} was scanned at the depot." for number in range(770))


graph = create_agent(chat_model(), [read_log, get_weather, calculator])
