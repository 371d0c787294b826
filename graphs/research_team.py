"""Researchers that work in parallel, one for each topic. One of them goes round in circles.

Press Continue, and find it in the Trace tab.
"""

import operator
import time
from typing import Annotated, Any

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import after_model
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from typing_extensions import TypedDict

from graphstep.models import chat_model

MOST_SEARCHES = 8
LIBRARY = {
    "solar": "Solar panels turn about a fifth of sunlight into power. [source: solar.md]",
    "tides": "Tidal plants follow the moon, so their output is known ahead. [source: tides.md]",
    "wind": "Turbines at sea get steadier wind than those on land. [source: wind.md]",
}


@tool
def search(query: str) -> str:
    """Search the library."""
    time.sleep(0.02)
    # The plant: "tidal" finds nothing, since the library files it under "tides".
    found = [text for word, text in LIBRARY.items() if word in query.lower()]
    return " ".join(found) or "Nothing was found."


@after_model(can_jump_to=["model"])
def insist_on_a_source(state: AgentState[Any], runtime: Runtime[None]) -> dict[str, Any] | None:
    """Send an answer that has no source back. The model is never told what was wrong with it."""
    task, *_, reply = state["messages"]
    results = [message.text for message in state["messages"] if message.type == "tool"]
    if getattr(reply, "tool_calls", None) or not 0 < len(results) < MOST_SEARCHES:
        return None
    if "[source:" in results[-1]:
        return None
    return {"messages": [HumanMessage(task.text)], "jump_to": "model"}


researcher = create_agent(
    chat_model(),
    [search],
    system_prompt="Search the library, and answer in one line.",
    middleware=[insist_on_a_source],
    name="researcher",
)


class Input(TypedDict, total=False):
    topics: list[str]


class State(Input, total=False):
    findings: Annotated[list[str], operator.add]
    report: str


class Job(TypedDict):
    topic: str


def hand_out(state: State) -> list[Send]:
    return [Send("research", {"topic": topic}) for topic in state["topics"]]


def research(state: Job) -> State:
    done = researcher.invoke({"messages": [HumanMessage(f"Search for {state['topic']}")]})
    return {"findings": [f"{state['topic']}: {done['messages'][-1].text}"]}


def write(state: State) -> State:
    return {"report": "\n".join(state["findings"])}


builder = StateGraph(State, input_schema=Input)
builder.add_node(research)
builder.add_node(write)
builder.add_conditional_edges(START, hand_out, ["research"])
builder.add_edge("research", "write")
builder.add_edge("write", END)
graph = builder.compile()
