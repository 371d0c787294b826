"""Graphs that grow in one way each: by their nodes, their layers, or their input."""

import operator
from typing import Annotated, Any, Literal, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, wrap_model_call, wrap_tool_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Send

from graphstep.models import chat_model
from graphstep.models.tools import get_weather


class Desk(TypedDict, total=False):
    label: str
    """For an edit to set."""
    size: int
    done: Annotated[int, operator.add]
    messages: Annotated[list[AnyMessage], add_messages]
    scores: Annotated[list[dict[str, Any]], operator.add]
    orders: list[dict[str, Any]]


def work(state: Desk) -> Desk:
    return {"done": 1}


def by_turns(state: Desk) -> Literal["left", "right"]:
    return "left" if state["done"] % 4 == 1 else "right"


def _stages(nodes: int) -> Any:
    """Each stage chooses one of two nodes, and both lead to the next stage."""
    builder = StateGraph(Desk)
    last = [START]
    for number in range(nodes // 3):
        stage, left, right = (f"{name}_{number}" for name in ("stage", "left", "right"))
        builder.add_node(stage, work).add_node(left, work).add_node(right, work)
        builder.add_conditional_edges(stage, by_turns, {"left": left, "right": right})
        for source in last:
            builder.add_edge(source, stage)
        last = [left, right]
    return builder.compile()


def ask(state: Desk) -> Desk:
    call = {"id": f"call_{state['done']}", "name": "look_up", "args": {"page": state["done"]}}
    return {"done": 1, "messages": [AIMessage("", tool_calls=[call])]}


def look_up(state: Desk) -> Desk:
    found = ToolMessage("Nothing on this page. " * 5, tool_call_id=f"call_{state['done'] - 1}")
    return {"done": 1, "messages": [found]}


def score(state: Desk) -> Desk:
    return {"done": 1, "scores": [{"item": state["size"], "score": len(state["label"])}]}


def each_item(state: Desk) -> list[Send]:
    return [Send("score", {"size": n, "label": f"Item {n}"}) for n in range(state["size"])]


def ship(state: Desk) -> Desk:
    orders = list(state["orders"])
    orders[len(orders) // 2] = orders[len(orders) // 2] | {"shipped": state["done"]}
    return {"done": 1, "orders": orders}


def _loop(first: Any, second: Any) -> Any:
    builder = StateGraph(Desk).add_sequence([first, second]).add_edge(START, first.__name__)
    builder.add_conditional_edges(
        second.__name__,
        lambda state: first.__name__ if state["done"] < state["size"] else END,
        [first.__name__, END],
    )
    return builder.compile()


def _agent(layers: int) -> Any:
    def layer(number: int) -> Any:
        if number % 4 == 0:
            return PIIMiddleware(f"code_{number}", detector=rf"C{number}-\d+")
        wrap: Any = wrap_model_call if number % 2 else wrap_tool_call
        return wrap(name=f"Layer{number}")(lambda request, handler: handler(request))

    return create_agent(chat_model(), [get_weather], middleware=list(map(layer, range(layers))))


class _Reader(BaseChatModel):
    """It asks for as many pages as the first message says, one at a time."""

    @property
    def _llm_type(self) -> str:
        return "reader"

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        talk = [each for each in messages if each.type != "system"]
        turn = len(talk) // 2 + 1
        asked = [{"name": "read_page", "args": {"page": turn}, "id": f"call-{turn}"}]
        is_done = turn >= int(talk[0].text)
        reply = AIMessage("Done.") if is_done else AIMessage("", tool_calls=asked)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def read_page(page: int) -> str:
    """Read a page."""
    sentence = f"Page {page} says this. "
    return sentence * 10


reader = create_agent(_Reader(), [read_page])
nodes_30 = _stages(30)
nodes_300 = _stages(300)
research = _loop(ask, look_up)
shipping = _loop(work, ship)
scoring = StateGraph(Desk).add_node(score).add_conditional_edges(START, each_item).compile()
layers_3 = _agent(3)
layers_30 = _agent(30)
