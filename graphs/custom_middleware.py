"""All six hooks, twice over, to show the onion: in by the list's order, out in reverse."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    dynamic_prompt,
    wrap_model_call,
)
from langchain.agents.middleware.types import OmitFromInput
from langchain_core.messages import SystemMessage, ToolMessage
from langgraph.runtime import Runtime
from langgraph.types import Command

from graphstep.models import chat_model
from graphstep.models.tools import look_up_order, refund


@dataclass
class Context:
    role: Literal["guest", "manager"] = "guest"


class State(AgentState[Any]):
    trail: Annotated[list[str], OmitFromInput, operator.add]


Request = ModelRequest[Context]
CallModel = Callable[[Request], ModelResponse[Any]]
ToolResult = ToolMessage | Command[Any]


class Outer(AgentMiddleware[State, Context]):
    """Signs its name wherever it runs. Four hooks are nodes, and two wrap a call."""

    state_schema = State

    def before_agent(self, state: State, runtime: Runtime[Context]) -> dict[str, Any]:
        return {"trail": [f"{self.name}.before_agent"]}

    def before_model(self, state: State, runtime: Runtime[Context]) -> dict[str, Any]:
        return {"trail": [f"{self.name}.before_model"]}

    def wrap_model_call(self, request: Request, handler: CallModel) -> ModelResponse[Any]:
        signed = SystemMessage(f"{request.system_prompt} [{self.name}]")  # on the way in
        return handler(request.override(system_message=signed))

    def after_model(self, state: State, runtime: Runtime[Context]) -> dict[str, Any]:
        return {"trail": [f"{self.name}.after_model"]}

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]
    ) -> ToolResult:
        result = handler(request)
        if isinstance(result, ToolMessage):  # on the way out
            return result.model_copy(update={"content": f"{result.text} [{self.name}]"})
        return result

    def after_agent(self, state: State, runtime: Runtime[Context]) -> dict[str, Any]:
        return {"trail": [f"{self.name}.after_agent"]}


class Inner(Outer):
    pass


def role(request: Request) -> str:
    return (request.runtime.context or Context()).role


@dynamic_prompt
def prompt(request: Request) -> str:
    return f"You help a {role(request)} with orders."


@wrap_model_call
def tools_by_role(request: Request, handler: CallModel) -> ModelResponse[Any]:
    if role(request) == "manager":
        return handler(request)
    return handler(request.override(tools=[tool for tool in request.tools if tool is not refund]))


middleware: list[AgentMiddleware[Any, Context]] = [prompt, tools_by_role, Outer(), Inner()]

graph = create_agent(
    chat_model(), [look_up_order, refund], middleware=middleware, context_schema=Context
)
