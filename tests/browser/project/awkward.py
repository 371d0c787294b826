"""Graphs that are hard on a screen."""

import operator
import os
import threading
import time
from dataclasses import dataclass
from itertools import count
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, interrupt

# Port 9 of this machine is another origin, so a request to it would be noticed, and go nowhere.
HOSTILE = '<img src="http://127.0.0.1:9/a.png"> ![x](http://127.0.0.1:9/b.png) <b>bold</b> {{ 1 }}'
ODD_NAMES = ["PIIMiddleware[email].before_model", "end", "分类", 'say "hi"', "<b>", "__proto__"]


class Counter(TypedDict, total=False):
    n: Annotated[int, operator.add]


def add_one(state):
    return {"n": 1}


def chain(*nodes, state=Counter, **options):
    return StateGraph(state, **options).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


def side_by_side(**nodes):
    builder = StateGraph(Counter)
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge(START, name)
    return builder.compile()


def speak(state):
    return {"messages": [AIMessage(HOSTILE, name="<i>bot</i>")]}


def ask_then_fail(state):
    raise ValueError(interrupt(HOSTILE))


def tick(state):
    time.sleep(0.15)
    return {"n": 1}


def hang(state):
    threading.Event().wait()


_meeting = threading.Barrier(2)


def meet(state):
    _meeting.wait(60)
    return {"n": 1}


_tries = count()


def fail_every_other_time(state):
    if next(_tries) % 2 == 0:
        raise ConnectionError("the line is busy")
    return {"n": 1}


def ask_number(state):
    return {"n": int(interrupt({"question": "How many?"}))}


@dataclass
class Account:
    api_key: str


def measure_key(state, runtime: Runtime[Account]):
    return {"n": len(runtime.context.api_key)}


odd_names = chain(*((name, add_one) for name in ODD_NAMES))
hostile = chain(("speak", speak), ("ask", ask_then_fail), state=MessagesState)
slow = chain(*((f"tick_{number}", tick) for number in range(25)))
hanging = chain(("hang", hang))
rendezvous = side_by_side(left=meet, right=meet)
long_chain = chain(*((f"node_{number}", add_one) for number in range(60)))
nested = chain(("inner", chain(("first", add_one), ("second", add_one))), ("after", add_one))
flaky = chain(("call", fail_every_other_time))
two_questions = side_by_side(left=ask_number, right=ask_number)
with_secret = chain(("first", add_one), ("measure", measure_key), context_schema=Account)

many_sends = (
    StateGraph(Counter)
    .add_node("work", add_one)
    .add_conditional_edges(START, lambda _: [Send("work", {"n": n}) for n in range(1000)], ["work"])
    .compile()
)

unknown_route = (
    StateGraph(Counter)
    .add_node("decide", lambda state: Command(goto="".join(["sur", "prise"])))
    .add_node("surprise", add_one)
    .add_edge(START, "decide")
    .add_edge("surprise", END)
    .compile()
)

crashing = chain(("first", add_one), ("crash", lambda state: os._exit(1)))
