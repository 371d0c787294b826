"""Long-term memory is a store. It outlives threads, and is kept apart by user.

Outside the debugger, compile this with `store=`.
"""

from dataclasses import dataclass
from typing import Any

from langgraph.config import get_store
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from graphstep.models import chat_model

KEPT = 20

model = chat_model()


@dataclass
class Context:
    user_id: str = "U001"


class State(MessagesState):
    remembered: list[str]


def namespace(runtime: Runtime[Context]) -> tuple[str, str]:
    return ("memories", (runtime.context or Context()).user_id)


def recall(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    item = get_store().get(namespace(runtime), "said")
    return {"remembered": item.value["lines"] if item else []}


def chat(state: State) -> dict[str, Any]:
    lines = "\n".join(f"- {line}" for line in state["remembered"]) or "(nothing)"
    prompt = f"In earlier conversations, this user said:\n{lines}"
    return {"messages": [model.invoke([("system", prompt), *state["messages"]])]}


def remember(state: State, runtime: Runtime[Context]) -> None:
    said = state["messages"][-2].text
    lines = [*(line for line in state["remembered"] if line != said), said]
    get_store().put(namespace(runtime), "said", {"lines": lines[-KEPT:]})


builder = StateGraph(State, context_schema=Context, input_schema=MessagesState)
builder.add_node(recall)
builder.add_node(chat)
builder.add_node(remember)
builder.add_edge(START, "recall")
builder.add_edge("recall", "chat")
builder.add_edge("chat", "remember")
builder.add_edge("remember", END)
graph = builder.compile()
