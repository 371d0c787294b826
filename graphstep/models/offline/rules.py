"""The offline model's one decision: call tools, or answer."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from . import language, replies
from .arguments import Filler, Schema
from .instructions import Instructions
from .organising import Organiser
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
    earlier_results: list[str]
    """What the tools gave for the request before."""
    reports: list[str]
    """What named agents have said since, each as `name: text`."""
    instructions: Instructions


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
    known = "\n".join([known, *turn.reports])
    if must_call:
        return [_forced(forms or tools, turn, known, answer)]
    if schema is not None:
        glossary = turn.instructions.glossary
        filled = Filler(schema, known, invent=True, prose=answer, glossary=glossary).fill()
        return json.dumps(filled, ensure_ascii=False)
    return outcome


def _next(turn: _Turn, tools: list[Tool]) -> str | list[Call]:
    request, name = turn.request, turn.instructions.user_name
    if not turn.results and (chat := replies.small_talk(request, turn.earlier, tools, name)):
        return chat
    organiser = Organiser(request, tools, [call for call, _ in turn.results])
    if opening := organiser.opening():
        return [opening]
    done = [(work, result) for call, result in turn.results if (work := organiser.as_work(call))]
    outcome = _work(replace(turn, results=done), organiser.working_tools)
    if not isinstance(outcome, str):
        return [organiser.as_sent(call) for call in outcome]
    if replies.is_asking(outcome):
        return outcome
    failed = any(result.status == "error" for _, result in done)
    closing = organiser.closing(worked=bool(done), failed=failed)
    return [closing] if closing else outcome


def _work(turn: _Turn, tools: list[Tool]) -> str | list[Call]:
    request, results = turn.request, turn.results
    by_name = {tool.name: tool for tool in tools}
    planned: list[Call] = []
    for stage in language.stages(_with_result(turn)):
        planned = _still_to_do(turn, stage, tools)
        if ready := [call for call in planned if not by_name[call.name].missing(call.args)]:
            return _by_the_rules(turn, [_with_content(turn, call) for call in ready], tools)
    texts = [_ends(result.text) for _, result in results if result.status != "error"]
    extra = calculation(request, tools, texts if results else turn.earlier_results)
    if extra and all(call.name != extra.name for call, _ in results):
        return [extra]
    if results:
        return replies.report(request, results)
    if planned:
        return replies.ask_for(request, by_name[planned[0].name].missing(planned[0].args))
    return replies.without_tools(request, tools)


def _still_to_do(turn: _Turn, request: str, tools: list[Tool]) -> list[Call]:
    planned = plan(request, tools, " ".join(reversed(turn.earlier[-5:])), turn.last_tool)
    # Counted by tool and not by arguments: someone may have edited those of a call.
    for call, _ in turn.results:
        same_tool = [each for each in planned if each.name == call.name]
        if same_tool:
            planned.remove(call if call in same_tool else same_tool[0])
    return planned


def _by_the_rules(turn: _Turn, calls: list[Call], tools: list[Tool]) -> str | list[Call]:
    """The calls, unless the system prompt puts another first, or that one's result forbids them."""
    for call in calls:
        if first := turn.instructions.prerequisite(call.name, tools, turn.request):
            found = [result for made, result in turn.results if made.name == first.name]
            if not found:
                return [first.forced(turn.request)]
            if found[-1].status == "error" or language.bad_news(_ends(found[-1].text)):
                return replies.decline(turn.request, call.name, language.clip(found[-1].text, 400))
    return calls


def _with_content(turn: _Turn, call: Call) -> Call:
    """What is to be written down is what has been found, unless the request dictates it."""
    if "content" not in call.args or not turn.results or language.quoted(turn.request):
        return call
    return Call(call.name, call.args | {"content": replies.report("", turn.results)})


def _with_result(turn: _Turn) -> str:
    """The request, with the latest figure in place of "the result"."""
    latest = turn.results[-1][1].text if turn.results else ""
    if not re.fullmatch(r"-?[\d.]{1,30}", latest):
        return turn.request
    return re.sub(r"(?i)\bthe (result|answer|output)\b|结果", f" {latest} ", turn.request)


def _forced(tools: list[Tool], turn: _Turn, known: str, answer: str) -> Call:
    """The call to make when an answer in words is not allowed."""
    fitting = {call.name for call in plan(known, tools, "", None)}
    tool = next((tool for tool in tools if tool.name in fitting), tools[0])
    call = tool.forced(known, answer, turn.instructions.glossary)
    for made, result in turn.results:
        # It would make the same mistake until the recursion limit.
        if made.name == call.name and (result.status == "error" or result.text.startswith("Error")):
            raise ValueError(f"The offline model's rules cannot fill in {call.name}. {result.text}")
    return call


def _turn(messages: list[BaseMessage]) -> _Turn:
    said: list[str] = []
    calls: dict[str | None, Call] = {}
    results: list[tuple[Call, ToolMessage]] = []
    earlier_results: list[str] = []
    reports: list[str] = []
    request, last_tool, asked = "", None, False
    for message in messages:
        if isinstance(message, HumanMessage):
            text = _ends(message.text)
            said.append(text)
            # The answer to "I still need the amount" completes the request before it.
            request = f"{request} {text}" if asked and len(text) < 40 else text
            if text.startswith(replies.SUMMARY_OPENING):
                request = ""  # not a request, and what it tells of has been done
            earlier_results = [_ends(got.text) for _, got in results if got.status != "error"]
            results, reports, asked = [], [], False
        elif isinstance(message, AIMessage):
            calls = {call["id"]: Call(call["name"], call["args"]) for call in message.tool_calls}
            last_tool = message.tool_calls[-1]["name"] if calls else last_tool
            asked = replies.is_asking(message.text)
            if message.name and message.text:
                reports.append(f"{message.name}: {language.clip(message.text, 300)}")
        elif isinstance(message, ToolMessage) and message.tool_call_id in calls:
            results.append((calls[message.tool_call_id], message))
    if not said and messages:  # a prompt may be nothing but a system message
        request = _ends(messages[0].text) if messages[0].type == "system" else ""
    prompt = Instructions("\n".join(_ends(m.text) for m in messages if m.type == "system"))
    return _Turn(request, said[:-1], results, last_tool, earlier_results, reports, prompt)


def _ends(text: str) -> str:
    if len(text) <= 2 * _READ_CHARACTERS:
        return text
    return f"{text[:_READ_CHARACTERS]} {text[-_READ_CHARACTERS:]}"
