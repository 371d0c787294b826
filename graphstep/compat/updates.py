"""The keys of what a node returns. LangGraph drops those that the state lacks, without a word."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command

from graphstep.compat.channels import is_one_value


def unknown_keys(graph: Pregel[Any], output: object) -> list[str]:
    """The keys of a node's output that no state of the graph declares."""
    unknown = [key for key in update_keys(output) if key not in graph.channels]
    has_keys = unknown and isinstance(graph, CompiledStateGraph) and not is_one_value(graph)
    return [key for key in unknown if not key.startswith("__")] if has_keys else []


def update_keys(output: object) -> Iterator[str]:
    """The keys that LangGraph looks for in a dict, a `Command`, or a list with one."""
    if isinstance(output, dict):
        yield from (key for key in dict.keys(output) if isinstance(key, str))
    elif isinstance(output, Command):
        if output.graph != Command.PARENT:
            yield from update_keys(output.update)
    elif isinstance(output, list | tuple) and any(isinstance(each, Command) for each in output):
        for each in output:
            yield from update_keys(each)
