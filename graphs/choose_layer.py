"""Which layer fits your job? It asks what the input leaves open, one `interrupt()` at a time."""

from typing import Any, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

NEEDS_A_GRAPH = {
    "fixed_step": "Is there a step that must never be skipped?",
    "routing_by_rule": "Do rules, and not a model, choose the route?",
    "parallel_work": "Must several branches run at once and then join?",
    "several_agents": "Do several agents work together in a way that you lay down?",
    "pause_anywhere": "Must a person step in somewhere other than at a tool call?",
    "structured_state": "Do the steps share structured state, beyond the messages?",
    "recovery_per_step": "Does each step need its own retries or recovery?",
}
QUESTIONS = NEEDS_A_GRAPH | {
    "model_picks_tools": "Does a model choose among tools anywhere?",
    "open_ended": "Is the work long and open-ended, with plans, files and helpers?",
}
ANSWERS = {"yes": True, "y": True, "true": True, "是": True}
ANSWERS |= {"no": False, "n": False, "false": False, "否": False}


class Input(TypedDict, total=False):
    needs: dict[str, bool]


class State(Input, total=False):
    advice: str
    because: list[str]


def open_questions(state: State) -> list[str]:
    return [need for need in QUESTIONS if need not in state.get("needs", {})]


def route(state: State) -> Literal["ask", "advise"]:
    return "ask" if open_questions(state) else "advise"


def ask(state: State) -> State:
    need = open_questions(state)[0]
    answer: Any = interrupt(f"{QUESTIONS[need]} Answer yes or no.")
    while (word := str(answer).strip().lower()) not in ANSWERS:
        answer = interrupt(f"Please answer yes or no. {QUESTIONS[need]}")
    return {"needs": state.get("needs", {}) | {need: ANSWERS[word]}}


def advise(state: State) -> State:
    needs = [need for need in QUESTIONS if state["needs"][need]]
    if not NEEDS_A_GRAPH.keys() & needs:
        advice = "deepagents" if "open_ended" in needs else "create_agent"
    elif "model_picks_tools" in needs or "open_ended" in needs or "several_agents" in needs:
        advice = "an agent in a graph"
    else:
        advice = "a graph"
    return {"advice": advice, "because": needs}


builder = StateGraph(State, input_schema=Input)
builder.add_node(ask)
builder.add_node(advise)
builder.add_conditional_edges(START, route)
builder.add_conditional_edges("ask", route)
builder.add_edge("advise", END)
graph = builder.compile()
