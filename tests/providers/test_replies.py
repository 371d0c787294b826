"""Thinking models, and replies that are not whole, over HTTP."""

import asyncio
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRetryMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk
from pydantic import BaseModel

from graphstep.models import chat_model
from graphstep.models.providers.choice import PRESETS, ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.hints import model_hint
from graphstep.models.providers.replies import UnfinishedReplyError, check_whole
from graphstep.models.providers.running import RunModel, using_model
from graphstep.models.tools import get_weather
from tests.providers import rules
from tests.providers.endpoint import WORDS, Reply

ASK = {"messages": [HumanMessage("Weather in Oslo?")]}
OSLO = Reply(calls={"get_weather": {"city": "Oslo"}}, thought="Look it up.")
VERDICT = Reply(calls={"Verdict": {"urgent": True}}, thought="It is.")
THINKERS = ["deepseek", "kimi", "qwen"]


class Verdict(BaseModel):
    urgent: bool


@pytest.fixture
def using(endpoint, monkeypatch):
    """Choose the endpoint with a provider's rules: as a custom one, or as its preset."""

    def use(provider="", *, as_preset=False, **fields):
        endpoint.rules = getattr(rules, provider, None)
        if as_preset:
            monkeypatch.setitem(
                PRESETS, provider, replace(PRESETS[provider], base_url=endpoint.url)
            )
        choice = ModelChoice("big", endpoint.url, retries=0, **fields)
        return using_model(RunModel(choice, Environment()))

    return use


def call(runnable, input, way):
    return asyncio.run(runnable.ainvoke(input)) if way == "async" else runnable.invoke(input)


def refusals(endpoint):
    return sum(bool(request.refusal) for request in endpoint.requests)


@pytest.mark.parametrize("provider", [*THINKERS, "glm"])
def test_reasoning_goes_back_beside_its_tool_call(endpoint, using, provider):
    endpoint.will(OSLO)
    with using(provider):
        state = create_agent(chat_model(), [get_weather]).invoke(ASK)
    assert state["messages"][-1].text == "".join(WORDS)
    assert endpoint.requests[1].body["messages"][1]["reasoning_content"] == "Look it up."
    assert refusals(endpoint) == 0


@pytest.mark.parametrize(
    ("provider", "way"),
    [("deepseek", "sync"), ("kimi", "async"), ("qwen", "sync"), ("glm", "sync")],
)
def test_structured_output_needs_no_forced_call(endpoint, using, provider, way):
    endpoint.will(OSLO, VERDICT, VERDICT)
    agent = create_agent(
        chat_model(), [get_weather], system_prompt="Judge.", response_format=Verdict
    )
    named = chat_model().bind_tools([get_weather, Verdict], tool_choice="Verdict")
    with using(provider, as_preset=provider == "glm"):
        assert call(agent, ASK, way)["structured_response"] == Verdict(urgent=True)
        assert call(named, "Judge", way).tool_calls[0]["args"] == {"urgent": True}
    assert refusals(endpoint) == (provider != "glm")
    *_, in_agent, by_name = (request.body for request in endpoint.requests)
    assert in_agent["messages"][0]["content"].startswith("Judge.\n\nReply by calling one of")
    assert [tool["function"]["name"] for tool in by_name["tools"]] == ["Verdict"]


def test_a_stream_of_events_follows_the_choice_and_is_checked(endpoint, using):
    async def ask():
        return await (await model.astream_events("Hi", version="v3"))

    endpoint.will(OSLO, OSLO, Reply(calls={"get_weather": '{"city": "Shang'}, finish="length"))
    model = chat_model().bind_tools([get_weather])
    with using():
        for reply in (model.stream_events("Hi", version="v3").output, asyncio.run(ask())):
            assert reply.tool_calls[0]["args"] == {"city": "Oslo"}
        with pytest.raises(UnfinishedReplyError):
            _ = model.stream_events("Hi", version="v3").output
        model.invoke([HumanMessage("Hi"), reply, ToolMessage("Cold.", tool_call_id="call_2_0")])
    assert endpoint.requests[-1].body["messages"][1]["reasoning_content"] == "Look it up."


def test_parallel_calls_each_get_over_the_refusal(endpoint, using):
    endpoint.will(*[VERDICT] * 4)
    with using("kimi"):
        verdicts = chat_model().with_structured_output(Verdict).batch(list("abcd"))
    assert verdicts == [Verdict(urgent=True)] * 4


def test_a_model_that_does_not_think_is_still_forced(endpoint, using):
    endpoint.will(VERDICT)
    with using("deepseek", extra_body={"thinking": {"type": "disabled"}}):
        chat_model().with_structured_output(Verdict).invoke("Judge")
    assert [request.body["tool_choice"] for request in endpoint.requests] == ["required"]


def test_words_in_place_of_a_needed_call_are_a_failure(using):
    with using("qwen"), pytest.raises(UnfinishedReplyError, match="wrote: Hello from") as failure:
        chat_model().with_structured_output(Verdict).invoke("Judge")
    assert "enable_thinking" in model_hint(failure.value)


@pytest.mark.parametrize("provider", [*THINKERS, "strict"])
def test_a_conversation_of_other_models_and_typed_replies_is_taken(endpoint, using, provider):
    blocks = [{"type": "text", "text": "Cold."}]
    messages = [
        HumanMessage("Hi"),
        AIMessage("Hello", additional_kwargs={"reasoning_content": "Greet."}),
        HumanMessage("Weather?"),
        AIMessage("", tool_calls=[{"name": "get_weather", "args": {"city": "Oslo"}, "id": "1"}]),
        ToolMessage(blocks, tool_call_id="1"),
    ]
    with using(provider, as_preset=provider in PRESETS):
        reply = chat_model().bind_tools([get_weather]).invoke(messages, stream=False, max_tokens=9)
    assert reply.text == "".join(WORDS)
    sent = endpoint.requests[-1].body
    assert sent["max_tokens" if provider == "deepseek" else "max_completion_tokens"] == 9
    assert "reasoning_content" not in messages[3].additional_kwargs


@pytest.mark.parametrize("message", ["Bad tool_choice.", "Bad reasoning_content."])
def test_a_refusal_that_nothing_mends_is_raised(endpoint, using, message):
    endpoint.will(*[Reply(status=400, message=message)] * 9)
    with using(), pytest.raises(Exception, match=message):
        chat_model().with_structured_output(Verdict).invoke([("ai", "Hi"), ("user", "Judge")])
    assert len(endpoint.requests) <= 3


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(calls={"get_weather": '{"city": "Shang'}, finish="length"), "token limit"),
        (Reply(calls={"get_weather": ""}, finish="length"), "token limit"),
        (Reply(calls={"get_weather": '{"city": "Shang'}), "broke off"),
        (Reply(words=(), thought="Let me see", finish="length"), "token limit"),
        (replace(OSLO, finish="insufficient_system_resource"), "gave up"),
        (Reply(finish="network_error"), "gave up"),
        (Reply(finish="sensitive"), "content filter"),
        (Reply(finish="content_filter"), "content filter"),
        (Reply(finish="model_context_window_exceeded"), "longer than the model can read"),
        (Reply(error={"message": "Oh."}), "in place of the rest"),
        (Reply(error={"message": "Oh.", "code": 502}), "fault of its own"),
        (Reply(error={"message": "Oh.", "code": "429"}), "(429)"),
        (Reply(error={"message": "Oh.", "code": "data_inspection_failed"}), "content filter"),
        (Reply(status=429, retry_after=600), "a wait of 600 s"),
    ],
)
def test_a_reply_that_is_not_whole_fails_with_a_hint(endpoint, using, reply, words):
    endpoint.will(reply, reply, reply)
    agent = create_agent(chat_model(), [get_weather])
    ways = (
        lambda: call(agent, ASK, "sync"),
        lambda: call(agent, ASK, "async"),
        lambda: list(chat_model().stream("Hi")),
    )
    with using():
        for way in ways:
            with pytest.raises(Exception) as failure:
                way()
            assert words in model_hint(failure.value)
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize("streams", [True, False])
def test_a_model_of_init_chat_model_is_checked_too(endpoint, monkeypatch, streams):
    monkeypatch.setenv("OPENAI_API_BASE", endpoint.url)
    endpoint.will(Reply(finish="error"))
    model = RunModel(ModelChoice("big", provider="openai", key="k"), Environment())
    with using_model(model), pytest.raises(UnfinishedReplyError, match="`error`"):
        chat_model().invoke("Hi", stream=streams)
    assert endpoint.requests[0].body["stream"] is streams


def test_middleware_retries_a_reply_that_broke_off(endpoint, using):
    endpoint.will(Reply(calls={"get_weather": '{"city": "Shang'}, finish="length"), OSLO)
    agent = create_agent(
        chat_model(), [get_weather], middleware=[ModelRetryMiddleware(initial_delay=0)]
    )
    with using():
        messages = agent.invoke(ASK)["messages"]
    assert messages[1].tool_calls[0]["args"] == {"city": "Oslo"}


def test_what_is_a_reply_without_a_stream_is_one_with_it(endpoint, using):
    endpoint.will(Reply(finish="length"), Reply(calls={"now": ""}), Reply(calls={"now": "no JSON"}))
    with using():
        cut, bare, invalid = (chat_model().invoke("Hi") for _ in range(3))
    assert (cut.text, cut.response_metadata["finish_reason"]) == ("".join(WORDS), "length")
    assert bare.tool_calls[0]["args"] == {}
    assert (invalid.tool_calls, invalid.invalid_tool_calls[0]["args"]) == ([], "no JSON")


@pytest.mark.parametrize("place", ["last", "choice", "every"])
def test_tokens_count_once_wherever_they_are_reported(endpoint, using, place):
    endpoint.will(Reply(usage=place))
    with using():
        assert chat_model().invoke("Hi").usage_metadata["total_tokens"] == 107


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=30, database=None, deadline=None)
@given(JSON, st.sampled_from(["length", "max_tokens", "tool_calls"]))
def test_wherever_arguments_are_cut_no_other_call_is_made(value, reason):
    text = json.dumps({"value": value})
    for end in range(1, len(text) + 1):
        part = {"name": "tool", "args": text[:end], "id": "1", "index": 0}
        reply = AIMessageChunk(
            "", tool_call_chunks=[part], response_metadata={"stop_reason": reason}
        )
        try:
            check_whole([ChatGenerationChunk(message=reply)])
        except UnfinishedReplyError:
            assert end < len(text)
        else:
            whole = [{"value": value}] if end == len(text) else []
            assert [each["args"] for each in reply.tool_calls] == whole
