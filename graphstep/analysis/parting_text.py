"""Where two runs part, as text for a terminal."""

from __future__ import annotations

import difflib
from collections.abc import Iterator

from graphstep.analysis.request_changes import said
from graphstep.analysis.views import Comparison, Parting
from graphstep.views import Change, Json, Message


def difference_of(comparison: Comparison) -> dict[str, Json] | None:
    """The first run's lines begin with `-`, and the second's with `+`. A request's come first."""
    steps = _of_steps(comparison.parting) if comparison.parting else None
    if (request := comparison.request) is None:
        return steps
    lines = [f"The request of model call {request.calls[0]}, in {request.node}, differs."]
    lines += [line for change in request.changes for line in _lines(change)]
    if steps is None:
        steps = {"step": request.step, "node": request.node, "kind": "request"}
    else:
        lines += ["", "The steps differ.", str(steps["diff"])]
    return steps | {"diff": "\n".join(lines)}


def _of_steps(parting: Parting) -> dict[str, Json]:
    first, second = parting.nodes
    if parting.kind == "path":
        lines = [f"- {first or '(no further step)'}", f"+ {second or '(no further step)'}"]
    else:
        lines = [line for change in parting.changes for line in _lines(change)]
    node = first or second
    return {"step": parting.step, "node": node, "kind": parting.kind, "diff": "\n".join(lines)}


def _lines(change: Change) -> Iterator[str]:
    yield f"{change.key}{change.place}:"
    before, after = (_text(side).splitlines() for side in (change.before, change.after))
    for line in list(difflib.unified_diff(before, after, lineterm="", n=1))[2:]:
        if not line.startswith("@@"):
            yield f"{line[0]} {line[1:]}"


def _text(value: object) -> str:
    if not isinstance(value, Message):
        return "" if value is None else str(value)
    return ": ".join(said(value))
