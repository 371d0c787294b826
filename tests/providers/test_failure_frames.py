"""A failure shows the user's code, and not the inside of a provider's client."""

from functools import partial

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from openai import OpenAI

from graphstep import Debugger
from tests.providers.endpoint import Endpoint, Reply


def test_a_clients_frames_are_left_to_the_whole_traceback():
    with Endpoint() as endpoint, OpenAI(base_url=endpoint.url, api_key="none") as client:
        endpoint.will(Reply(status=401))
        post = partial(client.post, cast_to=object, body={"model": "big"})
        graph = StateGraph(str).add_node("ask", RunnableLambda(post)).add_edge(START, "ask")
        with Debugger(graph.compile()) as debugger:
            failure = debugger.start("/chat/completions").resume().error
    assert (failure.type, failure.frames) == ("AuthenticationError", ())
    assert "openai" in failure.traceback
