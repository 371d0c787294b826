"""Graphs with model objects of their own, at the endpoint that DESK_URL names."""

import os
import time
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

PROMPT = """You work at a help desk.
Answer from memory.
Be brief."""

model = ChatOpenAI(
    model="big",
    base_url=os.environ["DESK_URL"],
    api_key="sk-the-desks-own-key-1234",
    streaming=True,
    stream_usage=True,
    max_retries=0,
)


def note(what):
    with Path(os.environ["DESK_LOG"]).open("a") as log:
        print(what, file=log)


@tool
def search(query: str) -> str:
    """Search the manual."""
    note("search")
    return f"Nothing on {query}."


@tool
def refund(order: int) -> str:
    """Pay an order back."""
    note("refund")
    return "Paid."


def write(state):
    note("write")
    prompt = f"It is {time.time_ns()}.\nThe key is sk-the-desks-own-key-1234.\nWrite a short note."
    return {"messages": [model.invoke([("system", prompt), *state["messages"]])]}


async def stream(state):
    pieces = [piece async for piece in model.astream([("system", PROMPT), *state["messages"]])]
    return {"messages": [("ai", "".join(piece.text for piece in pieces))]}


buyer, seller = (
    create_agent(model, system_prompt=f"You are a {name}.\nBe brief.", name=name)
    for name in ("buyer", "seller")
)


@tool
def ask(who: str) -> str:
    """Ask a colleague."""
    agent = buyer if who == "buyer" else seller
    return agent.invoke({"messages": [("user", "Well?")]})["messages"][-1].text


@tool
def translate(text: str) -> str:
    """Put a text into French."""
    return model.invoke(f"Translate this.\n{text}").text


def alone(node):
    return StateGraph(MessagesState).add_node(node).add_edge(START, node.__name__).compile()


desk = create_agent(model, [search, refund], system_prompt=PROMPT, name="desk")
team = create_agent(model, [ask, translate], system_prompt=PROMPT, name="team")
notes, streams = alone(write), alone(stream)

if __name__ == "__main__":
    print(desk.invoke({"messages": [("user", "Hi")]})["messages"][-1].text, flush=True)
    input()
