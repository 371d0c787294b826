"""What the offline model says: results put into words, small talk and summaries."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from langchain_core.messages import ToolMessage

from . import language
from .planning import Call, Tool

SUMMARY_OPENING = "Here is a summary of the conversation to date"
"""How SummarizationMiddleware introduces a summary. It comes as a human message."""

_NEEDS = ("To do that I still need", "我还需要知道")
_SMALL_TALK = [
    (
        r"(many )?(thanks|thank you|cheers)( (a lot|so much|very much))?|谢谢你?|多谢",
        "You're welcome!",
        "不客气！",
    ),
    (r"(good)?bye|see you|that['’]?s all|再见", "Goodbye!", "再见！"),
    (r"how are you( today)?|你好吗", "Very well, thank you. How can I help?", "我很好，谢谢！"),
    (
        r"(hi|hello|hey)( there)?|good (morning|afternoon|evening)|[你您]好",
        "Hello! How can I help?",
        "你好！有什么可以帮你？",
    ),
    (
        r"ok(ay)?|great|good|fine|cool|perfect|yes|no|好的?",
        "All right. Anything else?",
        "好的。还需要别的吗？",
    ),
]
_LONGEST_RESULT = 400
_SUMMARY_LINES = 12


def small_talk(
    request: str, earlier: Sequence[str], tools: list[Tool], known_name: str | None
) -> str | None:
    """The reply to a request that is nothing but conversation."""
    say = _speaker(request)
    if re.search(
        r"(?i)who am i\b|what['’ i]+s my name|(remember|know) my name|我是谁|我叫什么", request
    ):
        name = next(filter(None, map(language.own_name, reversed([*earlier, request]))), known_name)
        if name:
            return say(f"You are {name}.", f"你是{name}。")
        return say("You haven't told me your name yet.", "你还没有告诉我你的名字。")
    if re.search(r"(?i)what did i (just )?(say|ask)|我刚才[说问]", request) and earlier:
        last = language.clip(earlier[-1], 200)
        return say(f"You said: “{last}”", f"你刚才说：“{last}”")
    if re.search(
        r"(?i)who are you|what are you\W*$|what can you do|^help\W*$|你是谁|你能做什么", request
    ):
        return _about_myself(request, tools)
    clauses = [c.strip() for c in re.split(r"[.,!?。，！？]", request) if c.strip()]
    name = language.own_name(request)
    chat = [c for c in clauses if not (language.own_name(c) and c.endswith(name or ""))]
    known = [
        (c, row) for row in _SMALL_TALK for c in chat if re.fullmatch(row[0], c, re.IGNORECASE)
    ]
    if not clauses or len(known) < len(chat):
        return None
    if name:
        return say(f"Nice to meet you, {name}!", f"你好，{name}！")
    return say(*known[0][1][1:]) if known else None


def without_tools(request: str, tools: list[Tool]) -> str:
    """The reply to a request that no tool serves."""
    if emulated := re.search(
        r"(?s)^You are emulating a tool.*?Tool: (\S+).*?Arguments: (.*?)\n", request
    ):
        return f"An emulated result of {emulated[1]} for {emulated[2]}."
    if re.search(r"(?i)\bthank|谢", request):
        return _speaker(request)("You're welcome!", "不客气！")
    heard = language.clip(request, 120)
    opening = _speaker(request)(f"I have no rule for “{heard}”. ", f"我没有能回答“{heard}”的规则。")
    return _note(request, []) or (opening if heard else "") + _about_myself(request, tools)


def ask_for(request: str, missing: list[str]) -> str:
    wanted = [name.replace("_", " ") for name in missing]
    return _speaker(request)(
        f"{_NEEDS[0]} the {' and the '.join(wanted)}.", f"{_NEEDS[1]}：{'、'.join(wanted)}。"
    )


def decline(request: str, tool: str, grounds: str) -> str:
    return _speaker(request)(f"I did not run {tool}. {grounds}", f"没有执行 {tool}：{grounds}")


def is_asking(reply: str) -> bool:
    """Whether this reply was one of `ask_for`."""
    return any(opening in reply for opening in _NEEDS)


def report(request: str, results: Sequence[tuple[Call, ToolMessage]]) -> str:
    """The answer to a request, once its tools have run."""
    sentences = list(dict.fromkeys(_sentence(request, *result) for result in results))
    return _note(request, sentences) or " ".join(sentences).replace("。 ", "。")


def summary(prompt: str) -> str | None:
    """A summary of the transcript in SummarizationMiddleware's prompt, if this is one."""
    parts = re.split(r'<message type="(human|ai|tool)"[^<>]*>', prompt)
    said = list(zip(parts[1::2], parts[2::2], strict=True))
    lines: list[str] = []
    for role, markup in said:
        text = html.unescape(re.sub(r"<[^<>]+>", "", markup.partition("</message>")[0])).strip()
        if text.startswith(SUMMARY_OPENING):
            lines += [line for line in text.splitlines() if line.startswith("- ")]
        elif text and role != "ai":
            speaker = "The user said" if role == "human" else "A tool returned"
            lines.append(f"- {speaker}: {language.clip(text, 120)}")
    lines = list(dict.fromkeys(lines))
    if len(lines) > _SUMMARY_LINES:  # the opening often says who is speaking, and why
        lines = lines[:2] + lines[2 - _SUMMARY_LINES :]
    return ("\n".join(lines) or "- Nothing of note was said.") if said else None


def _speaker(request: str) -> Callable[[str, str], str]:
    """Picks, of an English and a Chinese text, the one in the request's language."""
    return lambda english, chinese: chinese if language.is_chinese(request) else english


def _about_myself(request: str, tools: list[Tool]) -> str:
    say = _speaker(request)
    about = say(
        "I am an offline model that follows simple rules.", "我是按简单规则回答的离线模型。"
    )
    names = ", ".join(tool.name for tool in tools[:8]) + (", …" if len(tools) > 8 else "")
    return about + (
        say(f" I can use these tools: {names}.", f"我能用的工具有：{names}。") if tools else ""
    )


def _note(request: str, facts: list[str]) -> str | None:
    """For "write to them that ...", or "write a note" above others' reports: such a note."""
    if (reported := language.reports(request)) and re.search(r"(?i)\b(write|draft)\b", request):
        return " ".join(["Hello!", *reported.values(), *facts])
    asked = re.search(r"(?i)\b(?:write|draft)\b[^.]{0,80}?\b(?:that|saying) (.+)", request)
    if not asked:
        return None
    return " ".join(["Hello!", _full_stop(asked[1][0].upper() + asked[1][1:]), *facts])


def _sentence(request: str, call: Call, result: ToolMessage) -> str:
    say, text, name = _speaker(request), result.text.strip(), call.name
    if rejected := re.match(
        r"(?s)User rejected the tool call for \S+ with (?:reason: (.*)|id)", text
    ):
        refusal = say(
            f"I did not run {name}: the reviewer rejected it.",
            f"审核人拒绝了 {name}，所以没有执行。",
        )
        reason = _full_stop(rejected[1]) if rejected[1] else ""
        return refusal + (reason and say(f" Their reason: {reason}", f"原因：{reason}"))
    if result.additional_kwargs.get("lc_data", {}).get("decision") == "respond":
        return say("The reviewer answered instead: ", "审核人答复：") + _full_stop(text)
    opening = ""
    if edited := re.search(
        r"(?s)Executed instead: (\S+) with arguments .*?(?:Tool response:|$)(.*)", text
    ):
        opening = say("The reviewer changed the request first. ", "审核人先修改了请求。")
        call, text = Call(edited[1], {}), edited[2].strip()
    if result.status == "error":
        cause = _full_stop(language.clip(text, _LONGEST_RESULT))
        return opening + say(
            f"Sorry, {name} did not work. {cause}", f"抱歉，{name} 没有成功：{cause}"
        )
    return opening + _finding(request, call, text)


def _finding(request: str, call: Call, text: str) -> str:
    """A tool's result: as it stands if it is a sentence, else with what it is the result of."""
    say = _speaker(request)
    if not text or text == "null":
        return say(f"I ran {call.name}.", f"已执行 {call.name}。")
    with suppress(ValueError, RecursionError):
        text = _in_words(json.loads(text))
    text = language.clip(text, _LONGEST_RESULT)
    if "expression" in call.args:
        return _full_stop(f"{call.args['expression']} = {text}")
    if text.endswith((".", "!", "。", "！")):
        return text if language.is_chinese(text) else say("", "结果：") + text
    given = language.clip(", ".join(map(str, call.args.values())), 60)
    subject = f"{call.name}({given})"
    return _full_stop(say(f"{subject} gave: {text}", f"{subject} 的结果：{text}"))


def _in_words(data: object) -> str:
    if isinstance(data, dict):
        pairs = (f"{key.replace('_', ' ')} {_in_words(value)}" for key, value in data.items())
        return ", ".join(pairs) or "nothing"
    if isinstance(data, list):
        return "; ".join(map(_in_words, data)) or "nothing"
    return str(data)


def _full_stop(text: str) -> str:
    text = text.strip()
    if text.endswith((".", "!", "?", "…", "。", "！", "？")):
        return text
    return text + ("。" if language.is_chinese(text) else ".")
