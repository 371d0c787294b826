"""Routing again: where the last routers would have led, had they read the edited state."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import Checkpoint
from langgraph.constants import END
from langgraph.pregel import Pregel

from graphstep.compat import routing
from graphstep.compat.graphs import routers
from graphstep.engine.driver import Driver
from graphstep.engine.event_loop import shared_loop
from graphstep.engine.failures import summary
from graphstep.engine.history import History
from graphstep.engine.states import States
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError
from graphstep.storage.journal import Event


@dataclass(frozen=True)
class Rerouting:
    routes: dict[str, routing.Writes]
    """The new routes of each task that had a router, by task id."""
    edges: list[tuple[str, str]]
    control: Checkpoint | None
    """The control channels that follow. None in mid-superstep, where `routes` is all."""
    next: list[str]


def last_routing(past: History, boundary: Event, states: States) -> tuple[Event, list[Event]]:
    """The tasks whose routes lead on from a snapshot, and the boundary that they began at."""
    if finished := states.finished(boundary, past.last_seq):
        return boundary, finished
    for earlier in reversed(past.boundaries[boundary["frame"]]):
        if earlier["checkpoint"] != boundary["checkpoint"]:
            return earlier, states.finished(earlier, past.last_seq)
    return boundary, []


def node_of(step: Event, boundary: Event) -> str:
    """A task's name within its own graph."""
    path = boundary.get("path")
    return str(step["name"]).removeprefix(f"{path}/" if path else "")


def full_name(boundary: Event, node: str) -> str:
    """The name, within the whole run, of a node of the boundary's graph."""
    return f"{boundary['path']}/{node}" if boundary.get("path") else node


def reroute(
    driver: Driver, past: History, boundary: Event, graph: Pregel[Any], values: Mapping[str, Any]
) -> Rerouting | None:
    """None if no router was involved, or if each leads where it did."""
    start, steps = last_routing(past, boundary, States(driver.resources, past))
    by_task = {step["task"]: step for step in steps if node_of(step, start) in graph.nodes}
    routed = {
        task: node_of(step, start)
        for task, step in by_task.items()
        if step["outcome"] != "handled" and routers(graph, node_of(step, start))
    }
    if not routed:
        return None
    saver = driver.resources.saver.of_run(start.run_id)
    saver.require(start["ns"], start["checkpoint"])
    # In the order that LangGraph applies them, which is the order of their Sends.
    old: dict[str, routing.Writes] = {}
    for row in saver.rows.writes(start["checkpoint"]):
        writes = old.setdefault(row.task, []) if row.task in by_task else []
        if routing.is_control(graph, row.channel):
            writes += saver.written([row])
    routes = {}
    for task, node in routed.items():
        new = _route(driver, past, graph, node, values, start)
        routes[task] = routing.commanded(graph, node, old.get(task, []), new) + new
    edges = [
        (by_task[task]["name"], full_name(boundary, target))
        for task, writes in routes.items()
        for target in routing.targets(graph, writes) or [END]
    ]
    if start is boundary:
        same = all(_alike(routes[task], old.get(task, [])) for task in routes)
        return None if same else Rerouting(routes, edges, None, [to for _, to in edges])
    tasks = [
        (node_of(by_task[task], start), bool(by_task[task].get("pushed")), routes.get(task, writes))
        for task, writes in (old | {task: old.get(task, []) for task in by_task}).items()
    ]
    before = saver.get(saver.address(start["ns"], start["checkpoint"]))
    assert before is not None
    control, names = routing.after_superstep(graph, before, tasks, saver.get_next_version)
    return Rerouting(routes, edges, control, [full_name(boundary, name) for name in names])


def _route(
    driver: Driver,
    past: History,
    graph: Pregel[Any],
    node: str,
    values: Mapping[str, Any],
    start: Event,
) -> routing.Writes:
    written: routing.Writes = []
    given, context = driver.settings.ready(driver.resources.graph.context_schema)
    config = routing.routing_config(
        graph,
        # A router could change what it reads, and that must not reach the fork.
        {key: _own_copy(driver, value) for key, value in values.items()},
        written,
        config=given,
        context=context,
        store=driver.store_at(past.snapshots[-1]),
        superstep=start["superstep"],
        stop=start["stop"],
    )
    try:
        for edge in routing.edges_of(graph, node):
            if driver.resources.is_async:
                asyncio.run_coroutine_threadsafe(edge.ainvoke({}, config), shared_loop()).result()
            else:
                edge.invoke({}, config)
    except Exception as error:
        reason = summary(error, driver.settings.scrub)
        raise InputError(f"The router after `{node}` fails on the edited state: {reason}") from None
    return written


def _own_copy(driver: Driver, value: object) -> object:
    return driver.resources.codec.copy(value)


def _alike(one: routing.Writes, other: routing.Writes) -> bool:
    return sorted(map(str, to_plain(one))) == sorted(map(str, to_plain(other)))
