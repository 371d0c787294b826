"""How an exported draft's test runs its graph. The export uses it too, to learn what to expect."""

from typing import Any

from langchain_core.messages import BaseMessage


def run(graph: Any, request: Any) -> tuple[list[str], dict[str, Any], list[str]]:
    """The nodes that ran (sorted within a step), the last state, and what a person is asked."""
    started, questions = [], []
    state: dict[str, Any] = {}
    config = {"recursion_limit": 500}
    for kind, data in graph.stream(request, config, stream_mode=["debug", "values"]):
        if kind == "values":
            asked = [each.value for each in data.pop("__interrupt__", ())]
            questions += [each if isinstance(each, str) else "an approval" for each in asked]
            state = data or state
        elif data["type"] == "task":
            started.append((data["step"], data["payload"]["name"]))
    return [name for _, name in sorted(started)], plain(state), sorted(questions)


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
