"""Experiments: run graphs or variants over a table of inputs, and count what they did."""

from collections.abc import Callable

from components.experiments.actions import perform
from components.experiments.scene import scene
from components.experiments.state import ExperimentsScreen
from components.model_label import note_open_graphs
from components.screen.mount import Page
from graphstep.worker.workspaces import workspace


def layout(screen: ExperimentsScreen, show_scene: Callable[[], None]) -> None:
    show_scene()
    shown, setup = screen.shown, screen.setup
    if shown:
        graphs = [variant.graph for variant in shown.report.experiment.design.variants]
    else:
        graphs = [entry.graph.card.id for entry in setup.entries]
    note_open_graphs(workspace((shown or setup).project), graphs)


Page("experiments", perform, scene, layout).show(ExperimentsScreen, "Loading the graphs…")
