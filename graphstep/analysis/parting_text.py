"""Where two runs part, as text for a terminal."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator

from graphstep.analysis.views import Parting
from graphstep.views import Change, Json, Message


def difference_of(parting: Parting) -> dict[str, Json]:
    """The first run's lines begin with `-`, and the second's with `+`."""
    first, second = parting.nodes
    if parting.kind == "path":
        lines = [f"- {first or '(no further step)'}", f"+ {second or '(no further step)'}"]
    else:
        lines = [line for change in parting.changes for line in _lines(change)]
    node = first or second
    return {"step": parting.step, "node": node, "kind": parting.kind, "diff": "\n".join(lines)}


def _lines(change: Change) -> Iterator[str]:
    yield f"{change.key}{change.place}:"
    sides = (_text(side).splitlines() for side in (change.before, change.after))
    for line in list(difflib.unified_diff(*sides, lineterm="", n=1))[2:]:  # type: ignore[call-overload]
        if not line.startswith("@@"):
            yield f"{line[0]} {line[1:]}"


def _text(value: object) -> str:
    if not isinstance(value, Message):
        return "" if value is None else str(value)
    calls = (
        f"calls {call.name} with {json.dumps(call.args, ensure_ascii=False)}"
        for call in value.tool_calls
    )
    return f"{value.type}: " + "\n".join(filter(None, (value.text, *calls)))
