"""Flaws of a draft's edges, and of the shape that they make."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import ExpressionError, parse
from graphstep.features.builder.field_checks import Names
from graphstep.features.builder.model import Draft, Edge
from graphstep.features.builder.printing import is_plain
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.structure.paths import spread
from graphstep.views import END, START


def route_flaws(draft: Draft, names: Names) -> Iterator[Flaw]:
    for index, edge in enumerate(draft.edges):
        for flaw in _edge_flaws(draft, edge, names):
            place = f"edges.{index}.{flaw.place}"
            yield replace(flaw, place=place, node=edge.source, target=edge.target)
    if not draft.leaving[START]:
        first = draft.nodes[0].name
        fix = Fix(f"Begin at `{first}`", "connect", (START, first))
        yield Flaw("edges", "No edge leaves START, so nothing would run.", START, fix=fix)
    for source in (START, *draft.node_named):
        if draft.chooses(source) and all(edge.when.strip() for edge in draft.leaving[source]):
            fix = Fix("Otherwise, end", "connect", (source, END))
            message = (
                "If no rule holds, there is nowhere to go. Leave one edge without a condition."
            )
            yield Flaw("edges", message, source, fix=fix)
        yield from _sent_clashes(draft, source)
    yield from _options(draft)
    yield from _loose_ends(draft)


def _edge_flaws(draft: Draft, edge: Edge, names: Names) -> Iterator[Flaw]:
    for place, text in (("when", edge.when), ("each", edge.each)):
        try:
            yield from names.reading(place, parse(text).reads if text.strip() else ())
        except ExpressionError as error:
            yield Flaw(place, str(error))
    if not edge.when.strip() and draft.chooses(edge.source):
        defaults = [each for each in draft.leaving[edge.source] if not each.when.strip()]
        if edge is not defaults[-1]:
            yield Flaw("when", "Give this edge a condition. Only one can be the “otherwise”.")
    sender = draft.sender(edge.target)
    if not edge.each.strip():
        if sender and edge.target != END:
            yield Flaw("each", f"`{edge.target}` expects an `{sender.item}`, and this sends none.")
    elif edge.target == END:
        yield Flaw("each", "Tasks are sent to a node, and not to END.")
    elif not is_plain(edge.item) or edge.item.startswith("_") or edge.item == "state":
        yield Flaw("item", "The item needs a plain name, such as `invoice`.")
    elif edge.item in draft.field_named:
        yield Flaw("item", f"`{edge.item}` is a field. Give the item a name of its own.")
    elif sender and sender.item != edge.item:
        yield Flaw("item", f"Another edge to `{edge.target}` calls its item `{sender.item}`.")


def _options(draft: Draft) -> Iterator[Flaw]:
    for index, node in enumerate(draft.nodes):
        if node.command and (not node.can_command or draft.sender(node.name)):
            place = f"nodes.{index}.command"
            fix = Fix("Use edges", "change", (place, False))
            yield Flaw(place, "This node cannot route by `Command`.", node.name, fix=fix)
        if node.join and not draft.joined(node.name):
            message = "A join waits for two or more plain edges, and this node has fewer."
            yield Flaw(f"nodes.{index}.join", message, node.name, blocks=False)


def _sent_clashes(draft: Draft, source: str) -> Iterator[Flaw]:
    """The tasks of one `Send` write a field which takes one value a step."""
    for edge in draft.leaving[source]:
        if edge.target == END or not edge.each.strip():
            continue
        for name in usage.written(draft, draft.node_named[edge.target]).values():
            if (field := draft.field_named.get(name)) and field.reducer == "replace":
                fix = Fix("Add them up", "change_field", (name, "reducer", "add"))
                message = f"Each task sets `{name}`, which fails with more than one."
                yield finding("edges", message, edge.target, fix=fix)


def _loose_ends(draft: Draft) -> Iterator[Flaw]:
    last = [name for name in draft.node_named if not draft.leaving[name]]
    reached = spread([START], lambda name: (edge.target for edge in draft.leaving[name]))
    ending = spread([END, *last], lambda name: (edge.source for edge in draft.entering[name]))
    is_told = False
    for name in draft.node_named:
        if name not in reached:
            if draft.leaving[START]:
                yield Flaw("edges", "Nothing leads here, so it never runs.", name, blocks=False)
        elif name not in ending and not is_told:
            is_told = True
            message = "From here no edge leads to END, so the loop never stops."
            yield finding("edges", message, name)
        elif not draft.leaving[name]:
            fix = Fix("Connect it to END", "connect", (name, END))
            yield Flaw("edges", "Nothing follows this node.", name, blocks=False, fix=fix)
