"""Small graphs for the other program to run."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import add_messages
from langgraph.types import interrupt


class State(TypedDict, total=False):
    trail: Annotated[list, operator.add]
    value: object


def chain(schema=State, checkpointer=None, **nodes):
    builder = StateGraph(schema).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes))).compile(checkpointer)


def visit(name):
    return lambda state: {"trail": [name]}


def line(*names, **options):
    return chain(**{name: visit(name) for name in names}, **options)


def ask(state):
    return {"value": interrupt({"amount": 99})}


def fail(state):
    raise LookupError("no such order")


def refund():
    """Waits for an answer inside a subgraph."""
    review = chain(check=visit("check"), ask=ask, note=visit("note"))
    return chain(find=lambda state: {"value": "found"}, review=review, pay=visit("pay"))


def chat(schema=MessagesState):
    def reply(state):
        return {"messages": [AIMessage(f"You said {state['messages'][-1].content}")]}

    return chain(schema, reply=reply)


def say(text):
    return {"messages": [HumanMessage(text)]}


def all_messages(left, writes):
    for write in writes:
        left = add_messages(left, write)
    return left


def all_files(left, writes):
    merged = {name: text for files in (left, *writes) for name, text in files.items()}
    return {name: text for name, text in merged.items() if text is not None}


class Deltas(TypedDict):
    messages: Annotated[list, DeltaChannel(all_messages, snapshot_frequency=5)]
    files: Annotated[dict, DeltaChannel(all_files)]
