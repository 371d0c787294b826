"""The id of a variant: a graph whose agent is edited or given faults, in memory only.

The id holds the whole change, so a variant's runs reopen after a restart. It may come from
a link, and so holds settings and never code.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import get_args

from graphstep.common.findings import Edit, Reorder, Trouble
from graphstep.errors import InputError

SCHEME = "variant:"
_EDITS = {kind.__name__: kind for kind in get_args(Edit)}
_LONGEST_CHANGE = 100_000


@dataclass(frozen=True)
class Variant:
    base: str
    agent: str | None = None
    edits: tuple[Edit, ...] = ()
    faults: tuple[Trouble, ...] = ()
    alone: bool = False
    """The agent runs without the graph round it."""

    @property
    def id(self) -> str:
        if not self.edits and not self.faults and not self.alone:
            return self.base
        edits = [[type(edit).__name__, asdict(edit)] for edit in self.edits]
        change = [self.agent, edits, [asdict(fault) for fault in self.faults], self.alone]
        text = json.dumps(change, separators=(",", ":"))
        return f"{SCHEME}{self.base}~{base64.urlsafe_b64encode(text.encode()).decode().strip('=')}"

    def about(self, agent: str | None) -> Variant:
        """This variant, if its change is to the agent at that place; else that agent unchanged."""
        # An agent that runs alone is the graph itself, whose place is empty.
        if agent is None or (self.agent is not None and agent in ("", self.agent)):
            return self
        return replace(self, agent=agent) if self.agent is None else Variant(self.base, agent)


def variant_of(graph_id: str) -> Variant:
    """What an id stands for. Any other graph is a variant of itself with no change."""
    if not graph_id.startswith(SCHEME):
        return Variant(graph_id)
    base, _, change = graph_id.removeprefix(SCHEME).rpartition("~")
    try:
        if len(change) > _LONGEST_CHANGE or base.startswith(SCHEME):
            raise ValueError
        agent, edits, faults, alone = json.loads(base64.urlsafe_b64decode(change + "=="))
        made = [_EDITS[kind](**fields) for kind, fields in edits]
        made = [Reorder(tuple(e.order)) if isinstance(e, Reorder) else e for e in made]
        return Variant(base, agent, tuple(made), tuple(Trouble(**f) for f in faults), bool(alone))
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("This link to a changed agent is damaged or cut short.") from None


def without_faults(graph_id: str) -> str:
    """The id of the same graph, with its edits and with no simulated fault."""
    variant = variant_of(graph_id)
    return replace(variant, faults=()).id if variant.faults else graph_id


def variant_id(
    graph_id: str,
    edits: Sequence[Edit] = (),
    faults: Sequence[Trouble] | None = None,
    agent: str | None = None,
) -> str:
    """The id of a graph with further edits. `faults`, if given, replace those that it had."""
    given = variant_of(graph_id)
    old = given.about(agent)
    if old.edits != given.edits:
        raise InputError("One agent of a graph can be changed at a time. Undo the other's edits.")
    kept = old.edits
    if kept and edits and isinstance(kept[-1], Reorder) and isinstance(edits[0], Reorder):
        kept = kept[:-1]
    return replace(
        old,
        edits=(*kept, *edits),
        faults=old.faults if faults is None else tuple(faults),
    ).id


def rearranged(names: Sequence[str], order: Sequence[str]) -> list[str]:
    """Those that `order` names change places among themselves. Any others stay where they are."""
    moving = [name for name in order if name in names]
    wanted = iter(dict.fromkeys(moving))
    return [next(wanted) if name in moving else name for name in names]
