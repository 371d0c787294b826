"""The code of a node."""

from __future__ import annotations

from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session


@dataclass
class _PickedNode:
    node: str | None = None


def _render(session: Session) -> str:
    nodes = session.stops
    node = session.picked(_PickedNode).node or _node_in_view(session) or next(iter(nodes), None)
    source = session.workspace.source(session.graph.card.id, node) if node else None
    frames = session.run.failure.frames if session.run and session.run.failure else ()
    failed = [frame.line for frame in frames if source and frame.file == source.file]
    return render("source", nodes=nodes, node=node, source=source, failed_lines=failed)


def _node_in_view(session: Session) -> str | None:
    """The node that failed, asks, works or is next; or else the last that ran."""
    run = session.run
    if run is None:
        return None
    if session.at is not None:
        return next(iter(session.moments[session.at].next), None)
    names = [
        *([run.failure.node] if run.failure else []),
        *(question.node for question in run.questions),
        *(run.running[-1:] if session.busy else []),
        *(task.name for task in run.waiting[:1]),
        *(step.name for _, step in session.steps[-1:]),
    ]
    return next(iter(names), None)


@on("source")
def _pick_node(session: Session, event: Event) -> None:
    session.tab, session.picked(_PickedNode).node = TAB.name, event.value


TAB = Tab("source", "Source", 50, _render)
