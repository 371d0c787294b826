"""Experiments: run graphs or variants over a table of inputs, and count what they did."""

from components.experiments.mount import experiments

experiments()
