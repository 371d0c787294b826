"""The offline model's one decision: call tools, or answer."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from . import replies
from .arguments import Filler, Schema
from .planning import Call, Tool, calculation, plan

_READ_CHARACTERS = 4000
"""How much of each end of a very long message the rules look at."""


@dataclass(frozen=True)
class _Turn:
    """The user's latest request, and what has been done about it."""

    request: str
    earlier: list[str]
    results: list[tuple[Call, ToolMessage]]
    last_tool: str | None


def decide(
    messages: list[BaseMessage],
    tools: list[Tool],
    *,
    choice: str,
    schema: Schema | None,
    endless: bool,
) -> str | list[Call]:
    """The reply's text, or the calls to make. `choice` is auto, none, any or a tool's name."""
    if not tools and messages and (summary := replies.summary(messages[-1].text)):
        return summary
    turn = _turn(messages)
    if choice not in ("auto", "any"):
        tools = [tool for tool in tools if tool.name == choice]
    must_call = bool(tools) and choice != "auto"
    # A schema that is bound as a tool, for structured output, has its class's name.
    forms = [tool for tool in tools if must_call and tool.name[0].isupper()]
    outcome = _next(turn, [tool for tool in tools if tool not in forms])
    if not isinstance(outcome, str):
        return outcome
    if endless and tools:
        return [turn.results[-1][0] if turn.results else tools[0].forced(turn.request)]

    answer = outcome if turn.results else turn.request
    known = " ".join([turn.request, *(_ends(result.text) for _, result in turn.results)])
    if must_call:
        return [_forced(forms or tools, turn, known, answer)]
    if schema is not None:
        filled = Filler(schema, known, invent=True, prose=answer).fill()
        return json.dumps(filled, ensure_ascii=False)
    return outcome


def _next(turn: _Turn, tools: list[Tool]) -> str | list[Call]:
    request, results = turn.request, turn.results
    if not results and (chat := replies.small_talk(request, turn.earlier, tools)):
        return chat
    by_name = {tool.name: tool for tool in tools}
    made = [call for call, _ in results]
    planned = plan(_with_result(turn), tools, " ".join(reversed(turn.earlier[-5:])), turn.last_tool)
    # Counted by tool and not by arguments: someone may have edited those of a call.
    for call in made:
        same_tool = [each for each in planned if each.name == call.name]
        if same_tool:
            planned.remove(call if call in same_tool else same_tool[0])
    if ready := [call for call in planned if not by_name[call.name].missing(call.args)]:
        return ready
    if results:
        texts = [_ends(result.text) for _, result in results if result.status != "error"]
        extra = calculation(request, tools, texts)
        if extra and all(call.name != extra.name for call in made):
            return [extra]
        return replies.report(request, results)
    if planned:
        return replies.ask_for(request, by_name[planned[0].name].missing(planned[0].args))
    return replies.without_tools(request, tools)


def _with_result(turn: _Turn) -> str:
    """The request, with the latest figure in place of "the result"."""
    latest = turn.results[-1][1].text if turn.results else ""
    if not re.fullmatch(r"-?[\d.]{1,30}", latest):
        return turn.request
    return re.sub(r"(?i)\bthe (result|answer|output)\b|结果", f" {latest} ", turn.request)


def _forced(tools: list[Tool], turn: _Turn, known: str, answer: str) -> Call:
    """The call to make when an answer in words is not allowed."""
    fitting = {call.name for call in plan(known, tools, "", None)}
    call = next((tool for tool in tools if tool.name in fitting), tools[0]).forced(known, answer)
    for made, result in turn.results:
        # It would make the same mistake until the recursion limit.
        if made.name == call.name and (result.status == "error" or result.text.startswith("Error")):
            raise ValueError(f"The offline model's rules cannot fill in {call.name}. {result.text}")
    return call


def _turn(messages: list[BaseMessage]) -> _Turn:
    said: list[str] = []
    calls: dict[str | None, Call] = {}
    results: list[tuple[Call, ToolMessage]] = []
    request, last_tool, asked = "", None, False
    for message in messages:
        if isinstance(message, HumanMessage):
            text = _ends(message.text)
            said.append(text)
            # The answer to "I still need the amount" completes the request before it.
            request = f"{request} {text}" if asked and len(text) < 40 else text
            if text.startswith(replies.SUMMARY_OPENING):
                request = ""  # not a request, and what it tells of has been done
            results, asked = [], False
        elif isinstance(message, AIMessage):
            calls = {call["id"]: Call(call["name"], call["args"]) for call in message.tool_calls}
            last_tool = message.tool_calls[-1]["name"] if calls else last_tool
            asked = replies.is_asking(message.text)
        elif isinstance(message, ToolMessage) and message.tool_call_id in calls:
            results.append((calls[message.tool_call_id], message))
    if not said and messages:  # a prompt may be nothing but a system message
        request = _ends(messages[0].text) if messages[0].type == "system" else ""
    return _Turn(request, said[:-1], results, last_tool)


def _ends(text: str) -> str:
    if len(text) <= 2 * _READ_CHARACTERS:
        return text
    return f"{text[:_READ_CHARACTERS]} {text[-_READ_CHARACTERS:]}"
