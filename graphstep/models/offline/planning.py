"""Which tools a request calls for, judged by their names, descriptions and schemas."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from . import language
from .arguments import Filler, Schema, finder

_CLAUSE_END = re.compile(r"(?i)([.!?;,](?=\s)|[。！？；，\n]|\b(?:and|then|but)\b|然后|并且)")
_REFUSAL = re.compile(r"(?i)\b(do not|don['’]t|never|no need to)\b|不要|不用")
_SKIPPING = re.compile(r"(?i)\b(skip|bypass)\b|跳过")
_ENQUIRY = re.compile(r"(?i)\b(look|check|status|where|track|find|show)|查")
_QUESTION = re.compile(r"(?i)[?？]|^(who|what|when|where|why|how|tell me)\b")
_COMBINATIONS = {
    r"difference|warmer|colder|hotter|how much (more|less)|差|[高低]多少": "{high} - {low}",
    r"average|\bmean\b|平均": "({sum}) / {count}",
    r"\b(total|sum|altogether)\b|一共|总共": "{sum}",
}
_MOST_CALLS = 20


class Call(NamedTuple):
    name: str
    args: dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Schema

    @classmethod
    def from_openai(cls, function: dict[str, Any]) -> Tool:
        schema = {"type": "object"} | function.get("parameters", {})
        return cls(function["name"], function.get("description", ""), schema)

    @cached_property
    def name_words(self) -> set[str]:
        return language.words(self.name)

    @cached_property
    def summary_words(self) -> set[str]:
        # Long descriptions go on to rules and examples, which match anything.
        return language.words(self.description.strip().split("\n\n")[0][:200])

    @cached_property
    def argument_words(self) -> set[str]:
        return language.words(" ".join(self.schema.get("properties", ())))

    def missing(self, args: dict[str, Any]) -> list[str]:
        return [name for name in self.schema.get("required", ()) if name not in args]

    def forced(self, text: str, prose: str = "", glossary: dict[str, str] | None = None) -> Call:
        """A call of this tool, whether or not the text has all that it needs."""
        filler = Filler(self.schema, text, invent=True, prose=prose, glossary=glossary)
        return Call(self.name, filler.fill())


def plan(request: str, tools: list[Tool], earlier: str, last_tool: str | None) -> list[Call]:
    """The calls that a request asks for. Their arguments may be incomplete.

    `earlier` is what the user said before, and `last_tool` the tool called most recently.
    """
    jobs = _jobs(request, tools) or _likely_job(request, tools, last_tool)
    calls: list[Call] = []
    for tool, text in jobs:
        # Another job's numbers are not this one's.
        found = _calls(tool, text, [request] if len(jobs) == 1 else [], [request, earlier])
        calls += [call for call in found if call not in calls]
    return calls[:_MOST_CALLS]


def declines(request: str, tool: Tool) -> bool:
    """Whether a clause of the request says not to use a tool."""
    return any(
        _is_refusal(clause, tool) and language.meanings(clause) & tool.name_words
        for clause in _CLAUSE_END.split(request)
    )


def _is_refusal(clause: str, tool: Tool | None) -> bool:
    skips = tool and _SKIPPING.search(clause) and not _SKIPPING.search(tool.name.replace("_", " "))
    return bool(skips or _REFUSAL.search(clause))


def calculation(request: str, tools: list[Tool], results: list[str]) -> Call | None:
    """A sum over the results of other tools, where the request asks for one."""
    figures = [found[0] for found in map(language.numbers, results) if found]
    formulas = [f for said, f in _COMBINATIONS.items() if re.search(said, request, re.IGNORECASE)]
    if len(figures) < 2 or not formulas:
        return None
    expression = formulas[0].format(
        high=f"{max(figures):.12g}",
        low=f"{min(figures):.12g}",
        sum=" + ".join(f"{figure:.12g}" for figure in figures),
        count=len(figures),
    )
    calls = (
        Call(tool.name, {name: expression})
        for tool in tools
        for name in tool.schema.get("required", ())
        if finder(name) is language.expressions
    )
    return next(calls, None)


def _jobs(request: str, tools: list[Tool]) -> list[tuple[Tool, str]]:
    """Each tool that a clause asks for, with that clause and those that continue it."""
    jobs: list[tuple[Tool, str]] = []
    pieces = _CLAUSE_END.split(request)
    opening = ""
    for clause, joint in zip(pieces[::2], ["", *pieces[1::2]], strict=True):
        tool = _best(clause, tools)
        if _is_refusal(clause, tool):
            continue
        if tool:
            jobs.append((tool, f"{clause} ; {opening}" if opening else clause))
            opening = ""
        elif jobs and _repeats(*jobs[-1], clause):
            jobs.append((jobs[-1][0], clause))
        elif jobs:
            jobs[-1] = (jobs[-1][0], jobs[-1][1] + joint + clause)
        else:
            opening += joint + clause
    # In "Order B123 broke, refund it", the order is only what the refund is about.
    chosen = [tool for tool, _ in jobs]
    wanted = [job for job in jobs if _ENQUIRY.search(job[1]) or not _is_subject(job[0], chosen)]
    return wanted or jobs


def _repeats(tool: Tool, before: str, clause: str) -> bool:
    """Whether a clause is another whole set of arguments, as in "... and 30 on B123"."""
    required = tool.schema.get("required", ())
    fills = (Filler(tool.schema, text).fill() for text in (before, clause))
    return len(required) > 1 and any(map(finder, required)) and not any(map(tool.missing, fills))


def _best(clause: str, tools: list[Tool]) -> Tool | None:
    said = language.meanings(clause)
    named = [tool for tool in tools if said & tool.name_words]

    def score(tool: Tool) -> float:
        by_name = len(said & tool.name_words) / max(1, len(tool.name_words))
        by_summary = len((said & tool.summary_words) - tool.name_words)
        total = 3 * by_name + 0.5 * by_summary
        if total and tool.missing(Filler(tool.schema, clause).fill()):
            total -= 0.25
        return total - 1.5 * (len(named) > 1 and _is_subject(tool, named))

    best = max(tools, key=score, default=None)
    return best if best and score(best) >= 0.75 else None


def _is_subject(tool: Tool, others: list[Tool]) -> bool:
    """Whether a tool is named after a thing that another of these takes as an argument."""
    return any(other is not tool and tool.name_words <= other.argument_words for other in others)


def _likely_job(request: str, tools: list[Tool], last_tool: str | None) -> list[tuple[Tool, str]]:
    """A tool for a request that names none: "And Paris?", or a question for a search."""
    if _REFUSAL.search(request):
        return []
    for tool in sorted(tools, key=lambda tool: tool.name != last_tool):
        required = tool.schema.get("required", ())
        if not required or tool.missing(Filler(tool.schema, request).fill()):
            continue
        takes_things = any(map(finder, required))
        searches = bool({"search", "retriev"} & (tool.name_words | tool.summary_words))
        if (
            (takes_things and tool.name == last_tool)
            or (searches and _QUESTION.search(request))
            or len(tools) == 1
        ):
            return [(tool, request)]
    return []


def _calls(tool: Tool, text: str, for_values: list[str], for_things: list[str]) -> list[Call]:
    """One call, or one for each city or id where the text lists several.

    What the text lacks is sought in the others: an order may have been named long before,
    but an old amount is not this amount.
    """
    args = Filler(tool.schema, text).fill()
    for name in tool.missing(args):
        for source in for_things if finder(name) else for_values:
            if name not in args and name in (found := Filler(tool.schema, source).fill()):
                args[name] = found[name]
    things = [name for name in args if finder(name) and isinstance(args[name], str)]
    if (
        len(things) == 1
        and len(tool.schema.get("required", ())) <= 1
        and (find := finder(things[0]))
    ):
        return [
            Call(tool.name, args | {things[0]: each}) for each in find(text) or [args[things[0]]]
        ]
    return [
        Call(
            tool.name,
            {name: args[name] for name in tool.schema.get("properties", ()) if name in args},
        )
    ]
