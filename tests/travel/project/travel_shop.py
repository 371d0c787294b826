"""A graph with typed state, a store, a context, an untracked value and a question."""

import datetime
import operator
from dataclasses import dataclass
from typing import Annotated

from langgraph.channels import UntrackedValue
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from pydantic import BaseModel
from typing_extensions import TypedDict


class Item(BaseModel):
    name: str
    due: datetime.date


@dataclass
class Clerk:
    name: str = "Kim"


class Shop(TypedDict, total=False):
    want: str
    items: Annotated[list[Item], operator.add]
    seen: Annotated[int, UntrackedValue]
    receipt: str
    left: RemainingSteps


def pick(state: Shop, runtime: Runtime[Clerk]):
    visits = runtime.store.get(("shop",), "visits")
    count = visits.value["n"] + 1 if visits else 1
    runtime.store.put(("shop",), "visits", {"n": count})
    return {"items": [Item(name=state["want"], due=datetime.date(2030, 1, count))], "seen": count}


def wrap(state: Shop, runtime: Runtime[Clerk]):
    item = state["items"][-1]
    parts = (runtime.context.name, item.name, item.due.day, state["seen"], state["left"])
    return {"receipt": " ".join(map(str, parts))}


def confirm(state: Shop):
    return {"receipt": f"{state['receipt']} {interrupt('Gift wrap?')}"}


builder = StateGraph(Shop, Clerk).add_sequence([pick, wrap, confirm])
graph = builder.add_edge(START, "pick").add_edge("confirm", END).compile()
