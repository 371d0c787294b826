"""Where Continue pauses. Before Start they wait in the session, and then the run has them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from components.markup import render
from components.visitor import limits
from components.workbench.events import Event, on
from components.workbench.inspector import Bookmark, Tab
from components.workbench.session import Session
from graphstep.common.limits import parse_json
from graphstep.errors import InputError, UnknownNameError
from graphstep.views import LAYER_DEEDS, Breakpoint


@dataclass
class _Added:
    """The forms are keyed by this, so that they are empty again after each one."""

    times: int = 0
    unknown: Breakpoint | None = None
    """The breakpoint that was just refused for a name, and may be added all the same."""


def _render(session: Session) -> str:
    points = [(repr(point), point) for point in session.breakpoints]
    deeds = {name: words for name, (words, _) in LAYER_DEEDS.items()}
    added, has_lines = session.kept(_Added), limits() is None
    return render(
        "breakpoints", points=points, deeds=deeds, added=added, has_lines=has_lines, s=session
    )


def set_breakpoints(session: Session, points: Sequence[Breakpoint]) -> None:
    unique = tuple(dict.fromkeys(points))
    if session.run:
        session.follow(session.workspace.set_breakpoints(session.run_id, unique))
    session.breakpoints = unique


@on("toggle_breakpoint")
def _toggle(session: Session, event: Event) -> None:
    others = [point for point in session.breakpoints if point.node != event.value]
    had_none = len(others) == len(session.breakpoints)
    set_breakpoints(
        session, [*others, _as_drawn(session, Breakpoint(event.value))] if had_none else others
    )


@on("toggle_layer_breakpoint")
def _toggle_layer(session: Session, event: Event) -> None:
    others = [point for point in session.breakpoints if point.layer != event.value]
    had_none = len(others) == len(session.breakpoints)
    # A trace also shows the layers of an agent that was made as the graph ran.
    point = Breakpoint(layer=event.value, pending=event.value not in session.graph.layers)
    set_breakpoints(session, [*others, point] if had_none else others)


def _as_drawn(session: Session, point: Breakpoint) -> Breakpoint:
    """The diagram also has nodes that only this run has shown, and the next must accept them."""
    in_code = {None, *(node.name for node in session.graph.topology.nodes)}
    return replace(point, pending=point.node not in in_code)


@on("add_breakpoint", place="breakpoints")
def _add(session: Session, event: Event) -> None:
    session.kept(_Added).unknown = None
    typed: dict[str, Any] = {name: text.strip() for name, text in event.typed.items()}
    point = Breakpoint(**{name: text for name, text in typed.items() if text})
    if "layer" in typed and not (point.layer or point.on):
        raise InputError("Pick a layer, or what any layer does. Into stops at every layer.")
    if "line" in typed and not point.line:
        raise InputError("Type a file and a line, or click the line's number in Source.")
    if point == Breakpoint():
        raise InputError("Pick or type what to pause on first.")
    _add_checked(session, _as_drawn(session, point))


@on("add_pending_breakpoint", place="breakpoints")
def _add_anyway(session: Session, event: Event) -> None:
    if point := session.kept(_Added).unknown:
        _add_checked(session, replace(point, pending=True))


def _add_checked(session: Session, point: Breakpoint) -> None:
    added = session.kept(_Added)
    try:
        session.workspace.check_breakpoint(point, session.graph.card.id)
    except UnknownNameError:
        added.unknown = point
        raise
    set_breakpoints(session, [*session.breakpoints, point])
    added.times, added.unknown = added.times + 1, None


@on("remove_breakpoint", place="breakpoints")
def _remove(session: Session, event: Event) -> None:
    set_breakpoints(session, [each for each in session.breakpoints if repr(each) != event.value])


def _write_bookmark(session: Session) -> str:
    if session.run or not session.breakpoints:
        return ""
    points = [{k: v for k, v in asdict(point).items() if v} for point in session.breakpoints]
    return json.dumps(points, ensure_ascii=False, separators=(",", ":"))


def _read_bookmark(session: Session, text: str) -> None:
    """Those that no longer suit the graph are left out, and the first of them is named."""
    if session.run:
        return
    listed, blank = parse_json(text, "The address's `breakpoints`"), asdict(Breakpoint())

    def is_point(fields: object) -> bool:
        return isinstance(fields, dict) and all(
            name in blank and isinstance(value, bool if name == "pending" else str)
            for name, value in fields.items()
        )

    if not (isinstance(listed, list) and all(map(is_point, listed))):
        raise InputError("The address's `breakpoints` is no list of breakpoints.")
    kept, refused = [], []
    for fields in listed:
        try:
            session.workspace.check_breakpoint(point := Breakpoint(**fields), session.graph.card.id)
            kept.append(point)
        except InputError as error:
            refused.append(error)
    set_breakpoints(session, kept)
    if refused:
        raise InputError(f"A breakpoint of the address was left out. {refused[0]}")


TAB = Tab(
    "breakpoints",
    "Breakpoints",
    70,
    _render,
    count=lambda s: len(s.breakpoints),
    bookmark=Bookmark(_write_bookmark, _read_bookmark),
)
