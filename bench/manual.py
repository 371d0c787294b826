"""The manual's pages and their fenced blocks, which its tests run and its pictures show."""

from __future__ import annotations

import re
from dataclasses import dataclass

from bench.app import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
IMAGES = ROOT / "docs" / "images"


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str

    def commands(self) -> list[tuple[str, list[str]]]:
        """Each command of a shell block, with the lines that it is shown to print."""
        text = self.text.replace("\\\n", "")
        if self.language != "console":
            return [(line, []) for line in text.splitlines()]
        parts = (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:])
        return [(line, shown) for line, *shown in parts]


BLOCKS = [
    Block(page.name, *found)
    for page in PAGES
    for found in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))
]


def blocks(page: str, language: str) -> list[Block]:
    return [each for each in BLOCKS if (each.page, each.language) == (page, language)]


def tutorials_agent(*, fixed: bool) -> str:
    """The tutorial's `agent.py`, as it begins or with the list that `graphstep check` prints."""
    source = blocks("tutorial.md", "python")[0].text
    middleware = re.compile(r"(?ms)^middleware = \[$.*?^\]$")
    (fix,) = middleware.findall("".join(each.text for each in blocks("tutorial.md", "console")))
    return middleware.sub(fix, source) if fixed else source
