"""Experiments: run graphs or variants over a table of inputs, and count what they did."""

from components.experiments.actions import perform
from components.experiments.scene import scene
from components.experiments.state import ExperimentsScreen
from components.screen.mount import Page

Page("experiments", perform, scene).show(ExperimentsScreen, "Loading the graphs…")
