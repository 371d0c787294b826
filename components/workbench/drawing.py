"""A topology as the diagram's script wants it: Mermaid text, and what each box stands for."""

from __future__ import annotations

import json
from functools import lru_cache

from graphstep import views
from graphstep.structure.mermaid import diagram


@lru_cache(maxsize=16)
def drawing(topology: views.Topology, folded: frozenset[str]) -> str:
    drawn = diagram(topology, folded)
    parents = {node.parent for node in topology.nodes}
    nodes = [
        {
            "name": node.name,
            "parent": node.parent,
            "kind": node.kind,
            "box": drawn.nodes[node.name],
            "folds": node.name in parents,
            "folded": node.name in folded,
            "hidden": drawn.nodes[node.name] == drawn.nodes.get(node.parent or ""),
        }
        for node in topology.nodes
    ]
    return json.dumps({"text": drawn.text, "nodes": nodes, "edges": list(drawn.edges.items())})
