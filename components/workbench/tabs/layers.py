"""A model or tool call, walked through one layer at a time: live at a pause, or from its trace."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import cast

from components.markup import render
from components.onion import hook_table, onion
from components.workbench.editor.layer_change import typed_change
from components.workbench.events import Event, OutdatedError, on
from components.workbench.inspector import Tab
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.common.layer_views import Action, Passage
from graphstep.common.phrases import short_name
from graphstep.errors import GraphstepError
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.views import AgentView
from graphstep.views import Source, Where


@dataclass
class _Agents:
    agents: tuple[AgentView, ...] | None = None


@dataclass
class _Sources:
    """By the agent's place, the layer and the hook."""

    known: dict[tuple[str, str, str], Source | None] = field(default_factory=dict)


@dataclass
class _Picked:
    number: int | None = None
    beat: int | None = None
    """None leaves the choice to `_first_row`."""
    form: str = ""
    """The kind of change that is being typed."""
    where: Where | None = None
    """Where the run was when these were picked."""


_SIGNS = {"in": "↓", "again": "↻", "out": "↑"}


def _agents(session: Session) -> tuple[AgentView, ...]:
    """The graph's agents that have layers."""
    known = session.read(_Agents)
    if known.agents is None:
        with suppress(GraphstepError):  # The other tabs will say what is wrong.
            found = session.workspace.service(Layers).agents(session.graph.card.id)
            known.agents = tuple(agent for agent in found if agent.layers)
    return known.agents or ()


def _shown(session: Session) -> bool:
    models = {node.name for node in session.topology.nodes if node.label == "model"}
    # An agent that is made while a node runs is known only from the run.
    unforeseen = models - {node.name for node in session.graph.topology.nodes}
    return bool(unforeseen or (session.has_model_node and _agents(session)))


def _picked(session: Session) -> _Picked:
    """What was picked counts until the run moves."""
    pick, where = session.picked(_Picked), session.run.where if session.run else None
    if pick.where != where:
        pick.number, pick.beat, pick.form, pick.where = None, None, "", where
    return pick


def _passage(session: Session) -> Passage | None:
    layers, number = session.workspace.service(Layers), _picked(session).number
    return layers.passage(session.run_id, session.at, number, session.step) if session.run else None


def _place_key(session: Session, passage: Passage) -> str:
    """A second click, or another tab's, must not change a place that it never saw."""
    return f"{session.run_id} {passage.number} {len(passage.beats)}"


def _render(session: Session) -> str:
    pick, passage = _picked(session), _passage(session)
    if not passage or not passage.beats:
        tables = [(agent, hook_table(agent)) for agent in _agents(session)]
        return render("layers/ahead", tables=tables, started=session.run is not None)
    last = len(passage.beats) - 1
    first = _first_row(session, passage)
    pick.beat = first if pick.beat is None else max(0, min(pick.beat, last))
    active = {beat.layer for beat in passage.beats}
    if passage.is_live:
        hook = passage.beats[-1].hook
        active |= {layer.name for layer in passage.layers if hook in layer.hooks}
    idle = [layer.name for layer in passage.layers if layer.name not in active]
    can_act = not session.only_shows
    broken = [point.layer for point in session.breakpoints if point.layer] if can_act else None
    lit = passage.beats[pick.beat]
    return render(
        "layers/walk",
        s=session,
        passage=passage,
        current=pick.beat,
        deepest=max(1, *(beat.depth for beat in passage.beats)),
        onion=onion(passage.layers, passage.kind, lit=lit, idle=idle, breakpoints=broken),
        can_act=can_act,
        form=pick.form if passage.pause else "",
        at=_place_key(session, passage),
        source=_source(session, passage, pick.beat),
        docstring=_docstring_lines,
    )


def _first_row(session: Session, passage: Passage) -> int:
    """Where a run that is being stepped has got to, or where a failed one went wrong."""
    run, beats = session.run, passage.beats
    is_present = (session.at, session.step, _picked(session).number) == (None, None, None)
    if passage.is_live or (is_present and run and run.where):
        return len(beats) - 1
    errors = (row for row, beat in enumerate(beats) if beat.tone == "error")
    return next(errors, 0) if is_present and run and run.failure else 0


def _source(session: Session, passage: Passage, row: int) -> Source | None:
    """The code of a row's layer. At the call itself, of the layer that made it."""
    beat = next((each for each in passage.beats[row::-1] if each.layer), None)
    if beat is None or beat.hook != passage.beats[row].hook:
        return None
    known, key = session.read(_Sources).known, (passage.place, beat.layer, beat.hook)
    if key not in known:
        known[key] = session.workspace.service(Layers).layer_source(session.run_id, *key)
    return known[key]


@lru_cache(maxsize=64)
def _docstring_lines(source: Source) -> range:
    """The lines of a function's docstring, which would fill the little room that its code has."""
    with suppress(SyntaxError):
        function = ast.parse(source.text).body[0]
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            text = function.body[0]
            if ast.get_docstring(function) and text.end_lineno:
                return range(text.lineno, text.end_lineno + 1)
    return range(0)


def _marks(session: Session) -> list[Mark]:
    where = session.run.where if session.run and session.at is None else None
    if where is None or not where.hook.startswith("wrap"):
        return []
    name = short_name(where.name) if where.kind == "layer" else where.kind
    return [Mark(where.task, "wait", f"{_SIGNS.get(where.way, '●')} {name}")]


@on("passage")
def _pick_passage(session: Session, event: Event) -> None:
    pick = _picked(session)
    pick.number, pick.beat, pick.form = int(event.value), None, ""


@on("beat")
def _pick_beat(session: Session, event: Event) -> None:
    _picked(session).beat = int(event.value)


@on("walk")
def _walk(session: Session, event: Event) -> None:
    pick = _picked(session)
    pick.beat, pick.form = (pick.beat or 0) + int(event.value), ""


@on("layer_form", place="layers")
def _open_form(session: Session, event: Event) -> None:
    _picked(session).form = event.value


@on("layer_change", place="layers")
def _change(session: Session, event: Event) -> None:
    session.refresh()
    passage, action = _passage(session), cast(Action, event.value or _picked(session).form)
    if not (passage and passage.pause and event.typed["at"] == _place_key(session, passage)):
        raise OutdatedError
    pause, layers = passage.pause, session.workspace.service(Layers)
    value = typed_change(action, pause, event.typed)
    session.open(layers.change_here(session.run_id, pause.point, action, value))


@on("debug_from", place="layers")
def _debug_from(session: Session, event: Event) -> None:
    if event.typed["run"] != session.run_id:
        raise OutdatedError
    number, row = map(int, event.value.split())
    session.open(session.workspace.service(Layers).debug_from(session.run_id, number, row))


TAB = Tab("layers", "Layers", 45, _render, shown=_shown, marks=_marks)
