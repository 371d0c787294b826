"""`response_format` makes an agent end with a validated object, by one of two strategies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, ModelResponse, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from pydantic import BaseModel, Field

from graphstep.models import chat_model


class Order(BaseModel):
    """What a customer wants to buy."""

    item: Literal["lamp", "headphones", "laptop"]
    quantity: int = Field(ge=1, le=99)
    city: str = Field(description="Where to deliver it")


@dataclass
class Context:
    strategy: Literal["tool", "provider"] = "tool"


@wrap_model_call
def choose_strategy(
    request: ModelRequest[Context], handler: Callable[[ModelRequest[Context]], ModelResponse[Any]]
) -> ModelResponse[Any]:
    # A tool strategy offers the schema as a tool, which any model that calls tools can use.
    # A provider strategy has the provider hold the reply itself to the schema.
    if (request.runtime.context or Context()).strategy == "provider":
        request = request.override(response_format=ProviderStrategy(Order))
    return handler(request)


graph = create_agent(
    chat_model(),
    response_format=ToolStrategy(Order),
    middleware=[choose_strategy],
    context_schema=Context,
)
