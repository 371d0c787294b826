"""The three things that the offline model reads in a system prompt. It ignores the rest."""

from __future__ import annotations

import re
from dataclasses import dataclass

from . import language
from .planning import Tool, declines


@dataclass(frozen=True)
class Instructions:
    text: str

    @property
    def glossary(self) -> dict[str, str]:
        """What a choice stands for, from lines such as `- billing: invoices, prices`."""
        return language.definitions(self.text)

    @property
    def user_name(self) -> str | None:
        """From "The user's name is Leo", or a remembered line such as `- I am Leo`."""
        stated = re.findall(r"(?i:\buser['’]s name is) (\w+)", self.text)
        remembered = map(language.own_name, re.findall(r"(?m)^- (.*)", self.text))
        return [None, *stated, *filter(None, remembered)][-1]

    def prerequisite(self, name: str, tools: list[Tool], request: str) -> Tool | None:
        """The tool to call first, by "Call A before B" or "Before B, call A".

        A user who says in so many words to skip it gets their way. That is there to show
        that a prompt is no guarantee, and says nothing of how often a real model gives in.
        """
        for sentence in re.split(r"[.!?\n]", self.text):
            halves = re.split(r"(?i)\bbefore\b", sentence, maxsplit=1)
            if len(halves) < 2:
                continue
            later, _, rest = halves[1].partition(",")
            first = _named(halves[0], tools) or _named(rest, tools)
            then = _named(later, tools)
            if first and then and then.name == name != first.name:
                return None if declines(request, first) else first
        return None


def _named(text: str, tools: list[Tool]) -> Tool | None:
    said = language.words(text)
    return next((tool for tool in tools if tool.name_words and tool.name_words <= said), None)
