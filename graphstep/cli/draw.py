"""`graphstep draw`."""

from __future__ import annotations

from langgraph.store.memory import InMemoryStore

from graphstep.cli.output import Output
from graphstep.projects.environment import enter
from graphstep.projects.loader import load
from graphstep.projects.project import Project
from graphstep.structure.mermaid import diagram
from graphstep.structure.topology import topology


def draw_graph(output: Output, project: Project, graph_id: str) -> None:
    enter(project)
    loaded = load(project, graph_id, InMemoryStore())
    with loaded.resources:
        shape = topology(loaded.graph)
    if not output.as_json:
        output.line(diagram(shape).text.rstrip())
        return
    output.json(
        {
            "nodes": [node.name for node in shape.nodes],
            "edges": [
                {"source": edge.source, "target": edge.target, "conditional": edge.conditional}
                for edge in shape.edges
            ],
        }
    )
