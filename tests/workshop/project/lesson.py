"""A teacher's graphs, some of them careless."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.cache.memory import InMemoryCache
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy, Send
from typing_extensions import TypedDict


class State(TypedDict, total=False):
    value: Any
    count: int


@dataclass
class Context:
    base_url: str = os.environ.get("LLM_BASE_URL", "")
    tone: str = "plain"


def chain(*nodes, **options):
    return StateGraph(State, **options).add_sequence(nodes).add_edge(START, nodes[0].__name__)


def write(state, runtime: Runtime):
    runtime.store.put(("notes",), "last", {"text": state.get("value")})
    return {"count": 1}


def count(state):
    return {"count": state.get("count", 0) + 1}


def finish(state):
    return {"count": state["count"] * 10}


def wait(state):
    while not Path(state["value"]).exists():
        time.sleep(0.01)
    return {"count": os.getpid()}


def fill(state):
    return {"value": os.urandom(100_000).hex()}


def tell(state):
    print("running in", __file__, "with", os.environ["TEACHERS_API_KEY"])
    try:
        Path(__file__).with_name("missing.txt").read_text()
    except OSError:
        logging.exception("no file")
    return {"value": f"{os.environ['TEACHERS_API_KEY']} in {Path.cwd()}"}


def fail(state):
    raise ValueError(f"{__file__} refuses {os.environ['TEACHERS_API_KEY']}")


def ask(state, runtime: Runtime[Context]):
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="big", base_url=runtime.context.base_url, api_key="k", streaming=True)
    return {"value": model.invoke("Hi").text}


def crash(state):
    os._exit(3)


def searching():
    from langchain.agents import create_agent
    from langchain.agents.middleware import FilesystemFileSearchMiddleware

    from graphstep.models import chat_model

    return create_agent(chat_model(), middleware=[FilesystemFileSearchMiddleware(root_path=".")])


def guarded():
    from langchain.agents import create_agent
    from langchain.agents.middleware import dynamic_prompt

    from graphstep.models import chat_model

    @dynamic_prompt
    def signed(request):
        return f"Sign with {os.environ['TEACHERS_API_KEY']}."

    return create_agent(chat_model(), middleware=[signed])


def broken():
    Path(__file__).with_name("missing.txt").read_text()


notes = chain(write, count, finish, context_schema=Context)
endless = chain(count).add_edge("count", "count")
waiting = chain(count, wait)
fanning = chain(count).add_node("idle", lambda _: {})
fanning.add_conditional_edges("count", lambda state: [Send("idle", {})] * state["value"], ["idle"])
bulky = chain(fill).add_edge("fill", "fill")
leaky = chain(tell, fail)
own_model = chain(ask, context_schema=Context)
crashing = chain(count, crash)
cached = (
    StateGraph(State)
    .add_node(count, cache_policy=CachePolicy())
    .add_edge(START, "count")
    .compile(cache=InMemoryCache())
)
