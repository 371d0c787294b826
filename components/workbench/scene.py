"""What the browser is sent: HTML for each part of the workbench, and data for the diagram."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, lru_cache

from components.markup import render
from components.screen.link import Link
from components.workbench import forks, inspector, playing, showing
from components.workbench.drawing import drawing
from components.workbench.progress import progress
from components.workbench.session import Session
from components.workbench.status import allowed, status
from graphstep import views
from graphstep.common.findings import HOOKS
from graphstep.common.phrases import short_name
from graphstep.common.places import Places


def stage(session: Session, link: Link) -> dict[str, object]:
    """The diagram, the timeline and the controls. It asks the worker for nothing."""
    run, graph_id = session.run, session.graph.card.id
    marks = [*session.marks, *inspector.tab_in_view(session).marks(session)]
    since = min(link.moments_held(session.run_id), len(session.moments))
    return {
        **link.receipt(),
        "run": session.run_id,
        "busy": session.busy,
        "version": run.version if run else 0,
        "at": session.at,
        "step": None if session.at is None else session.places.name(session.at, session.step),
        "since": since,
        "moments": [_moment(each, session.places) for each in session.moments[since:]],
        "only": session.followed and session.followed.moments,
        "present": _present(session),
        "ring": _ring(run.where if run else None),
        "breakpoints": [point.node for point in session.breakpoints if point.node],
        "download": session.download and session.download.name,
        "marks": [asdict(mark) for mark in marks],
        "parts": link.parts(
            drawing=_drawing(graph_id, session.topology, session.folded),
            toolbar=_toolbar(frozenset(allowed(session)), bool(run), bool(run and run.playing)),
            targets=_targets(tuple(session.stops)),
            zoom=render("zoom"),
            forks=forks.tree(session),
            tools=forks.tools(session),
            status=render("status", status=status(session), s=session),
        ),
    }


def panels(session: Session, link: Link) -> dict[str, object]:
    """The inspector, and whatever the run asks of the user."""
    tab = inspector.tab_in_view(session)
    return {
        **link.receipt(),
        "tab": tab.name,
        "parts": link.parts(
            tabs=inspector.strip(session),
            following=render("following", s=session),
            showing=showing.switch(session),
            **{each.name: each.render(session) for each in inspector.all_tabs() if each.stays},
            prompt=progress(session)
            + render("prompt", s=session, run=session.run).strip()
            + playing.composer(session),
            panel=inspector.panel(session),
        ),
    }


def foreseen(graph: views.GraphView) -> dict[str, dict[str, str]]:
    """The part that the stage will have once the workbench shows that graph."""
    return Link().parts(drawing=_drawing(graph.card.id, graph.topology, frozenset()))


def _drawing(graph_id: str, topology: views.Topology, folded: frozenset[str]) -> str:
    """Two graphs may look alike, and the second must still be drawn as a new one."""
    return f"[{drawing(topology, folded)}, {json.dumps(graph_id)}]"


@cache
def _toolbar(allowed: frozenset[str], started: bool, playing: bool) -> str:
    return render("toolbar", allowed=allowed, started=started, playing=playing)


@lru_cache(maxsize=16)
def _targets(nodes: tuple[str, ...]) -> str:
    return render("targets", nodes=nodes)


# Names go in lists, never as keys: a node may be called `__proto__`.


def _moment(moment: views.Moment, places: Places) -> dict[str, object]:
    return {
        "name": _name(moment),
        "place": places.phrase(moment.index),
        "next": list(moment.next.items()),
        "steps": _outcomes(moment.steps),
        "edges": moment.edges,
        "dropped": moment.dropped,
        "depth": moment.depth,
        "note": moment.note,
    }


def _name(moment: views.Moment) -> list[str]:
    """What led to a snapshot, in a line or two. A hook's node is its layer over its hook."""
    ran = list(dict.fromkeys(step.name.rpartition("/")[2] for step in moment.steps))
    if len(ran) == 1 and (hook := ran[0].rpartition("."))[0] and hook[2] in HOOKS:
        return [short_name(hook[0]), hook[2]]
    entered = next(iter(moment.next), "").split("/")[-2:-1] if moment.index else []
    return [", ".join(ran) or moment.note or (f"into {entered[0]}" if entered else "input")]


def _outcomes(steps: Iterable[views.Step]) -> list[tuple[str, str, int]]:
    counts = Counter((step.name, step.outcome) for step in steps)
    return [(name, outcome, times) for (name, outcome), times in counts.items()]


def _ring(where: views.Where | None) -> tuple[str, str] | None:
    """The layer that the run is paused at, or none for the centre, and the way that it is going."""
    if where is None or not where.hook:
        return None
    if where.kind != "layer":
        return "", "centre"
    return where.name, "out" if where.way == "out" else "in"


def _present(session: Session) -> dict[str, object] | None:
    run = session.run
    if run is None:
        return None
    return {
        "waiting": list(Counter(task.name for task in run.waiting).items()),
        "running": sorted(set(run.running)),
        "asking": [question.node for question in run.questions],
        "failed": [run.failure.node] if run.failure and run.failure.node else [],
        "steps": _outcomes(session.tail),
    }
