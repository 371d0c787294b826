"""Whether a graph must run under `ainvoke`. That has to be settled before it starts."""

from __future__ import annotations

import inspect
from collections.abc import Iterator

from langgraph.pregel import Pregel

from graphstep.compat.graphs import AnyGraph, missing_hook, sides, task_name
from graphstep.compat.optional import has_timeout
from graphstep.structure import code
from graphstep.structure.reach import function_of, reach, runnables


def needs_async(graph: AnyGraph) -> bool:
    """Whether some part of a graph works only under `ainvoke`.

    `invoke` is the default, because a middleware with only sync wrap hooks fails otherwise.
    """
    has_step_timeout = has_sync_only_hook = False
    for thing in _in_callers_mode(graph):
        if isinstance(thing, Pregel):
            if any(map(has_timeout, thing.nodes.values())):
                return True
            has_step_timeout |= thing.step_timeout is not None
        elif pair := sides(thing):
            if pair[0] is None and pair[1] is not None:
                return True
        elif hook := missing_hook(function_of(thing)):
            if hook.startswith("wrap_"):
                return True
            has_sync_only_hook = True
    return has_step_timeout and not has_sync_only_hook


def _in_callers_mode(graph: AnyGraph) -> Iterator[object]:
    """The parts of a graph that run as the graph does, sync or async, at any depth."""
    graphs = [graph]
    seen = {id(graph)}
    for current in graphs:
        yield current
        for runnable in runnables(current):
            for thing in reach(runnable, stop=_is_sync_code, collections=True):
                if _is_sync_code(thing):
                    yield from filter(task_name, reach(thing))
                elif not isinstance(thing, Pregel):
                    yield thing
                elif id(thing) not in seen:
                    seen.add(id(thing))
                    graphs.append(thing)


def _is_sync_code(thing: object) -> bool:
    """The user's sync code picks its own way to call a graph or a tool, whatever our mode."""
    function = function_of(thing)
    return not (
        function is None
        or code.is_framework(function)
        or inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
    )
