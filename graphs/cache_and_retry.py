"""Two policies on nodes: a cache that skips repeated work, and retries for a flaky service."""

from typing import Literal

from langgraph.cache.memory import InMemoryCache
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy, RetryPolicy
from typing_extensions import TypedDict

RATES = {"EUR": 1.1, "GBP": 1.3, "CNY": 0.14}


class Input(TypedDict, total=False):
    currency: str


class State(Input, total=False):
    rate: float
    quotes: int


def look_up_rate(state: Input) -> State:
    # The cache's key is this node's input, so it takes only the key that it needs.
    return {"rate": RATES.get(state["currency"], 1.0)}


def send_quote(state: State, runtime: Runtime[None]) -> State:
    if runtime.execution_info and runtime.execution_info.node_attempt < 3:
        raise ConnectionError("The mail server is busy (a simulated fault).")
    return {"quotes": state.get("quotes", 0) + 1}


def more(state: State) -> Literal["another", "done"]:
    return "another" if state["quotes"] < 2 else "done"


builder = StateGraph(State, input_schema=Input)
builder.add_node(look_up_rate, cache_policy=CachePolicy(ttl=600))
builder.add_node(
    send_quote, retry_policy=RetryPolicy(max_attempts=3, initial_interval=0, jitter=False)
)
builder.add_edge(START, "look_up_rate")
builder.add_edge("look_up_rate", "send_quote")
builder.add_conditional_edges("send_quote", more, {"another": "look_up_rate", "done": END})
graph = builder.compile(cache=InMemoryCache())  # shared by every run in this process
