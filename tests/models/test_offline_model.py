"""What the offline model says and calls."""

from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    LLMToolEmulator,
    LLMToolSelectorMiddleware,
    SummarizationMiddleware,
)
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from pydantic import BaseModel, Field

from graphstep.models import chat_model
from graphstep.models.tools import calculator, get_weather, look_up_order, refund

DEMO_TOOLS = [get_weather, look_up_order, refund, calculator]


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def multiply(a: int, b: int) -> int:
    """Multiply two numbers."""
    return a * b


@tool
def web_search(query: str, max_results: int = 3) -> list:
    """Search the web for information."""
    return [{"page_title": "Found"}]


@tool("getStockPrice")
def stock_price(ticker: str) -> float:
    """The price of a share."""
    return 12.5


@tool
def book(origin: str, destination: str, date: str, cabin: Literal["economy", "first"] = "economy"):
    """Book a flight."""


@tool
def send_email(to: str, body: str):
    """Send an email."""


OTHER_TOOLS = [add, multiply, web_search, stock_price, book, send_email]


def talk(agent, *texts):
    messages = []
    for text in texts:
        messages = agent.invoke({"messages": [*messages, HumanMessage(text)]})["messages"]
    return messages


def calls(messages):
    made = (call for message in messages for call in getattr(message, "tool_calls", ()))
    return [(call["name"], *call["args"].values()) for call in made]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("what's the weather in madrid", [("get_weather", "Madrid")]),
        (
            "Is it raining in New York or Tokyo?",
            [("get_weather", "New York"), ("get_weather", "Tokyo")],
        ),
        ("Weather in Paris in March", [("get_weather", "Paris")]),
        ("今天重庆天气怎么样", [("get_weather", "重庆")]),
        ("What is (19 - 15) times 2?", [("calculator", "(19 - 15) * 2")]),
        ("Order B123 arrived broken. Please refund 99.", [("refund", "B123", 99)]),
        ("refund $1,299.50 for order 42", [("refund", "42", 1299.5)]),
        ("My card is 4111 1111 1111 1111, refund 99 on B123", [("refund", "B123", 99)]),
        ("Refund 20 on A100 and 30 on B123", [("refund", "A100", 20), ("refund", "B123", 30)]),
        ("给订单B123退款99元", [("refund", "B123", 99)]),
        ("Don't refund B123, just tell me where my order is", [("look_up_order", "B123")]),
        (
            "Check order B123 and the weather in Paris",
            [("look_up_order", "B123"), ("get_weather", "Paris")],
        ),
        ("Tell me a joke", []),
        ("", []),
    ],
)
def test_the_demo_tools_are_called_as_asked(text, expected):
    assert calls(talk(create_agent(chat_model(), DEMO_TOOLS), text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What is 6 times 7?", [("multiply", 6, 7)]),
        ("Add 3 and 4. Multiply the result by 2", [("add", 3, 4), ("multiply", 7, 2)]),
        ("Who founded Rome?", [("web_search", "Who founded Rome?")]),
        ("Search the web for LangGraph tutorials", [("web_search", "LangGraph tutorials")]),
        ("stock price of AAPL and MSFT", [("getStockPrice", "AAPL"), ("getStockPrice", "MSFT")]),
        (
            "Book first class to Rome from Paris on 2027-03-01",
            [("book", "Paris", "Rome", "2027-03-01", "first")],
        ),
        (
            "Send an email to a@example.com saying we are late",
            [("send_email", "a@example.com", "we are late")],
        ),
        ("How are you?", []),
    ],
)
def test_unfamiliar_tools_are_judged_by_name_description_and_schema(text, expected):
    assert calls(talk(create_agent(chat_model(), OTHER_TOOLS), text)) == expected


@pytest.mark.parametrize(
    "text", ["How much warmer is Shanghai than Beijing?", "上海和北京的温差是多少"]
)
def test_parallel_calls_feed_a_calculation(text):
    messages = talk(create_agent(chat_model(), DEMO_TOOLS), text)
    assert [len(m.tool_calls) for m in messages if isinstance(m, AIMessage)] == [2, 1, 0]
    assert "19 - 15 = 4" in messages[-1].text


@pytest.mark.parametrize(
    ("texts", "answer"),
    [
        (["Hi, I am Leo", "who am I?"], "You are Leo."),
        (["who am I?"], "You haven't told me your name yet."),
        (["我叫小明", "我是谁"], "你是小明。"),
        (["weather in Paris", "And London?"], "It is 11°C and rainy in London."),
        (["weather in Paris", "Great, thanks for your help!"], "You're welcome!"),
        (["I want a refund for order B123"], "To do that I still need the amount."),
        (["I want a refund for order B123", "99"], "Refunded 99 on order B123."),
        (["Where is order A100?", "refund 59 on it"], "Refunded 59 on order A100."),
        (["refund 5 on A100", "refund B123"], "To do that I still need the amount."),
    ],
)
def test_a_conversation(texts, answer):
    assert talk(create_agent(chat_model(), DEMO_TOOLS), *texts)[-1].text == answer


def test_it_words_data_and_admits_what_it_cannot_do():
    agent = create_agent(chat_model(), OTHER_TOOLS)
    assert talk(agent, "search for owls")[-1].text == "web_search(owls) gave: page title Found."
    assert "follows simple rules" in talk(agent, "Sing a song")[-1].text


def test_an_edited_call_is_not_made_again():
    messages = talk(create_agent(chat_model(), DEMO_TOOLS), "weather in Paris")[:3]
    messages[1].tool_calls[0]["args"]["city"] = "London"
    messages[2].content = "It is 40°C in London."
    assert chat_model().bind_tools(DEMO_TOOLS).invoke(messages).text == "It is 40°C in London."


class Customer(BaseModel):
    email: str | None


class Ticket(BaseModel):
    category: Literal["technical", "billing", "other"]
    stars: int = Field(ge=1, le=5)
    urgent: bool
    customer: Customer


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy, lambda schema: schema])
def test_structured_output_after_a_tool(strategy):
    agent = create_agent(chat_model(), DEMO_TOOLS, response_format=strategy(Ticket))
    result = agent.invoke({"messages": ["Urgent: check order B123, charged twice. a@example.com"]})
    assert calls(result["messages"])[0] == ("look_up_order", "B123")
    assert result["structured_response"] == Ticket(
        category="billing", stars=5, urgent=True, customer=Customer(email="a@example.com")
    )


def test_with_structured_output():
    assert chat_model().with_structured_output(Ticket).invoke("Nice day") == Ticket(
        category="other", stars=1, urgent=False, customer=Customer(email=None)
    )


def test_a_schema_that_it_cannot_satisfy_is_an_error_and_no_loop():
    class Code(BaseModel):
        value: str = Field(pattern="^[01]{8}$")

    with pytest.raises(ValueError, match="cannot fill in Code"):
        talk(create_agent(chat_model(), response_format=ToolStrategy(Code)), "Give me a code")


def test_a_summary_keeps_what_the_user_said():
    layer = SummarizationMiddleware(chat_model(), trigger=("messages", 5), keep=("messages", 2))
    agent = create_agent(chat_model(), DEMO_TOOLS, middleware=[layer])
    messages = talk(agent, "I am Leo", "weather in Paris", "refund 5 on A100", "who am I?")
    assert "- The user said: weather in Paris" in messages[0].text
    assert messages[-1].text == "You are Leo."


def test_it_selects_and_emulates_tools():
    layers = [LLMToolSelectorMiddleware(max_tools=1), LLMToolEmulator(model=chat_model())]
    agent = create_agent(chat_model(), OTHER_TOOLS + DEMO_TOOLS, middleware=layers)
    assert "emulated result of get_weather" in talk(agent, "weather in Paris")[-1].text
