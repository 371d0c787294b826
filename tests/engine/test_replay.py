"""A fork gets a recorded reply only for the same request, and then gets all of it."""

import itertools
from typing import Any

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, SecretStr
from typing_extensions import TypedDict

from graphstep import Debugger
from tests.engine.shapes import chain


class State(TypedDict, total=False):
    value: Any
    got: Any
    also: Any


_numbers = itertools.count()


class Model(BaseChatModel):
    """No two of its replies are alike."""

    address: str = "here"
    calls: int = 0
    api_key: SecretStr | None = None
    _llm_type = property(lambda self: "numbering")

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.calls += 1
        generations = [
            ChatGeneration(message=AIMessage(f"No. {next(_numbers)}"), generation_info={"rank": n})
            for n in range(2)
        ]
        return ChatResult(generations=generations, llm_output={"served_by": next(_numbers)})

    def _stream(self, messages, stop=None, run_manager=None, **options):
        for text in ("No.", " ", str(next(_numbers))):
            yield ChatGenerationChunk(message=AIMessageChunk(text), generation_info={"text": text})
        for name, part in (("look", '{"for'), (None, '": "it"}')):
            call = {"name": name, "args": part, "id": name and "call-1", "index": 0}
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[call]))


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_llm_new_token(self, token, *, chunk=None, **_):
        self.heard.append([token, chunk.generation_info, chunk.message.model_dump()])

    def on_llm_end(self, response, **_):
        self.heard.append(response.generations[0][0].generation_info)


def origins(run):
    return [call["origin"] for call in run.reader.history.model_calls]


def again(run, **options):
    return run.fork(run.history()[0].id, **options).resume()


def generated(state):
    result = Model().generate([[HumanMessage("Hi")]])
    return {"got": [[each.model_dump(), each.generation_info] for each in result.generations[0]]}


def streamed(state):
    listener = Listener()
    chunks = [chunk.model_dump() for chunk in Model().stream("Hi", {"callbacks": [listener]})]
    return {"got": [chunks, listener.heard]}


def overheard(state):
    listener = Listener()
    reply = Model().invoke("Hi", {"callbacks": [listener]}, stream=True)
    return {"got": [reply.model_dump(), listener.heard]}


async def events(state):
    heard = [event async for event in Model().astream_events("Hi")]
    return {"got": [[e["event"], getattr(e["data"].get("chunk"), "content", 0)] for e in heard]}


async def messages_of_a_subgraph(state):
    async def ask(state):
        return {"also": (await Model().ainvoke("Hi")).text}

    stream = chain(("ask", ask), schema=State).astream({}, stream_mode="messages")
    return {"got": [chunk.model_dump() async for chunk, _ in stream]}


def protocol(state):
    return {"got": [repr(event) for event in Model().stream_events("Hi", version="v3")]}


async def async_protocol(state):
    stream = await Model().astream_events("Hi", version="v3")
    return {"got": [repr(event) async for event in stream]}


READERS = [generated, streamed, overheard, events, messages_of_a_subgraph]
READERS += [protocol, async_protocol] * hasattr(BaseChatModel, "stream_events")


@pytest.mark.filterwarnings("ignore:.*is in beta")
@pytest.mark.parametrize("read", READERS)
def test_a_replayed_reply_is_whole_also_after_a_restart_and_in_a_forks_fork(read, db):
    graph = chain(("read", read), schema=State)
    with Debugger(graph, db) as debugger:
        source = debugger.start({}).resume()
        expected = source.values["got"]
    assert len(expected) > 1
    with Debugger(graph, db) as debugger:
        fork = again(debugger.open(source.id))
        for run in (fork, again(fork)):
            assert (run.error, origins(run)) == (None, ["replayed"])
            assert run.values["got"] == expected


class City(BaseModel):
    name: str


class Parsing(Model):
    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = AIMessage("{}", additional_kwargs={"parsed": City(name=str(next(_numbers)))})
        return ChatResult(generations=[ChatGeneration(message=reply)])


def test_a_replayed_reply_has_its_parsed_object(debug):
    ask = lambda state: {"got": Parsing().invoke("Hi").additional_kwargs["parsed"].name}  # noqa: E731
    run = debug(chain(("ask", ask), schema=State)).start({}).resume()
    assert again(run).values == run.values != again(run, replay=False).values


def asked_with(**parts):
    return [HumanMessage("Hi"), AIMessage("", **parts), HumanMessage("Go on")]


DIFFERENT = {
    "address": lambda v: Model(address=v).invoke("Hi"),
    "header": lambda v: Model().invoke("Hi", extra_headers={"Authorization": f"Bearer {v}"}),
    "token in a list": lambda v: Model().invoke("Hi", servers=[{"token": v}]),
    "wrapped secret": lambda v: Model().invoke("Hi", login=SecretStr(v)),
    "cache key": lambda v: Model().invoke("Hi", prompt_cache_key=v),
    "secret in the prompt": lambda v: Model().invoke(f"Log in with password={v}"),
    "bytes": lambda v: Model().invoke([HumanMessage([{"type": "media", "data": v.encode()}])]),
    "reasoning": lambda v: Model().invoke(asked_with(additional_kwargs={"reasoning_content": v})),
    "broken call": lambda v: Model().invoke(asked_with(invalid_tool_calls=[{"args": v}])),
}
_counting = Model()
SAME = {
    "message id": lambda v: Model().invoke([HumanMessage("Hi", id=v)]),
    "metadata": lambda v: Model(tags=[v]).invoke(asked_with(response_metadata={"id": v})),
    "the model's key": lambda v: Model(api_key=v).invoke("Hi"),
    "a counter": lambda v: _counting.invoke("Hi"),
}


@pytest.mark.parametrize("part", [*DIFFERENT, *SAME])
def test_the_match_covers_what_is_sent_and_no_more(part, debug):
    ask = (DIFFERENT | SAME)[part]
    graph = chain(("ask", lambda state: {"got": ask(state["value"]).text}), schema=State)
    run = debug(graph).start({"value": "one1one1"}).resume()
    assert origins(again(run)) == ["replayed"]
    edited = again(run, set={"value": "two2two2"})
    assert origins(edited) == ["replayed" if part in SAME else "model"]


def test_a_fork_follows_the_run_it_was_made_from_also_at_a_snapshot_of_their_ancestor(debug):
    first = debug(chain(("read", generated), schema=State)).start({}).resume()
    afresh = again(first, replay=False)
    assert again(afresh).values == afresh.values != first.values


def test_a_message_that_is_changed_in_place_makes_another_request(debug):
    def ask(state):
        message = HumanMessage([{"type": "text", "text": "Hi"}])
        Model().invoke([message])
        message.content[0]["text"] = state["value"]
        Model().invoke([message])

    run = debug(chain(("ask", ask), schema=State)).start({"value": "a"}).resume()
    assert origins(again(run, set={"value": "b"})) == ["replayed", "model"]


def test_parallel_tasks_with_one_request_each_get_their_own_reply(debug):
    builder = StateGraph(State)
    for key in ("got", "also"):
        builder.add_node(f"to_{key}", lambda state, key=key: {key: Model().invoke("Hi").text})
        builder.add_edge(START, f"to_{key}")
    run = debug(builder).start({}).step("to_got").resume()
    fork = run.fork(run.history()[0].id).step("to_also").resume()
    assert (fork.path, fork.values) == (run.path[::-1], run.values)


def test_a_reply_that_was_read_in_part_never_passes_for_a_whole_one(debug):
    wanted = {}

    def read(state):
        chunks = itertools.islice(Model().stream("Hi"), wanted.get("chunks", state["value"]))
        return {"got": [chunk.text for chunk in chunks]}

    run = debug(chain(("read", read), schema=State)).start({"value": 2}).resume()
    assert (origins(fork := again(run)), fork.values) == (["replayed"], run.values)
    assert (origins(fork := again(run, set={"value": 3})), len(fork.values["got"])) == (
        ["model"],
        3,
    )
    wanted["chunks"] = 3
    assert "stopped reading" in again(run).error.message


def test_a_typed_reply_reaches_those_who_listen(debug):
    run = debug(chain(("read", streamed), schema=State)).start({}).run_to_model()
    chunks, heard = run.reply("Mine", [{"name": "look", "args": {"for": "it"}}]).values["got"]
    assert [(chunk["content"], chunk["tool_calls"][0]["args"]) for chunk in chunks] == [
        ("Mine", {"for": "it"})
    ]
    assert heard[0][0] == "Mine"
