"""A thread as its screen shows it: branches, a timeline, and what was open at a checkpoint."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

from graphstep.common.secrets import Secrets
from graphstep.compat.stock_tasks import Task, own_metadata
from graphstep.compat.stock_values import ERROR, INTERRUPT, RESUME, time_of
from graphstep.engine.questions import question
from graphstep.engine.values.plain import to_plain, to_text
from graphstep.features.threads.listing import thread_card
from graphstep.features.threads.states import label, shown, task_label, writes_of
from graphstep.features.threads.thread import Point, Thread, timeline
from graphstep.features.threads.views import Branch, Row, TaskView, ThreadView
from graphstep.views import START, Json, Question

PAGE_ROWS = 100
_ERROR_LENGTH = 2000
_URGENCY = ("failed", "interrupted", "handled", "waiting", "done")


def overview(
    thread: Thread, at: str | None, head: str | None = None, size: int = PAGE_ROWS
) -> ThreadView:
    point = thread.point(at, head)
    end = thread.points.get(head or "")
    points = [*timeline(end.line())] if end in thread.heads and end else []
    if end is None or point not in points:
        end = thread.head_of(point)
        points = [*timeline(end.line())]
    if point not in points:  # Its place contradicts its ids.
        points.append(point)
    stop = len(points) - (len(points) - 1 - points.index(point)) // size * size
    start = max(stop - size, 0)
    branches = {
        each: Branch(n, each.id, time_of(each.id)) for n, each in enumerate(thread.heads, 1)
    }
    on_branch = set(points)
    rows = {each: _row(thread, each, on_branch, branches) for each in points[start:stop]}
    is_present = thread.is_present(point)
    tasks = _tasks(thread, point.stack[0] if is_present else point, is_present)
    return ThreadView(
        card=thread_card(thread.tables, thread.id),
        branches=tuple(branches.values()),
        branch=branches[end],
        rows=tuple(rows.values()),
        at=rows[point],
        earlier=points[start - 1].id if start else None,
        later=points[stop].id if stop < len(points) else None,
        tasks=tuple(islice(tasks, size)),
        is_present=is_present,
        metadata=_metadata(point),
        problem=_problem(thread, point),
    )


def error_text(task: Task) -> str:
    written = task.written(ERROR)
    return to_text(shown(written))[:_ERROR_LENGTH] if written else ""


def _row(thread: Thread, point: Point, on_branch: set[Point], branches: dict[Point, Branch]) -> Row:
    tasks = thread.tasks(point)
    others = [child for child in point.children if child not in on_branch and not child.outer]
    return Row(
        id=point.id,
        step=point.step,
        label=label(thread, point),
        path=point.path,
        depth=len(point.stack) - 1,
        time=time_of(point.id),
        outcomes=tuple(
            dict.fromkeys(t.outcome for t in tasks if t.outcome not in ("done", "waiting"))
        ),
        answered=any(task.written(RESUME) for task in tasks),
        unreadable=bool(_problem(thread, point)),
        branches=tuple(branches[thread.head_of(child)].number for child in others),
    )


def _problem(thread: Thread, point: Point) -> str:
    if reason := thread.unreadable(point):
        return f"This checkpoint cannot be read: {reason}."
    return point.problem and f"This checkpoint's metadata cannot be read: {point.problem}."


def _tasks(thread: Thread, point: Point, is_present: bool) -> Iterator[TaskView]:
    """A task that only passes on what happened inside it gives way to the tasks in there."""
    tasks = thread.tasks(point)
    inside = {
        run[-1]: thread.caller(run[-1])
        for run in (point.inside(None) if is_present else ())
        if thread.is_present(run[-1])
    }
    for last in inside:
        yield from _tasks(thread, last, is_present)
    passing = {*inside.values()} | {
        task.caller for task in tasks if task.outcome in ("interrupted", "failed")
    }
    for task in sorted(tasks, key=lambda task: _URGENCY.index(task.outcome)):
        if task not in passing and (task.name != START or task.outcome == "failed"):
            name, answers = task_label(point, task), _written(task, RESUME)
            yield TaskView(
                name,
                task.outcome,
                error=error_text(task),
                questions=tuple(_question(name, asked) for asked in _written(task, INTERRUPT)),
                answers=tuple(map(to_plain, answers)),
                writes=tuple(writes_of(task)) if is_present else (),
            )


def _written(task: Task, channel: str) -> list[Any]:
    written = task.written(channel)
    found = shown(written) if written else []
    return found if isinstance(found, list) else [found]


def _question(node: str, asked: Any) -> Question:
    fields = asked if isinstance(asked, dict) and "value" in asked else {"value": asked}
    return question(str(fields.get("id", "")), node, fields["value"], fields.get("response_schema"))


def _metadata(point: Point) -> dict[str, Json]:
    """What the owner's config added. LangGraph copies keys there too."""
    own = {*own_metadata(point.metadata), "writes"}
    added = {name: value for name, value in point.metadata.items() if name not in own}
    return dict(Secrets().scrub_data(to_plain(added)))
