from __future__ import annotations

import click

from graphstep.cli.arguments import json_flag
from graphstep.cli.graphs import open_graph
from graphstep.cli.output import Output


@click.command("draw")
@click.argument("graph")
@json_flag
@click.pass_obj
def command(output: Output, graph: str) -> None:
    """Print GRAPH as a Mermaid diagram."""
    with open_graph(output, graph) as (opener, graph_id):
        from graphstep.structure.mermaid import diagram
        from graphstep.structure.topology import topology

        loaded = opener.loader.load(graph_id)
        with loaded.resources:
            shape = topology(loaded.graph)
    if not output.as_json:
        output.line(diagram(shape).text.rstrip())
        return
    edges = [
        {"source": edge.source, "target": edge.target, "conditional": edge.conditional}
        for edge in shape.edges
    ]
    output.json({"nodes": [node.name for node in shape.nodes], "edges": edges})
