"""The steps in which a text appears."""

from __future__ import annotations

from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.analysis.views import Hit


@dataclass
class _Found:
    text: str = ""
    hits: tuple[Hit, ...] = ()
    searched: tuple[str, int] = ("", 0)
    """The run, and how many steps it then had."""


def _search(session: Session, text: str) -> None:
    found = session.kept(_Found)
    found.hits = session.travel.search(session.run_id, text) if text else ()
    found.text, found.searched = text, _extent(session)


def _extent(session: Session) -> tuple[str, int]:
    return session.run_id, len(session.steps) + len(session.tail)


def _render(session: Session) -> str:
    found = session.kept(_Found)
    is_another_runs = found.searched[0] != session.run_id
    if is_another_runs or (found.searched != _extent(session) and not session.busy):
        _search(session, found.text)
    return render("travel/search", text=found.text, hits=found.hits, s=session)


@on("search", place="search")
def _find(session: Session, event: Event) -> None:
    _search(session, event.typed["text"].strip())
    if hits := session.kept(_Found).hits:
        session.look_at(hits[0].at)


TAB = Tab(
    "search",
    "Search",
    95,
    _render,
    shown=lambda session: session.tab == "search",  # Its button is beside the timeline.
    before_start="Press Start. Then you can find the step in which a text first appears.",
)
