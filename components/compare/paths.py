"""Both runs' paths as marks on one diagram. Letters and line styles say whose each is."""

from __future__ import annotations

from components.workbench.marks import Mark
from graphstep.travel.views import Comparison


def path_marks(comparison: Comparison) -> list[Mark]:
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
