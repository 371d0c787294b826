"""Where Continue pauses. Before Start they wait in the session, and then the run has them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.errors import InputError
from graphstep.views import Breakpoint


@dataclass
class _Added:
    """The forms are keyed by this, so that they are empty again after each one."""

    times: int = 0


def _render(session: Session) -> str:
    points = [(repr(point), point) for point in session.breakpoints]
    return render("breakpoints", points=points, added=session.kept(_Added).times, s=session)


def _set(session: Session, points: Sequence[Breakpoint]) -> None:
    unique = tuple(dict.fromkeys(points))
    if session.run:
        session.follow(session.workspace.set_breakpoints(session.run_id, unique))
    session.breakpoints = unique


@on("toggle_breakpoint")
def _toggle(session: Session, event: Event) -> None:
    others = [point for point in session.breakpoints if point.node != event.value]
    had_none = len(others) == len(session.breakpoints)
    _set(session, [*others, Breakpoint(event.value)] if had_none else others)


@on("add_breakpoint", place="breakpoints")
def _add(session: Session, event: Event) -> None:
    point = Breakpoint(**{name: text for name, text in event.typed.items() if text.strip()})
    if point == Breakpoint():
        raise InputError("Pick or type what to pause on first.")
    session.workspace.check_breakpoint(point)
    _set(session, [*session.breakpoints, point])
    session.kept(_Added).times += 1


@on("remove_breakpoint", place="breakpoints")
def _remove(session: Session, event: Event) -> None:
    _set(session, [each for each in session.breakpoints if repr(each) != event.value])


TAB = Tab("breakpoints", "Breakpoints", 70, _render, count=lambda s: len(s.breakpoints))
