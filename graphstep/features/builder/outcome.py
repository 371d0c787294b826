"""How an exported draft's test runs its graph. The export uses it too, to learn what to expect."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

APPROVAL = "An approval of "


def run(
    graph: Any, request: Any, answers: Sequence[str] = ()
) -> tuple[list[str], dict[str, Any], list[str]]:
    """The nodes that ran (sorted within a step), the last state, and what a person was asked.

    Each answer goes to the next question. With none left, the run stops at that question.
    """
    graph = graph.copy({"checkpointer": InMemorySaver()})
    config = {"recursion_limit": 500, "configurable": {"thread_id": "test"}}
    started, questions = {}, []
    state: dict[str, Any] = {}
    for answer in (*answers, None):
        waiting = []
        for kind, data in graph.stream(request, config, stream_mode=["debug", "values"]):
            if kind == "values":
                waiting += data.pop("__interrupt__", ())
                state = data or state
            elif data["type"] == "task":
                started[data["payload"]["id"]] = data["step"], data["payload"]["name"]
        if not waiting:
            break
        first = min(waiting, key=lambda each: wording(each.value))
        questions.append(wording(first.value))
        request = Command(resume={first.id: reply(first.value, answer)})
    return [name for _, name in sorted(started.values())], plain(state), questions


def wording(question: Any) -> str:
    """A question as text. One that is not text is an agent's, about its tool calls."""
    if isinstance(question, str):
        return question
    return APPROVAL + ", ".join(each["name"] for each in question["action_requests"])


def reply(question: Any, answer: str | None) -> Any:
    if isinstance(question, str):
        return answer
    return {"decisions": [{"type": answer} for _ in question["action_requests"]]}


def plain(value: Any) -> Any:
    """A value with its messages as text, since their ids differ from run to run."""
    if isinstance(value, BaseMessage):
        calls = [call["name"] for call in getattr(value, "tool_calls", ())]
        return f"{value.type}: {value.text or ', '.join(calls)}"
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, set):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else type(value).__name__
