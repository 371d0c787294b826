"""One thread: its checkpoints as a tree of branches, with subgraphs inside their supersteps."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from langgraph.pregel import Pregel

from graphstep.compat.stock_tasks import Superstep, Task, nodes_along, split_namespace
from graphstep.compat.stock_values import Stored, UnreadableError, parse_metadata
from graphstep.errors import NotFoundError
from graphstep.features.threads.joins import Joins
from graphstep.features.threads.tables import StoredWrite, Tables
from graphstep.features.threads.topics import Topics


@dataclass(eq=False)
class Point:
    """A checkpoint's place in its thread. Its lists are in the order of time."""

    namespace: str
    id: str
    metadata: dict[str, Any]
    problem: str = ""
    """Why its metadata cannot be read."""
    parent: Point | None = None
    children: list[Point] = field(default_factory=list)
    outer: Point | None = None
    """The checkpoint of the enclosing graph, one of whose tasks ran this subgraph."""
    inner: list[Point] = field(default_factory=list)

    @property
    def step(self) -> int | None:
        step = self.metadata.get("step")
        return step if type(step) is int else None

    @property
    def source(self) -> str:
        """`input`, `loop`, `update` or `fork`."""
        return str(self.metadata.get("source", "loop"))

    @property
    def stack(self) -> list[Point]:
        """From the root graph's checkpoint to this one."""
        return [*self.outer.stack, self] if self.outer else [self]

    @property
    def path(self) -> str:
        return "/".join(nodes_along(self.namespace))

    @property
    def follows_directly(self) -> bool:
        """Whether it is what the tasks after its parent made of that, with no gap between."""
        if self.parent is None or self.source != "loop":
            return False
        return self.step is None or self.parent.step in (None, self.step - 1)

    def full_name(self, node: str) -> str:
        return f"{self.path}/{node}" if self.outer else node

    def ancestors(self) -> Iterator[Point]:
        point = self
        while point.parent:
            yield (point := point.parent)

    def last_ancestors(self, count: int) -> Iterator[Point]:
        """The nearest first. A damaged `count` may be any number."""
        return (point for _, point in zip(range(count), self.ancestors(), strict=False))

    def line(self) -> list[Point]:
        """What led here. A subgraph that remembers has its earlier calls left out."""
        remembers = self.outer is not None and not split_namespace(self.namespace)[2]
        before = [each for each in self.ancestors() if not remembers or each.outer is self.outer]
        return [*reversed(before), self]

    def led_to(self, inner: Point) -> Point | None:
        """The child that a run of a subgraph went into, if it ever ended."""
        return next((child for child in self.children if child.id > inner.id), None)

    def inside(self, following: Point | None) -> list[list[Point]]:
        """The checkpoints of each subgraph that ran on the way to a child."""
        runs = defaultdict(list)
        for inner in self.inner:
            if len(self.children) < 2 or self.led_to(inner) in (None, following):
                runs[inner.namespace].append(inner)
        return list(runs.values())


class Thread:
    """Of use only during the transaction of its tables."""

    def __init__(self, tables: Tables, thread_id: str) -> None:
        self.tables = tables
        self.id = thread_id
        self.points = _tree(tables.outline(thread_id))
        if not self.points:
            raise NotFoundError(f"This database has no thread {thread_id!r}.")
        self.heads = [p for p in self.points.values() if p.outer is None and not p.children]
        """The last checkpoint of each branch, oldest first."""
        self._newest_head: dict[Point, Point] = {}
        for head in reversed(self.heads):
            point: Point | None = head
            while point and point not in self._newest_head:
                self._newest_head[point] = head
                point = point.parent
        self._tasks: dict[Point, list[Task]] = {}
        self._callers: dict[Point, Callers] = {}
        self._joins = Joins(tables, thread_id)
        self._topics = Topics(tables, thread_id)
        self._unreadable: dict[Point, str] = {}

    def point(self, checkpoint_id: str | None, head: str | None = None) -> Point:
        """By default, the innermost at which the branch of `head`, or the newest, was left."""
        if checkpoint_id is None:
            last = self.head_of(self.points[head]) if head in self.points else self.heads[-1]
            return next(p for p in reversed([*timeline([last])]) if self.is_present(p))
        if checkpoint_id not in self.points:
            raise NotFoundError(f"Thread {self.id!r} has no checkpoint {checkpoint_id!r}.")
        return self.points[checkpoint_id]

    def head_of(self, point: Point) -> Point:
        """The end of the newest branch that it is on."""
        root, *inner = point.stack
        return self._newest_head[(root.led_to(inner[0]) if inner else None) or root]

    def stored(self, point: Point) -> Stored:
        """Raises `UnreadableError`."""
        stored = self.tables.checkpoint(self.id, point.namespace, point.id)
        self._joins.mend(point, stored)
        self._topics.mend(point, stored)
        return stored

    def writes(self, point: Point) -> list[StoredWrite]:
        return self.tables.writes_at(self.id, point.namespace, point.id)

    def tasks(self, point: Point) -> list[Task]:
        """Those that follow a checkpoint. If it is unreadable, those that wrote."""
        if point not in self._tasks:
            try:
                stored = self.stored(point)
            except UnreadableError as error:
                self._unreadable[point] = str(error)
                stored = Stored(0, point.id, "", {}, {}, {}, None)
            self._tasks[point] = tasks_after(point, stored, self.writes(point))
        return self._tasks[point]

    def unreadable(self, point: Point) -> str:
        """Why a checkpoint cannot be read, if it cannot."""
        self.tasks(point)
        return self._unreadable.get(point, "")

    def caller(self, inner: Point) -> Task | None:
        """The task that ran a checkpoint's subgraph."""
        if inner.outer is None:
            return None
        if inner.outer not in self._callers:
            self._callers[inner.outer] = Callers(self.tasks(inner.outer))
        return self._callers[inner.outer].of(inner)

    def is_present(self, point: Point) -> bool:
        """Whether a branch was left here, in the root graph or in a subgraph that is not done."""
        if point.children or point.outer is None:
            return not point.children
        caller = self.caller(point)
        is_open = bool(self.tasks(point)) and not (caller and caller.outcome in ("done", "handled"))
        return is_open and self.is_present(point.outer)


def tasks_after(
    point: Point,
    stored: Stored,
    writes: list[StoredWrite],
    graph: Pregel[Any] | None = None,
    names: Iterable[str] = (),
) -> list[Task]:
    """`names` are those that a `@task` may have."""
    callers = {name for inner in point.inner for name in nodes_along(inner.namespace)}
    superstep = Superstep(stored, point.namespace, point.step or 0, graph, {*names, *callers})
    return superstep.tasks(writes)


class Callers:
    """Finds the task that ran a subgraph. One that remembers has only its node's name to go by."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._tasks = {key: task for task in tasks for key in (task.id, task.name)}

    def of(self, inner: Point) -> Task | None:
        _, node, task_id, _ = split_namespace(inner.namespace)
        return self._tasks.get(task_id or node)


def timeline(line: list[Point]) -> Iterator[Point]:
    """The checkpoints of a line, each followed by those of its subgraphs."""
    for point, following in zip_longest(line, line[1:]):
        yield point
        for run in point.inside(following):
            yield from timeline(run)


def _tree(rows: Iterable[tuple[str, str, str | None, bytes | None]]) -> dict[str, Point]:
    points: dict[str, Point] = {}
    parents: dict[str, str | None] = {}
    for namespace, checkpoint_id, parent, metadata in sorted(rows, key=lambda row: str(row[1])):
        point = Point(str(namespace or ""), str(checkpoint_id), {})
        try:
            point.metadata = parse_metadata(metadata)
        except UnreadableError as error:
            point.problem = str(error)
        points[point.id], parents[point.id] = point, parent
    by_namespace = defaultdict(list)
    for point in points.values():
        by_namespace[point.namespace].append(point)
        point.outer = _named_outer(point, points)
    # A later parent may come from a clock that was ahead, or close a circle.
    for point in sorted(points.values(), key=lambda p: str(parents[p.id] or "") >= p.id):
        found = points.get(parents[point.id] or "")
        if found is None or found is point or found.namespace != point.namespace:
            continue
        if found.id < point.id or point not in found.ancestors():
            point.parent = found
    for point in points.values():
        if _depth(point) and point.outer is None:
            around = by_namespace.get(split_namespace(point.namespace)[0]) or by_namespace[""]
            before = bisect_left(around, point.id, key=lambda each: each.id)
            point.outer = around[max(before - 1, 0)] if around else None
        if point.parent:
            point.parent.children.append(point)
        if point.outer:
            point.outer.inner.append(point)
    return points


def _named_outer(point: Point, points: dict[str, Point]) -> Point | None:
    named = point.metadata.get("parents")
    found = [points.get(str(each)) for each in named.values()] if isinstance(named, dict) else []
    around = [each for each in found if each and _depth(each) < _depth(point)]
    return max(around, key=_depth, default=None)


def _depth(point: Point) -> int:
    return len(nodes_along(point.namespace))
