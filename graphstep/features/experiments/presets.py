"""The gallery's ready experiments, from `experiments.json` beside its graphs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from graphstep.common.limits import read_json
from graphstep.features.experiments.views import Design, Variant
from graphstep.project.project import gallery


@dataclass(frozen=True)
class Preset:
    question: str
    design: Design
    table: Path


@cache
def presets() -> dict[str, Preset]:
    folder, found = gallery().manifest.root, {}
    for name, fields in read_json(folder / "experiments.json").items():
        question, table = fields.pop("question"), folder / fields.pop("table")
        variants = tuple(Variant(**variant) for variant in fields.pop("variants"))
        found[name] = Preset(question, Design(variants, **fields), table)
    return found


def sample_tables() -> dict[str, Path]:
    return {file.name: file for file in sorted((gallery().manifest.root / "data").glob("*.csv"))}
