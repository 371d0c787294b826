"""Whether a stored run can go on with its graph as that now is."""

from __future__ import annotations

from langgraph.pregel import Pregel

from graphstep.compat.graphs import AnyGraph, builder_of
from graphstep.engine.run import Run


def misfit(run: Run) -> str:
    """Why not, if a node that it waits for has gone. LangGraph would take that for its end."""
    resources = run.reader.resources
    if run.reader.is_live or run.status in ("finished", "stopped"):
        return ""
    for name in dict.fromkeys(run.next):
        if not _has(resources.graph, name) and all(
            node.name != name for node in resources.topology.nodes
        ):
            return (
                f"This run waits for `{name}`, which its graph no longer has. Put that node back,"
                " fork from an earlier snapshot, or start a new run."
            )
    return ""


def _has(graph: AnyGraph, name: str) -> bool:
    """What runs inside a plain function, or an entrypoint, cannot be known, and so passes."""
    if builder_of(graph) is None:
        return True
    return name in graph.nodes or any(
        not isinstance(node.bound, Pregel) or _has(node.bound, name.removeprefix(f"{outer}/"))
        for outer, node in graph.nodes.items()
        if name.startswith(f"{outer}/")
    )
