"""`graphstep runs` and `show`, against the start of Python with click."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

_ROUNDS = 9


def main() -> None:
    with TemporaryDirectory() as folder:
        db = ["--db", str(Path(folder, "runs.sqlite"))]
        ours = [sys.executable, "-m", "graphstep"]
        made = subprocess.check_output([*ours, "run", "research_team", "--json", *db])
        commands = {
            "Python with click": [sys.executable, "-c", "import click"],
            "runs": [*ours, "runs", *db],
            "show": [*ours, "show", json.loads(made)["run"], *db],
        }
        rounds = [[_seconds(words) for words in commands.values()] for _ in range(_ROUNDS)]
    medians = list(map(statistics.median, zip(*rounds, strict=True)))
    print(f"Reading stored runs, median of {_ROUNDS} (target: 10× the first)")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"  {name:<20}{seconds * 1000:6.0f} ms  {seconds / medians[0]:.1f}×")


def _seconds(words: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
