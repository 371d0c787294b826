"""One run of an agent, heard on five streams at once. Each stream fills one key of the state."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, StateGraph
from langgraph.types import StreamMode
from typing_extensions import TypedDict

from graphstep.models import chat_model

MODES: list[StreamMode] = ["values", "updates", "messages", "custom", "debug"]


@tool
def export_orders() -> str:
    """Export all orders to a file."""
    report = get_stream_writer()
    for percent in (25, 50, 100):
        report(f"{percent}%")  # only the `custom` stream carries this
    return "Exported 3 orders."


agent = create_agent(chat_model(), [export_orders])


class Input(TypedDict, total=False):
    request: str


class State(Input, total=False):
    values_stream: list[str]
    updates_stream: list[str]
    messages_stream: list[str]
    custom_stream: list[str]
    debug_stream: list[str]


def in_brief(mode: str, chunk: Any) -> str:
    match mode:
        case "values":  # the whole state, after each superstep
            return f"{len(chunk['messages'])} in messages"
        case "updates":  # what one node returned
            return ", ".join(chunk)
        case "messages":  # a piece of a message, and where it came from
            return str(chunk[0].text)
        case "debug":  # each task's start and result, and each checkpoint
            return f"{chunk['type']} {chunk['payload'].get('name', '')}".strip()
    return str(chunk)


def listen(state: State) -> dict[str, list[str]]:
    heard: dict[str, list[str]] = {f"{mode}_stream": [] for mode in MODES}
    request: Any = {"messages": [{"role": "user", "content": state["request"]}]}
    for mode, chunk in agent.stream(request, stream_mode=MODES):
        if text := in_brief(mode, chunk):
            heard[f"{mode}_stream"].append(text)
    return heard


builder = StateGraph(State, input_schema=Input)
builder.add_node(listen)
builder.add_edge(START, "listen")
builder.add_edge("listen", END)
graph = builder.compile()
