"""A layered layout of a draft, as SVG with the classes that Mermaid's has.

Mermaid takes over a second for a hundred nodes, which is too long to wait for after every edit.
"""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, pairwise
from statistics import fmean

from components.markup import render
from components.workbench.drawing import drawing
from graphstep.views import END, START, Edge, Node, Topology

_GAP, _MARGIN, _SWEEPS = 26, 24, 5
_LONGEST_ROUTED = 24
"""An edge over more rows than this curves round the side, and costs no room in them."""


@dataclass(eq=False)
class Spot:
    """A node, or a point that an edge passes through. Edges have every other row to themselves."""

    row: int
    width: float = 0
    height: float = 0
    room: float = 0
    """Kept free on both sides, for a loop to itself."""
    x: float = 0
    y: float = 0
    above: list[Spot] = field(default_factory=list)
    below: list[Spot] = field(default_factory=list)


@lru_cache(maxsize=16)
def picture(topology: Topology) -> str:
    """The diagram's `drawing`, with its SVG made already."""
    ranks = _ranks(topology)
    spots = {node.name: _box(node, 2 * ranks[node.name]) for node in topology.nodes}
    routes = [_route(edge, spots) for edge in topology.edges]
    every = list(dict.fromkeys([*(spot for route in routes for spot in route), *spots.values()]))
    _place(every)
    lines = list(map(_line, routes))
    reach = [spot.x + spot.width / 2 + spot.room for spot in every]
    svg = render(
        "builder/picture",
        nodes=zip(topology.nodes, spots.values(), strict=True),
        edges=list(zip(topology.edges, lines, strict=True)),
        width=max(*reach, *(x + 60 for _, x, _ in lines), 0) + _MARGIN,
        height=max(spot.y + spot.height / 2 for spot in every) + _MARGIN,
    )
    return json.dumps(json.loads(drawing(topology, frozenset())) | {"svg": svg})


def _width(text: str) -> float:
    return sum(18 if unicodedata.east_asian_width(each) in "WF" else 9.6 for each in text)


def _box(node: Node, row: int) -> Spot:
    if node.name in (START, END):
        return Spot(row, 96, 34)
    lines = node.label.split("\n")
    return Spot(row, max(96, *map(_width, lines)) + 34, 22 + 20 * len(lines))


def _ranks(topology: Topology) -> dict[str, int]:
    """The longest way to each node, not counting the edges that close a loop."""
    onward = defaultdict(list)
    for edge in topology.edges:
        onward[edge.source].append(edge.target)
    ranks: dict[str, int] = {END: 0}
    finished: list[str] = []

    def visit(name: str) -> None:
        if name not in ranks:
            ranks[name] = int(name != START)
            for target in onward[name]:
                visit(target)
            finished.append(name)

    for node in topology.nodes:
        visit(node.name)
    done = set()
    for name in reversed(finished):
        done.add(name)
        for target in set(onward[name]) - done:
            ranks[target] = max(ranks[target], ranks[name] + 1)
    return ranks | {END: 1 + max(ranks[name] for name in finished)}


def _route(edge: Edge, spots: dict[str, Spot]) -> list[Spot]:
    first, last = spots[edge.source], spots[edge.target]
    caption = 0.85 * _width(edge.label or ("join" if edge.kind == "join" else ""))
    if first is last:
        first.room = 44 + caption
    if not 0 < abs(first.row - last.row) <= _LONGEST_ROUTED:
        return [first, last]
    step = 1 if first.row < last.row else -1
    route = [first, *map(Spot, range(first.row + step, last.row, step)), last]
    route[1].width, route[1].height = caption, 22 if caption else 0
    for upper, lower in pairwise(route[::step]):
        upper.below.append(lower)
        lower.above.append(upper)
    return route


def _place(spots: list[Spot]) -> None:
    rows = defaultdict(list)
    for spot in spots:
        rows[spot.row].append(spot)
    ordered = [rows[number] for number in sorted(rows)]
    for sweep in range(_SWEEPS):
        for row in ordered[:: -1 if sweep % 2 else 1]:
            for spot in row:
                if neighbours := spot.below if sweep % 2 else spot.above:
                    spot.x = fmean(each.x for each in neighbours)
            _spread(row)
    left, top = min(spot.x - spot.width / 2 - spot.room for spot in spots), float(_MARGIN)
    for row in ordered:
        height = max(spot.height for spot in row)
        for spot in row:
            spot.x, spot.y = spot.x - left + _MARGIN, top + height / 2
        top += height + 19


def _spread(row: list[Spot]) -> None:
    """Move apart those that overlap, as far to the left as to the right."""
    row.sort(key=lambda spot: round(spot.x))
    gaps = ((a.width + b.width) / 2 + a.room + b.room + _GAP for a, b in pairwise(row))
    offsets = list(accumulate(gaps, initial=0.0))
    slack = [spot.x - offset for spot, offset in zip(row, offsets, strict=True)]
    pushed, pulled = accumulate(slack, max), list(accumulate(slack[::-1], min))[::-1]
    for spot, offset, right, left in zip(row, offsets, pushed, pulled, strict=True):
        spot.x = offset + (right + left) / 2


def _line(route: list[Spot]) -> tuple[str, float, float]:
    """An edge's path, and the place of its caption."""
    first, last = route[0], route[-1]
    if len(route) == 2:
        x1, x2 = first.x + first.width / 2, last.x + last.width / 2 + 4
        y1, y2, far = first.y - 10, last.y + 10, max(x1, x2) + (48 if first is last else 240)
        path = (
            f"M{x1:.0f} {y1:.0f}C{far:.0f} {y1 - 16:.0f} {far:.0f} {y2 + 16:.0f} {x2:.0f} {y2:.0f}"
        )
        return path, x1 + (22 + first.room / 2 if first is last else 190), (y1 + y2) / 2
    down = 1 if first.row < last.row else -1

    def port(box: Spot, towards: Spot, side: int) -> tuple[float, float]:
        lean = max(-box.width / 3, min(box.width / 3, (towards.x - box.x) / 2))
        return box.x + lean, box.y + side * (box.height / 2 + (4 if box is last else 0))

    points = [port(first, route[1], down), *((spot.x, spot.y) for spot in route[1:-1])]
    points.append(port(last, route[-2], -down))
    path = "M{:.0f} {:.0f}".format(*points[0])
    for (x, y), (next_x, next_y) in pairwise(points[1:]):
        is_last = (next_x, next_y) == points[-1]
        end = (next_x, next_y) if is_last else ((x + next_x) / 2, (y + next_y) / 2)
        path += f"Q{x:.0f} {y:.0f} {end[0]:.0f} {end[1]:.0f}"
    return path, route[1].x, route[1].y
