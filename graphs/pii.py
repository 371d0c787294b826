"""Five kinds of personal data, four strategies, and three places to apply them."""

from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, PIIMiddleware
from langchain_core.tools import tool

from graphstep.models import chat_model


@tool
def look_up_account(user_id: str) -> str:
    """Look up a user's contact details and last login."""
    return f"{user_id} is customer@example.com, on 555-010-0199, last seen at 192.0.2.7 today."


middleware: list[AgentMiddleware[Any, Any]] = [
    PIIMiddleware("api_key", detector=r"sk-[A-Za-z0-9]{8,}", strategy="block"),  # ends the run
    PIIMiddleware("email", strategy="redact", apply_to_tool_results=True),
    PIIMiddleware("credit_card", strategy="mask"),
    PIIMiddleware("phone", detector=r"\b\d{3}-\d{3}-\d{4}\b", apply_to_tool_results=True),
    # The model may read an IP address, but the user may not.
    PIIMiddleware("ip", strategy="hash", apply_to_input=False, apply_to_output=True),
]

graph = create_agent(chat_model(), [look_up_account], middleware=middleware)
