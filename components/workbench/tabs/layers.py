"""The layer trace: a model or tool call, walked through one layer at a time."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from components.markup import render
from components.onion import hook_table, onion
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.features.middleware.api import Layers
from graphstep.features.middleware.views import AgentView


@dataclass
class _Agents:
    agents: tuple[AgentView, ...] | None = None


@dataclass
class _PickedBeat:
    number: int | None = None
    beat: int = 0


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


def _render(session: Session) -> str:
    pick, layers = session.picked(_PickedBeat), session.workspace.service(Layers)
    passage = session.run and layers.passage(session.run_id, session.at, pick.number, session.step)
    if not passage or not passage.beats:
        tables = [(agent, hook_table(agent)) for agent in _agents(session)]
        return render("layers_ahead", tables=tables, started=session.run is not None)
    pick.beat = max(0, min(pick.beat, len(passage.beats) - 1))
    active = {beat.layer for beat in passage.beats}
    idle = [layer.name for layer in passage.layers if layer.name not in active]
    return render(
        "layers",
        passage=passage,
        current=pick.beat,
        deepest=max(1, *(beat.depth for beat in passage.beats)),
        onion=onion(passage.layers, passage.kind, lit=passage.beats[pick.beat], idle=idle),
    )


@on("passage")
def _pick_passage(session: Session, event: Event) -> None:
    pick = session.picked(_PickedBeat)
    pick.number, pick.beat = int(event.value), 0


@on("beat")
def _pick_beat(session: Session, event: Event) -> None:
    session.picked(_PickedBeat).beat = int(event.value)


@on("walk")
def _walk(session: Session, event: Event) -> None:
    session.picked(_PickedBeat).beat += int(event.value)


TAB = Tab("layers", "Layers", 45, _render, shown=_shown)
