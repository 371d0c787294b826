"""A key that is declared as messages, but holds the dicts that were given."""

from typing import TypedDict

from langchain_core.messages import AnyMessage
from langgraph.graph import START, StateGraph


class Chat(TypedDict):
    messages: list[AnyMessage]


def test_it_can_be_edited_in_that_form(debug):
    graph = StateGraph(Chat).add_node("listen", lambda _: {}).add_edge(START, "listen").compile()
    run = debug(graph).start({"messages": [{"role": "user", "content": "Hello"}]})
    edited = [{"role": "user", "content": "Goodbye"}]
    assert run.fork(set={"messages": edited}).values == {"messages": edited}
