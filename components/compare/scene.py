"""What the browser is sent of the Compare page."""

from __future__ import annotations

from dataclasses import asdict

from components.compare.pair import Pair
from components.markup import render
from components.screen.mount import Scene
from components.workbench.drawing import drawing
from components.workbench.marks import Mark
from graphstep.analysis.views import Comparison
from graphstep.errors import GraphstepError


def scene(pair: Pair) -> Scene:
    states = None
    try:
        states = pair.states()
    except GraphstepError as error:
        pair.refuse(error)
    found = pair.comparison
    values = {"pair": pair, "states": states}
    parts = {"head": render("compare/head", **values), "zoom": render("zoom")}
    if found:
        parts["drawing"] = drawing(found.topology, frozenset())
        parts["differences"] = render("compare/differences", **values)
    marks = [asdict(mark) for mark in path_marks(found)] if found else []
    return Scene(parts, {"graph": "comparison", "marks": marks}, keeps_address=bool(pair.error))


def path_marks(comparison: Comparison) -> list[Mark]:
    """Both runs' paths on one diagram. Letters and line styles say whose each is."""
    one, other = comparison.sides
    marks = []
    for node in {**one.visits, **other.visits}:
        visits = {"A": one.visits.get(node, 0), "B": other.visits.get(node, 0)}
        words = (side + (f"×{n:,}" if n > 1 else "") for side, n in visits.items() if n)
        marks.append(Mark(node, _whose(*visits.values()), " ".join(words)))
    firsts, seconds = set(one.edges), set(other.edges)
    marks += [Mark(edge, _whose(edge in firsts, edge in seconds)) for edge in firsts | seconds]
    return marks


def _whose(first: int, second: int) -> str:
    return "both" if first and second else "a" if first else "b"
