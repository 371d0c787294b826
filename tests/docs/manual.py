"""The manual's fenced blocks, and a way to type its commands."""

import os
import re
import shlex
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.cli.support import started

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    text: str

    def commands(self):
        """Each command of a shell block, with the lines that it is shown to print."""
        text = self.text.replace("\\\n", "")
        if self.language != "console":
            return [(line, []) for line in text.splitlines()]
        parts = (part.splitlines() for part in re.split(r"(?m)^\$ ", text)[1:])
        return [
            (line, [each for each in shown if each not in ("", "...")]) for line, *shown in parts
        ]


BLOCKS = [
    Block(page.name, *found)
    for page in PAGES
    for found in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))
]


def blocks(page, language):
    return [each for each in BLOCKS if (each.page, each.language) == (page, language)]


def words(command):
    return shlex.split(command, comments=True)


def variables(**more):
    """As in an activated environment, whose browser is a program that does nothing."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return os.environ | {"PATH": path, "BROWSER": "true"} | more


@contextmanager
def serving(command, folder, log, **more):
    """What a command that opens the app has printed, once it serves."""
    options = {"cwd": folder, "env": variables(**more), "start_new_session": True}
    with started(command, log, lambda: "Ctrl+C" in log.read_text(), **options):
        yield log.read_text()
