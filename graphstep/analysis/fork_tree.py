"""The tree of a run and its forks."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import cache

from graphstep.analysis.views import Branch
from graphstep.engine.history import COMPLETED
from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.runs import Runs


@dataclass(frozen=True)
class _Line:
    """What a run's forks need to know of it."""

    inherited: int
    """How many snapshots it has from its ancestors."""
    visible: str | None
    """Itself, or for a deleted run the nearest ancestor that is not."""
    steps: int = 0
    """How many steps it has from its ancestors."""


def family(database: Database, run_id: str) -> tuple[Branch, ...]:
    runs, journal = Runs(database), Journal(database)
    runs.card(run_id)
    lines: dict[str | None, _Line] = {None: _Line(0, None)}
    branches = []

    @cache
    def completions(member: str) -> list[int]:
        steps = journal.events(member, kind="step")
        return [step.seq for step in steps if step["outcome"] in COMPLETED]

    for member, parent, parent_seq, deleted in runs.family(run_id):
        source = lines[parent]
        inherited = source.inherited + (
            journal.count(parent, "snapshot", parent_seq) if parent else 0
        )
        steps = source.steps + (bisect_right(completions(parent), parent_seq or 0) if parent else 0)
        lines[member] = _Line(inherited, source.visible if deleted else member, steps)
        if not deleted:
            forks = journal.events(member, (parent_seq or 0) + 1, "fork")
            branches.append(
                Branch(
                    runs.card(member),
                    source.visible,
                    max(inherited - 1, 0),
                    inherited + journal.count(member, "snapshot"),
                    tuple(forks[0]["edits"]) if forks else (),
                    steps,
                )
            )
    return tuple(branches)
