"""Fields that are read on some path before anything has set them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from graphstep.features.builder import usage
from graphstep.features.builder.expressions import ExpressionError, parse
from graphstep.features.builder.inference import empty_value
from graphstep.features.builder.model import Draft, Node, PythonNode, SubgraphNode
from graphstep.features.builder.python_usage import python_usage
from graphstep.features.builder.state_source import sent_fields
from graphstep.features.builder.views import Fix, Flaw, finding
from graphstep.views import END, START


@dataclass(frozen=True)
class _Moment:
    """What is certain whenever a node starts."""

    fields: frozenset[str]
    """Those that have a value."""
    running: frozenset[str]
    """The nodes of the same step, with this one."""


class Flow:
    """Follows every path through a draft, to find what is certain at each node that is reached."""

    def __init__(self, draft: Draft, given: Iterable[str]) -> None:
        self._draft = draft
        self._writes = {node.name: _certain_writes(draft, node) for node in draft.nodes}
        self._writes[START] = frozenset()
        self.at = {START: _Moment(frozenset(given), frozenset([START]))}
        self._next: dict[str, _Moment] = {}
        waiting = deque([START])
        while waiting:
            source = waiting.popleft()
            self._next[source] = self._step(self.at[source])
            for target in {edge.target for edge in draft.leaving[source]} - {END}:
                if (moment := self._arriving(target)) and moment != self.at.get(target):
                    self.at[target] = moment
                    waiting += [] if target in waiting else [target]

    def after(self, name: str) -> frozenset[str]:
        """The fields that the rules on a node's edges can read."""
        return self.at[name].fields | self._writes[name]

    def at_the_end(self) -> frozenset[str]:
        last = [
            moment.fields
            for name, moment in self._next.items()
            for edges in [self._draft.leaving[name]]
            if not edges or any(edge.target == END or edge.each.strip() for edge in edges)
        ]
        return frozenset(self._draft.field_named).intersection(*last)

    def _step(self, moment: _Moment) -> _Moment:
        draft = self._draft
        following = (
            edge.target
            for name in moment.running
            if not draft.chooses(name)
            for edge in draft.leaving[name]
            if edge.target != END and not edge.each.strip() and not draft.joined(edge.target)
        )
        written = (self._writes[name] for name in moment.running)
        return _Moment(moment.fields.union(*written), frozenset(following))

    def _arriving(self, name: str) -> _Moment | None:
        joined = self._draft.joined(name)
        sources = {edge.source for edge in self._draft.entering[name]}.difference(joined)
        ways = [self._next[source] for source in sources if source in self._next]
        if joined and all(source in self._next for source in joined):
            fields = frozenset[str]().union(*(self._next[source].fields for source in joined))
            ways.append(_Moment(fields, frozenset()))
        if not ways:
            return None
        return _Moment(
            frozenset.intersection(*(way.fields for way in ways)),
            frozenset.intersection(*(way.running for way in ways)) | {name},
        )


def _given(draft: Draft) -> Iterator[str]:
    for field in draft.fields:
        # With no field marked as an input, the examples show what a run is given.
        is_shown = not draft.inputs and {field.name in e.input for e in draft.examples} == {True}
        if field.input or is_shown or field.default is not None or field.reducer != "replace":
            yield field.name


def _certain_writes(draft: Draft, node: Node) -> frozenset[str]:
    if isinstance(node, PythonNode):
        certain = python_usage(node.code).certain
        return frozenset(draft.field_named) if certain is None else certain
    written = frozenset(usage.written(draft, node).values())
    if isinstance(node, SubgraphNode) and node.draft:
        # A default is only read and never stored, so it does not come back.
        passed = (field.name for field in node.draft.inputs if field.name in draft.field_named)
        adding = (field.name for field in node.draft.fields if field.reducer != "replace")
        return written & Flow(node.draft, [*passed, *adding]).at_the_end()
    return written


def unset_findings(draft: Draft) -> Iterator[Flaw]:
    flow, written = Flow(draft, _given(draft)), set(usage.all_written(draft))
    python = (node for node in draft.nodes if isinstance(node, PythonNode))
    written |= {key for node in python for key, _ in python_usage(node.code).returned}
    fillable = written.union(field.name for field in draft.inputs or draft.fields)
    if any(
        python_usage(node.code).certain is None
        for node in draft.nodes
        if isinstance(node, PythonNode)
    ):
        fillable.update(draft.field_named)
    needed: dict[str, None] = {}
    for place, node, target, names, certain in _readings(draft, flow):
        for field in filter(None, map(draft.field_named.get, names)):
            name = field.name
            needed[name] = None
            # It begins empty, and would stay so.
            is_idle = field.reducer != "replace" and name not in fillable
            if name in certain and not is_idle:
                continue
            if name not in written:
                fix = Fix("Make it an input", "change_field", (name, "input", True))
                message = f"Nothing gives `{name}` a value."
                fails = is_idle or draft.state == "typeddict"  # In a class it is empty.
                yield Flaw(place, message, node, target, blocks=False, fix=fix, fails=fails)
            elif draft.state == "typeddict":
                start = "empty" if (empty := empty_value(field.type)) != 0 else f"as {empty}"
                fix = Fix(f"Start it {start}", "start_empty", (name,))
                message = f"`{name}` can be read here before anything has set it, which fails."
                yield finding(place, message, node, target, fix)
    for index, example in enumerate(draft.examples):
        for field in draft.inputs:
            is_needed = field.name in needed or draft.state != "typeddict"
            is_bare = field.default is None and field.reducer == "replace"
            if is_needed and is_bare and field.name not in example.input:
                message = f"The example “{example.title}” gives no `{field.name}`."
                fix = Fix("Start it empty", "start_empty", (field.name,))
                yield finding(f"examples.{index}.title", message, fix=fix)


def _readings(
    draft: Draft, flow: Flow
) -> Iterator[tuple[str, str, str | None, Iterable[str], frozenset[str]]]:
    """Each place that reads, its node, its edge's target, what it reads, and what is set there."""
    for index, node in enumerate(draft.nodes):
        if node.name in flow.at and not draft.sender(node.name):
            places = {name: place for place, name in reversed([*usage.readings(draft, node)])}
            if isinstance(node, PythonNode):
                places = dict.fromkeys(python_usage(node.code).keys, "code")
            for name, place in places.items():
                yield f"nodes.{index}.{place}", node.name, None, [name], flow.at[node.name].fields
    for index, edge in enumerate(draft.edges):
        for key, text in (("when", edge.when), ("each", edge.each)):
            if not text.strip() or edge.source not in flow.at:
                continue
            with suppress(ExpressionError):
                names = list(parse(text).reads)
                if key == "each" and edge.target != END:
                    names += sent_fields(draft, draft.node_named[edge.target])
                place, certain = f"edges.{index}.{key}", flow.after(edge.source)
                yield place, edge.source, edge.target, dict.fromkeys(names), certain
