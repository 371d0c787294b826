"""A script whose graph has a name. It orders what its arguments say, and prints the results."""

import operator
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Order(TypedDict, total=False):
    item: str
    log: Annotated[list[str], operator.add]


def price(state):
    return {"log": [f"priced {state['item']}"]}


def ship(state):
    if state["item"] == "piano":
        return {"log": [f"by {interrupt('How?')}"]}
    return {"log": [f"shipped {state['item']}"]}


builder = StateGraph(Order).add_sequence([price, ship]).add_edge(START, "price")
graph = builder.compile(checkpointer=InMemorySaver(), name="shop")

if __name__ == "__main__":
    for item in sys.argv[1:] or map(str.strip, sys.stdin):
        config = {"configurable": {"thread_id": item}}
        graph.invoke({"item": item}, config)
        state = graph.get_state(config)
        print(state.values["log"], len(list(graph.get_state_history(config))), flush=True)
