"""Graphs that do what their input says, the wrong things too."""

import itertools
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.config import get_store
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from langgraph_sdk.runtime import ServerRuntime

from graphstep.models import chat_model

model = chat_model()
tickets = itertools.count()
meeting = threading.Barrier(3, timeout=30)


class State(TypedDict, total=False):
    do: str
    amount: int
    result: object
    token: Annotated[str, UntrackedValue]


@dataclass
class Context:
    api_key: str = ""
    shout: bool = False


def act(state: State, runtime: Runtime[Context]):
    verb, _, rest = state["do"].partition(" ")
    match verb:
        case "fail":
            raise ValueError("as asked")
        case "ask":
            rest = interrupt("Really?")
        case "loop":
            return Command(goto="act")
        case "await":
            while not Path(rest).exists():
                time.sleep(0.005)
        case "vary":
            rest = next(tickets)
        case "meet":
            meeting.wait()
    return Command(update={"result": rest.upper() if runtime.context.shout else rest}, goto=END)


def remember(state: State):
    known = [item.key for item in get_store().search(("seen",))]
    get_store().put(("seen",), state["do"], {"yes": True})
    return {"result": known}


def chat(state: State):
    return {"result": [model.invoke("Hello").text for _ in range(state["amount"])][-1]}


def apologise(state: State):
    try:
        return chat(state)
    except Exception:
        return {"result": "Sorry."}


def one_node(node, **options):
    return StateGraph(State, **options).add_node(node).add_edge(START, node.__name__).compile()


def made(runtime: ServerRuntime):
    def remember_directly(state: State):
        runtime.store.put(("seen",), f"direct {state['do']}", {"yes": True})
        return remember(state)

    return one_node(remember_directly)


moody = one_node(act, context_schema=Context)
remembering = one_node(remember)
chatty = one_node(chat)
apologetic = one_node(apologise)
