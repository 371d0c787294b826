"""Tools that organise work and do none: to-do lists, sub-agents, hand-offs and tool search."""

from __future__ import annotations

import re

from . import language
from .planning import Call, Tool

_TODOS = "write_todos"
_SEARCH = "tool_search"
_HAND_OFF = re.compile(r"(transfer|hand_?off)_(back_)?to_")
_BRIEF = {
    "type": "object",
    "properties": {"description": {"type": "string"}},
    "required": ["description"],
}


class Organiser:
    """Each sub-agent is offered to the planner as a tool of its own."""

    def __init__(self, request: str, tools: list[Tool], made: list[Call]) -> None:
        self._request, self._made = request, made
        self._names = {tool.name for tool in tools}
        self._hand_offs = [
            tool for tool in tools if _HAND_OFF.match(tool.name) and not tool.missing({})
        ]
        self._task = next(
            (tool for tool in tools if "subagent_type" in tool.schema.get("required", ())), None
        )
        listed = language.definitions(self._task.description) if self._task else {}
        self._agents = [Tool(name, about, _BRIEF) for name, about in listed.items()]
        self.working_tools = self._agents + [
            tool
            for tool in tools
            if tool.name not in (_TODOS, _SEARCH) and tool not in (self._task, *self._hand_offs)
        ]

    def as_work(self, call: Call) -> Call | None:
        """A call as the planner knows it, or None if it only organised."""
        if self._task and call.name == self._task.name:
            return Call(str(call.args.get("subagent_type")), call.args)
        organised = call.name in (_TODOS, _SEARCH) or (_HAND_OFF.match(call.name) and not call.args)
        return None if organised else call

    def as_sent(self, call: Call) -> Call:
        if self._task and any(agent.name == call.name for agent in self._agents):
            return Call(self._task.name, call.args | {"subagent_type": call.name})
        return call

    def opening(self) -> Call | None:
        """A to-do list, for a request in several parts or one that asks for a plan."""
        several = len(language.steps(self._request)) > 1 or "plan" in language.words(self._request)
        if several and _TODOS in self._names and not self._count(_TODOS):
            return self._todos("in_progress", "pending")
        return None

    def closing(self, *, worked: bool, failed: bool) -> Call | None:
        """What is left to do once no working tool has anything to add."""
        handed_over = any(_HAND_OFF.match(call.name) for call in self._made)
        if not handed_over and (hand_off := self._related(self._hand_offs)):
            return Call(hand_off.name, {})
        if not worked and (agent := self._related(self._agents)):
            return self.as_sent(Call(agent.name, {"description": self._request}))
        if not worked and _SEARCH in self._names and not self._count(_SEARCH):
            return Call(_SEARCH, {"query": language.clip(self._request, 200)})
        if worked and not failed and _TODOS in self._names and self._count(_TODOS) == 1:
            return self._todos("completed", "completed")
        return None

    def _related(self, tools: list[Tool]) -> Tool | None:
        said = language.meanings(self._request)
        scores = [len(said & (tool.name_words | tool.summary_words)) for tool in tools]
        return tools[scores.index(max(scores))] if any(scores) else None

    def _count(self, name: str) -> int:
        return sum(call.name == name for call in self._made)

    def _todos(self, first: str, others: str) -> Call:
        todos = [
            {"content": step, "status": others if number else first}
            for number, step in enumerate(language.steps(self._request))
        ]
        return Call(_TODOS, {"todos": todos})
