"""Our short ways to LangGraph's format give the bytes that its own serializer does."""

import datetime
import enum

import pytest
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic import BaseModel

from graphstep.storage.codec import Codec


class Order(BaseModel):
    amount: int


class Size(enum.StrEnum):
    LARGE = "large"


CALL = {"id": "1", "name": "look_up", "args": {"pages": (1, 2.5, None, True)}}
USAGE = {"input_tokens": 1, "output_tokens": 2, "total_tokens": 3}
VALUES = [
    HumanMessage("half a pair: \ud800", id="1", name="Ana"),
    SystemMessage([{"type": "text", "text": "Be brief."}]),
    AIMessage("", tool_calls=[CALL], usage_metadata=USAGE, response_metadata={1: b"bytes"}),
    AIMessage("", additional_kwargs={"parsed": Order(amount=1), "size": Size.LARGE}),
    AIMessage("", mood="an extra field"),
    ToolMessage("", tool_call_id="1", artifact={datetime.date(2020, 1, 2)}, status="error"),
    ChatMessage("", role="critic"),
    Send("node", {"messages": [HumanMessage("Hello")], "order": Order(amount=1)}),
    Send("node", None, timeout=3),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_is_encoded_as_langgraph_would(value):
    for holder in (value, [value], {"key": [value]}):
        assert Codec().encode(holder) == (JsonPlusSerializer().dumps_typed(holder), True)
