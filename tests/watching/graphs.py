"""Small graphs for the tests of watching."""

import contextvars
import operator
import time
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

who = contextvars.ContextVar("who", default="nobody")


class State(TypedDict, total=False):
    trail: Annotated[list, operator.add]
    thing: object


def visit(name):
    return lambda state: {"trail": [name]}


def line(*, context_schema=None, **nodes):
    """A builder with these nodes in a row."""
    builder = StateGraph(State, context_schema).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes)))


def thread(name="1"):
    return {"configurable": {"thread_id": name}}


def only_run(watcher):
    (card,) = watcher.runs()
    return watcher.open(card.id)


def until(find, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found
