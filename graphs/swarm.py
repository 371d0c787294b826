"""No supervisor: each agent has a tool that hands the conversation straight to the other."""

from typing import Any, Literal

from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command

from graphstep.models import chat_model
from graphstep.models.tools import look_up_order, refund


class State(MessagesState):
    active: Literal["support", "billing"]  # so that a follow-up goes to whoever spoke last


def hand_off(to: str, description: str) -> BaseTool:
    @tool(f"transfer_to_{to}", description=description)
    def transfer(runtime: ToolRuntime) -> Command[Any]:
        done = ToolMessage(f"Transferred to {to}.", tool_call_id=runtime.tool_call_id)
        update = {"messages": [*runtime.state["messages"], done], "active": to}
        return Command(goto=to, update=update, graph=Command.PARENT)

    return transfer


def route(state: State) -> Literal["support", "billing"]:
    return state.get("active", "support")


model = chat_model()
ONE_AT_A_TIME = "Call one tool at a time."  # a hand-off would leave other calls unanswered
support = create_agent(
    model,
    [look_up_order, hand_off("billing", "Hand over for a refund or a payment.")],
    system_prompt=f"You track orders. {ONE_AT_A_TIME}",
)
billing = create_agent(
    model,
    [refund, hand_off("support", "Hand over to find where an order is.")],
    system_prompt=f"You make refunds. {ONE_AT_A_TIME}",
)

builder = StateGraph(State, input_schema=MessagesState)
builder.add_node("support", support, destinations=("billing", "__end__"))
builder.add_node("billing", billing, destinations=("support", "__end__"))
builder.add_conditional_edges(START, route)
graph = builder.compile()
