"""Graphs that never end, for timing clicks."""

from typing import Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph


class Counter(TypedDict, total=False):
    n: int


def count(state: Counter) -> Counter:
    return {"n": state.get("n", 0) + 1}


def talk(state: MessagesState) -> MessagesState:
    return {"messages": [AIMessage("x" * 200)]}


def _ring(size: int, state: Any, node: Any) -> CompiledStateGraph[Any]:
    names = [f"node_{number}" for number in range(size)]
    builder = StateGraph(state).add_sequence([(name, node) for name in names])
    return builder.add_edge(START, names[0]).add_edge(names[-1], names[0]).compile()


ring_8 = _ring(8, Counter, count)
ring_50 = _ring(50, Counter, count)
ring_200 = _ring(200, Counter, count)
chatter = _ring(8, MessagesState, talk)
