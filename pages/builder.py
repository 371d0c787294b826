"""The builder: draw a graph, step through it, and leave with its Python."""

from components.builder.mount import graph_builder

graph_builder()
