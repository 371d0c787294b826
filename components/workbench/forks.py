"""What surrounds the timeline: the tree of forks, and the ways to compare or take a run away."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from components.graph_picker import COMPARE
from components.markup import own_title, render
from components.workbench.events import Event, on
from components.workbench.session import Session
from graphstep.analysis.views import Branch
from graphstep.common.places import place_phrase


@dataclass(frozen=True)
class Lane:
    branch: Branch
    name: str
    about: str
    below_parent: int
    """How many lanes below its parent's this one is."""


def lanes(family: Sequence[Branch]) -> list[Lane]:
    """Each run under its parent, those that part last coming first, so that no lines cross."""
    by_age = sorted(family, key=lambda branch: branch.card.created)
    forks = [branch.card.id for branch in by_age if branch.card.parent]
    numbers = {run_id: number for number, run_id in enumerate(forks, 1)}
    children: defaultdict[str | None, list[Branch]] = defaultdict(list)
    for branch in sorted(family, key=lambda branch: (branch.start, -branch.card.created)):
        children[branch.parent].append(branch)
    found: list[Lane] = []
    rows: dict[str | None, int] = {}
    pending = children[None]
    while pending:
        branch = pending.pop()
        run_id = branch.card.id
        row = rows[run_id] = len(found)
        name, about = "Source", ""
        if run_id in numbers:
            what = own_title(branch.card.title)
            place = place_phrase(str(branch.shared_steps))
            name = f"Fork {numbers[run_id]}"
            about = place if what == "fork" else f"{what} · {place}"
        found.append(Lane(branch, name, about, row - rows.get(branch.parent, row)))
        pending += children[run_id]
    return found


def tree(session: Session) -> str:
    return render("travel/forks", lanes=lanes(session.family), current=session.run_id)


def tools(session: Session) -> str:
    moment = session.moments[session.index] if session.moments else None
    steps = (session.at is None and session.tail) or (moment.steps if moment else ())
    waiting = next(iter(moment.next), None) if moment else None
    step = session.clicked or (steps[-1] if steps else None)
    return render("travel/tools", s=session, waiting=waiting, step=step)


@on("branch")
def _switch(session: Session, event: Event) -> None:
    if event.value != session.run_id:
        session.open(session.workspace.run(event.value))


@on("compare")
def _compare(session: Session, event: Event) -> None:
    """A fork with its source; any other run with whatever the page finds likeliest."""
    own = session.run_id
    source = next((each.parent for each in session.family if each.card.id == own), None)
    session.leaves_for = COMPARE, {"a": source, "b": own} if source else {"a": own}


@on("download_run")
def _download_run(session: Session, event: Event) -> None:
    session.download = session.travel.export_run(session.run_id)


@on("download_run_test")
def _download_run_test(session: Session, event: Event) -> None:
    session.download = session.travel.export_run_test(session.run_id)


@on("download_test")
def _download_test(session: Session, event: Event) -> None:
    session.download = session.travel.export_test(session.run_id, int(event.value))
