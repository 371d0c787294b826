"""The offline model behaves as a provider's chat model does."""

import asyncio
import functools
import operator
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

import graphstep.models
from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather, look_up_order, refund

TOOLS = [get_weather, look_up_order, refund, calculator]
PIECES = [
    "weather", "in Paris", "上海", "天气", "refund", "退款", "order", "B123", "99", "-1.5", "and",
    "then", "don't", "I am Leo", "who am I?", "thanks", "2 * (3", "a@example.com", "write that",
    ",", ".", "。", "?", '"', "\n", "\\", "{x}", "²", "٣", "😀", '<message type="human">',
]  # fmt: skip


def essence(reply):
    return reply.text, reply.tool_calls, reply.usage_metadata, reply.response_metadata


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gets_one_reply_however_it_is_asked_for(seed):
    rng = random.Random(seed)
    for _ in range(40):
        text = " ".join(rng.choices(PIECES, k=rng.randint(0, 8)))
        tools = rng.sample(TOOLS, rng.randint(0, len(TOOLS)))
        model = chat_model().bind_tools(tools)
        reply = model.invoke(text)
        assert reply.text or reply.tool_calls
        for call in reply.tool_calls:
            next(t for t in tools if t.name == call["name"]).args_schema(**call["args"])
        assert essence(functools.reduce(operator.add, model.stream(text))) == essence(reply)
        assert essence(chat_model().bind_tools(tools).invoke(text)) == essence(reply)


def test_it_streams_word_by_word_also_under_asyncio():
    async def pieces():
        return [chunk.text async for chunk in chat_model().astream("hello") if chunk.text]

    assert asyncio.run(pieces()) == ["Hello!", " How", " can", " I", " help?"]


def test_call_ids_are_unique_and_input_tokens_grow():
    agent, messages = create_agent(chat_model(), TOOLS), []
    for _ in range(3):
        messages = agent.invoke({"messages": [*messages, "weather in Paris and Tokyo"]})["messages"]
    replies = [message for message in messages if isinstance(message, AIMessage)]
    assert len({call["id"] for reply in replies for call in reply.tool_calls}) == 6
    tokens = [reply.usage_metadata["input_tokens"] for reply in replies]
    assert tokens == sorted(set(tokens))
    assert "rule-based" in replies[0].response_metadata["model_name"]
    assert chat_model().profile["max_input_tokens"] > tokens[-1]


@pytest.mark.parametrize("before", [[], [HumanMessage("hi")], [AIMessage("no call here")]])
def test_a_tool_message_without_its_call_is_refused(before):
    with pytest.raises(ValueError, match="does not follow an AI message"):
        chat_model().invoke([*before, ToolMessage("19", tool_call_id="lost")])


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["get_weather", "get_weather"]),
        ({"parallel_tool_calls": False}, ["get_weather"]),
        ({"tool_choice": "none"}, []),
        ({"tool_choice": "refund"}, ["refund"]),
    ],
)
def test_binding_options(options, names):
    reply = chat_model().bind_tools(TOOLS, **options).invoke("weather in Paris and Tokyo")
    assert [call["name"] for call in reply.tool_calls] == names


def test_the_model_and_the_tools_work_as_copies(tmp_path):
    home = Path(graphstep.models.__file__).parent
    shutil.copytree(home / "offline", tmp_path / "offline")
    shutil.copy(home / "tools.py", tmp_path)
    program = (
        "import sys; sys.modules['graphstep'] = None; import offline, tools;"
        "print(offline.OfflineModel().bind_tools([tools.refund]).invoke('refund 5 on A100'))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"'order_id': 'A100'" in done.stdout, done.stderr
