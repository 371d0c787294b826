"""Nodes that can run in the same step and set a field which takes one value a step."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, product

from graphstep.features.builder import usage
from graphstep.features.builder.model import Draft, PythonNode
from graphstep.features.builder.python_usage import python_usage
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.views import END, START

_MOST_STEPS, _MOST_TURNS = 2000, 32

_Step = tuple[frozenset[str], frozenset[tuple[str, str]]]
"""The nodes that run together, and the edges into joins that have been taken so far."""


def clash_findings(draft: Draft) -> Iterator[Flaw]:
    told: set[str] = set()
    for running in _steps(draft):
        writers: dict[str, str] = {}
        for node in sorted(running) if len(running) > 1 else ():
            for name in _replaced(draft, node):
                if (first := writers.setdefault(name, node)) != node and name not in told:
                    told.add(name)
                    yield _clash(draft, first, node, name)


def _clash(draft: Draft, first: str, second: str, name: str) -> Flaw:
    message = f"`{first}` and `{second}` both run, and both set `{name}`, which fails."
    ours, theirs = ({edge.source for edge in draft.entering[each]} for each in (first, second))
    if parting := sorted(each for each in ours & theirs if not draft.chooses(each)):
        advice = "To choose between them, give an edge a condition."
        return finding("edges", f"{message} {advice}", parting[0])
    fix = Fix("Add them up", "change_field", (name, "reducer", "add"))
    return finding("edges", message, second, fix=fix)


def _replaced(draft: Draft, name: str) -> list[str]:
    node = draft.node_named[name]
    written = list(usage.written(draft, node).values())
    if isinstance(node, PythonNode):
        written = [key for key, _ in python_usage(node.code).returned]
    fields = filter(None, map(draft.field_named.get, written))
    return [field.name for field in fields if field.reducer == "replace"]


def _steps(draft: Draft) -> Iterator[frozenset[str]]:
    """The sets of nodes that can run together, whichever way each rule goes."""
    steps: list[_Step] = [(frozenset([START]), frozenset())]
    seen = set(steps)
    for running, arrived in islice(steps, _MOST_STEPS):
        yield running
        ways = (
            [[edge] for edge in edges] if draft.chooses(name) else [edges]
            for name in sorted(running)
            for edges in [draft.leaving[name]]
        )
        for taken in islice(product(*ways), _MOST_TURNS):
            pairs = {(e.source, e.target) for edges in taken for e in edges if e.target != END}
            waiting = arrived | {pair for pair in pairs if pair[0] in draft.joined(pair[1])}
            joins = {target for _, target in waiting}
            ready = {j for j in joins if all((s, j) in waiting for s in draft.joined(j))}
            following = ready | {target for _, target in pairs - waiting}
            step = frozenset(following), frozenset(p for p in waiting if p[1] not in ready)
            if step not in seen:
                seen.add(step)
                steps.append(step)
