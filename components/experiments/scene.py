"""What the browser is sent of the Experiments page."""

from __future__ import annotations

import json

from components.experiments.setup import NUMBER_LABELS
from components.experiments.state import ExperimentsScreen, Shown
from components.graph_picker import side_of
from components.markup import render
from components.screen.mount import Scene
from components.workbench.drawing import drawing
from graphstep.common.limits import MAX_BYTES
from graphstep.errors import GraphstepError
from graphstep.features.experiments import views
from graphstep.features.experiments.presets import presets, sample_tables
from graphstep.worker.workspaces import app_projects

_WORDS = {"views": views, "as_text": views.as_text}


def scene(screen: ExperimentsScreen) -> Scene:
    shown, stored = screen.shown, []
    if shown is None:
        try:
            stored = screen.stored()
        except GraphstepError as error:
            screen.refuse(error)
    states = [shown.report.experiment.state] if shown else [each.state for _, each in stored]
    download, screen.download = screen.download, None
    parts = {
        "setup": _setup(screen),
        "head": _results("head", screen) if shown else "",
        "main": _results(shown.tab, screen)
        if shown
        else render("experiments/home", screen=screen, presets=presets(), stored=stored, **_WORDS),
        "diagrams": json.dumps(_diagrams(shown) if shown and shown.tab == "paths" else []),
    }
    view = shown.tab if shown else "home"
    return Scene(parts, {"view": view, "busy": "running" in states, "download": download})


def _setup(screen: ExperimentsScreen) -> str:
    return render(
        "experiments/setup",
        screen=screen,
        setup=screen.setup,
        projects={side_of(project): project for project in app_projects()},
        side=side_of(screen.setup.project),
        samples=sample_tables(),
        labels=NUMBER_LABELS,
        most_bytes=MAX_BYTES,
        **_WORDS,
    )


def _results(template: str, screen: ExperimentsScreen) -> str:
    shown = screen.shown
    assert shown
    return render(
        f"experiments/{template}",
        screen=screen,
        shown=shown,
        report=shown.report,
        side=side_of(shown.project),
        **_WORDS,
    )


def _diagrams(shown: Shown) -> list[dict[str, object]]:
    return [_diagram(each, shown.folded(n)) for n, each in enumerate(shown.report.summaries)]


def _diagram(summary: views.Summary, folded: frozenset[str]) -> dict[str, object]:
    """Each node has its count, so an edge needs one only where a choice makes it another."""
    choices = {(edge.source, edge.target) for edge in summary.topology.edges if edge.conditional}
    return {
        "graph": summary.label,
        "drawing": drawing(summary.topology, folded),
        "visits": list(summary.nodes.items()),
        "edges": list(summary.edges),
        "marks": [
            {"on": edge, "style": "count", "badge": str(runs)}
            for edge, runs in summary.edges.items()
            if edge in choices and runs != summary.nodes.get(edge[1])
        ],
    }
