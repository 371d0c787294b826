"""A draft as a file, and the drafts to start from."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

from graphstep.common.limits import parse_json
from graphstep.features.codegen.files import Format
from graphstep.views import Json

DRAFT = Format("draft", ".graph.json", version=1, most_bytes=2_000_000)
SCHEME = "draft:"
MOST_NODES = 300

_STARTERS = ("blank", "coupon", "triage", "loop", "send", "refund_approval", "tool_agent")


@cache
def starters() -> dict[str, Json]:
    folder = files("graphstep.features.builder") / "starters"
    return {
        name: parse_json(folder.joinpath(name + DRAFT.suffix).read_bytes(), name)
        for name in _STARTERS
    }
