"""Teams of sub-agents that make many model and tool calls, for the trace's benchmark."""

from typing import Any

from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from typing_extensions import TypedDict

CALLS_AN_AGENT = 50


class Job(TypedDict, total=False):
    topic: int
    round: int


class Team(TypedDict):
    calls: int


@tool
def search(query: str) -> str:
    """Search."""
    return f"About {query}"


def think(state: Job) -> None:
    ParrotFakeChatModel().invoke(f"Topic {state['topic']}, round {state['round']}")


def look_up(state: Job) -> Job:
    search.invoke({"query": f"topic {state['topic']}, page {state['round']}"})
    return {"round": state["round"] + 1}


def hand_out(team: Team) -> list[Send]:
    agents = range(team["calls"] // CALLS_AN_AGENT)
    return [Send("research", {"topic": number, "round": 0}) for number in agents]


def research(state: Any) -> None:
    agent.invoke(state)


inner = StateGraph(Job).add_node(think).add_node(look_up).add_edge("think", "look_up")
inner.add_edge(START, "think")
inner.add_conditional_edges(
    "look_up", lambda job: END if job["round"] * 2 >= CALLS_AN_AGENT else "think"
)
agent = inner.compile(name="researcher")
graph = (
    StateGraph(Team)
    .add_node(research)
    .add_conditional_edges(START, hand_out, ["research"])
    .compile()
)
