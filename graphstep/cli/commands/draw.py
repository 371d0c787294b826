from __future__ import annotations

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.graphs import read_graph
from graphstep.cli.output import Output


@click.command("draw")
@click.argument("graph")
@json_flag
@click.pass_obj
def command(output: Output, graph: str) -> None:
    """Print GRAPH as a Mermaid diagram."""
    with read_graph(output, graph) as compiled:
        from graphstep.structure.mermaid import diagram
        from graphstep.structure.topology import topology

        shape = topology(compiled)
    if not output.as_json:
        output.line(diagram(shape).text.rstrip())
        return
    edges = [
        {"source": edge.source, "target": edge.target, "conditional": edge.conditional}
        for edge in shape.edges
    ]
    output.json({"nodes": [node.name for node in shape.nodes], "edges": edges})
