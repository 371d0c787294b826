"""A thread's states and differences, as the workbench shows those of a run."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from graphstep import views
from graphstep.analysis.changes import changes
from graphstep.analysis.values import key_view, page_of, renamed, write_view
from graphstep.common.encoded import Encoded
from graphstep.compat.channels import RETURN
from graphstep.compat.stock_tasks import Task, delta_lags, is_state_key, state_keys
from graphstep.compat.stock_values import UnreadableError, decode
from graphstep.errors import NotFoundError, StorageError
from graphstep.features.threads.deltas import pieced_together
from graphstep.features.threads.thread import Point, Thread

DELTA = "delta, pieced together"
_CHANGE_LIMIT = 60
_WRITE_LIMIT = 40


def shown(value: Encoded) -> Any:
    """The value, or else a mark that says why not."""
    try:
        return decode(value)
    except UnreadableError as error:
        return f"<unreadable: {error}>"


def values_at(thread: Thread, point: Point) -> dict[str, Any]:
    try:
        stored = thread.stored(point)
    except UnreadableError as error:
        raise StorageError(f"This checkpoint cannot be read: {error}.") from None
    lags = delta_lags(point.metadata)
    return {
        key: shown(stored.values[key])
        if key in stored.values
        else pieced_together(thread, point, key, lags[key])
        for key in state_keys(stored)
        if key in stored.values or key in lags
    }


def level_of(point: Point, level: int | None) -> Point:
    stack = point.stack
    return point if level is None else stack[min(max(level, 0), len(stack) - 1)]


def state(thread: Thread, at: Point, level: int | None) -> views.State:
    point = level_of(at, level)
    values, before, lags = (
        values_at(thread, point),
        _before(thread, point),
        delta_lags(point.metadata),
    )
    writers = {
        channel: task_label(point, task)
        for task in _led_here(thread, point)
        for _, _, channel, _ in task.output
    }
    keys = [
        key_view(key, DELTA if key in lags else "", values, before, writers.get(key, ""))
        for key in values
    ]
    stack = [
        views.Level(each.path, (each.step or 0) + 1, tuple(t.name for t in thread.tasks(each)))
        for each in at.stack
    ]
    return views.State(tuple(stack), len(point.stack) - 1, tuple(keys))


def value(thread: Thread, point: Point, key: str, page: int) -> views.Page:
    values = renamed(values_at(thread, point))
    if key not in values:
        raise NotFoundError(f"`{key}` has no value at this checkpoint.")
    return page_of(values[key], page)


def effects(thread: Thread, point: Point) -> tuple[views.StepEffect, ...]:
    """One for the whole superstep: without the reducers, parallel tasks cannot be told apart."""
    after, before = values_at(thread, point), _before(thread, point)
    if before is None and point.parent:
        raise StorageError("The checkpoint before this one cannot be read, so only State shows.")
    tasks = _led_here(thread, point)
    found, omitted = changes(renamed(before or {}), renamed(after), _CHANGE_LIMIT)
    writes = [write for task in tasks for write in writes_of(task, named=len(tasks) > 1)]
    if (given := thread.stored(point).values.get(views.START)) and point.source == "input":
        writes.append(write_view("input", "", shown(given)))
    if not (tasks or found or writes):
        return ()
    step = views.Step(point.step or 0, label(thread, point), "done")
    leads_to = tuple(task.name for task in thread.tasks(point) if task.is_node)
    return (views.StepEffect(step, tuple(writes[:_WRITE_LIMIT]), found, omitted, leads_to),)


def writes_of(task: Task, *, named: bool = False) -> list[views.Write]:
    return [
        write_view(channel, f"by {task.name}" if named else "", shown(written))
        for _, _, channel, written in task.output
        if (is_state_key(channel) or channel == RETURN) and channel != task.name
    ]


def label(thread: Thread, point: Point) -> str:
    """What led to a checkpoint."""
    if point.source != "loop":
        return {"update": "update_state", "input": "new input"}.get(point.source, point.source)
    if not point.follows_directly:
        return "steps not stored"
    counts: dict[str, int] = defaultdict(int)
    for task in _led_here(thread, point):
        if task.caller is None:
            counts[task.name] += 1
    names = [name if count == 1 else f"{name} ×{count}" for name, count in counts.items()]
    return ", ".join(names) or "a step"


def task_label(point: Point, task: Task) -> str:
    if task.name == views.START:
        return "input"
    return (
        f"{task_label(point, task.caller)}/{task.name}"
        if task.caller
        else point.full_name(task.name)
    )


def _led_here(thread: Thread, point: Point) -> list[Task]:
    return thread.tasks(point.parent) if point.parent and point.follows_directly else []


def _before(thread: Thread, point: Point) -> dict[str, Any] | None:
    try:
        return values_at(thread, point.parent) if point.parent else None
    except StorageError:
        return None
