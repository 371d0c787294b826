"""A thread retold as the journal that the engine would have written, had it been the one to run.

Checkpoints keep their ids, so that task ids, namespaces and interrupt ids still hold. Tasks
that ran side by side are told one after another, which is one of their legal orders.
"""

from __future__ import annotations

from collections import Counter
from itertools import zip_longest
from typing import Any

from langgraph.types import Interrupt

from graphstep.compat.optional import answer_schema
from graphstep.compat.stock_tasks import (
    Task,
    is_outside_write,
    split_namespace,
)
from graphstep.compat.stock_values import INTERRUPT, RESUME, Stored, UnreadableError
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.recorder import Recorder
from graphstep.engine.resources import Resources
from graphstep.errors import InputError
from graphstep.features.threads.match_graph import Subgraphs, misfit
from graphstep.features.threads.overview import error_text
from graphstep.features.threads.supersteps import Frame, Superstep
from graphstep.features.threads.thread import Point, Thread, tasks_after
from graphstep.features.threads.vet_checkpoints import Cargo
from graphstep.storage.events import Asked, Boundary, Nesting, Snapshot, Step, include
from graphstep.storage.store_log import store_version
from graphstep.views import START


class Retelling:
    """Tells a thread up to `target`. Where the thread was left, that includes all still open."""

    def __init__(
        self, thread: Thread, target: Point, resources: Resources, recorder: Recorder, limit: int
    ) -> None:
        self.cargo = Cargo(thread)
        self.left_out = 0
        self.failures: list[tuple[str, str]] = []
        self.unsaved: list[str] = []
        """Tasks that ran, of whose writes no checkpoint was made. They are to run again."""
        self._thread, self._resources, self._recorder = thread, resources, recorder
        self._limit = limit
        self._root = target.stack[0]
        self._cut = None if thread.is_present(target) else target.stack
        inputs = [point for point in self._root.line() if point.source == "input"]
        self._last_input = inputs[-1].id if inputs else ""
        self._call_names = {node.label for node in resources.topology.nodes if node.kind == "task"}
        self._store = store_version(resources.database)
        self._subgraphs = Subgraphs(thread, resources)
        self._shapes: set[str] = set()
        self._waiting: Counter[str] = Counter()
        self._moved = True
        """Whether the last snapshot is out of date."""
        self._answers: dict[str, list[Any]] = {}
        self._asking: list[tuple[Step, list[Interrupt]]] = []
        self._asked: dict[str, tuple[Step, Interrupt]] = {}

    def tell(self) -> None:
        self._line(Frame(ROOT_FRAME, self._resources.graph), self._root.line(), is_open=True)
        recorder, encode = self._recorder, self._resources.codec.encode
        if self._answers:
            recorder.add("answer", {}, encode(self._answers)[0])
        for step, asked in self._asking:
            value = encode({"interrupts": asked})[0] if step["asks"] else None
            recorder.add("step", step, value)
        askers = {step["key"]: step["name"] for step, _ in self._asked.values()}
        if not +self._waiting:
            recorder.add("end", {"status": "finished"})
        elif +self._waiting == Counter(askers.values()):
            pending = self._asked.values()
            who: list[Asked] = [
                {"id": q.id, "key": step["key"], "node": step["name"]} for step, q in pending
            ]
            value, _ = encode([(asked.value, answer_schema(asked)) for _, asked in pending])
            recorder.add("end", {"status": "interrupted", "asked": who}, value)

    # Checkpoints

    def _line(self, frame: Frame, line: list[Point], *, is_open: bool) -> None:
        """One invocation of a subgraph, or all of the root graph."""
        for point, following in zip_longest(line, line[1:]):
            is_last = is_open and following is None
            if (loaded := self._load(frame, point, needed=is_last)) is None:
                continue
            stored, writes = loaded
            tasks = tasks_after(point, stored, writes, frame.graph, self._call_names)
            superstep = Superstep(frame, point, following, tasks)
            due = self._boundary(superstep, stored)
            if is_last:
                if self._cut is None:
                    outside = [w for w in writes if is_outside_write(w.task, point.id)]
                    self.cargo.take_writes(point, outside)
                self._leave_open(superstep)
                continue
            self.cargo.take_writes(point, writes)
            if following is None or following.follows_directly:
                # An error is stored as text, so no snapshot may come between it and its handler.
                for task in sorted(superstep.called_by(None), key=_is_handling):
                    self._complete(superstep, task)
            else:
                self._waiting -= due

    def _load(self, frame: Frame, point: Point, *, needed: bool) -> tuple[Stored, Any] | None:
        """None leaves a gap in the past. A misfit before the last input is an older graph's."""
        try:
            stored, writes = self.cargo.load(point)
            if lacks := frame.graph and misfit(self._thread, point, stored, frame.graph):
                if needed or point.id >= self._last_input:
                    raise InputError(
                        f"`{self._resources.name}` does not fit this thread: it has {lacks}."
                    )
                raise UnreadableError(lacks)
            self.cargo.take(point, stored)
        except UnreadableError as error:
            if needed:
                where = f" of `{point.path}`" if point.outer else ""
                raise InputError(
                    f"The checkpoint{where} cannot be copied: {error}. Try another."
                ) from None
            self.left_out += 1
            return None
        return stored, writes

    def _boundary(self, superstep: Superstep, stored: Stored) -> Counter[str]:
        frame, point, recorder = superstep.frame, superstep.point, self._recorder
        names = Counter(superstep.name(task) for task in superstep.tasks if task.is_node)
        start = frame.name_of(START)
        if point.source == "input" and not frame.path:
            recorder.add("input", {})
        number = (point.step or 0) + 1
        data: Boundary = {
            "frame": frame.key,
            "ns": point.namespace,
            "checkpoint": point.id,
            "superstep": number,
            "stop": number + self._limit + 1,
            "next": names,
        }
        include(data, frame.nesting)
        if point.source == "input" and start not in names:
            data["edges"] = [(start, name) for name in names]
        recorder.add("boundary", data)
        due = Counter({name: count for name, count in names.items() if name != start})
        self._waiting += due
        if due or not (names or frame.path):
            self._snapshot(frame)
        return due

    def _snapshot(self, frame: Frame, calls: dict[str, str] | None = None) -> None:
        data: Snapshot = {"frame": frame.key, "next": +self._waiting, "store": self._store}
        if calls:
            data["calls"] = calls
        self._recorder.add("snapshot", data)
        self._moved = False

    # Tasks that ran

    def _complete(self, superstep: Superstep, task: Task) -> None:
        frame, name = superstep.frame, superstep.name(task)
        is_sibling = self._moved and frame.graph and task.name != START and not _is_handling(task)
        if task.caller or is_sibling:
            self._before(superstep, task)
        if answers := self._decoded(task, RESUME):
            value, _ = self._resources.codec.encode({superstep.key(task): answers})
            self._recorder.add("answer", {}, value)
        if task.position and task.name != START:
            self._waiting[name] -= 1
        runs = superstep.runs(task)
        self._enter(superstep, task, runs)
        for call in superstep.called_by(task):
            self._complete(superstep, call)
        for run in runs:
            self._inside(superstep, task, run[-1].line(), is_open=False)
        step = superstep.step(task, "done")
        if task.outcome in ("handled", "failed"):
            step |= {"outcome": "handled", "error": error_text(task)}
        elif not task.caller:
            step["edges"] = superstep.edges(task)
        self._recorder.add("entry" if task.name == START else "step", step)
        self._moved = True

    def _before(self, superstep: Superstep, task: Task) -> None:
        """A snapshot in mid-superstep."""
        if task.caller is None:
            self._snapshot(superstep.frame)
            return
        name = superstep.name(task)
        self._waiting[name] += 1
        self._snapshot(superstep.frame, calls={name: superstep.name(task.caller)})

    def _enter(self, superstep: Superstep, task: Task, runs: list[list[Point]]) -> None:
        if runs or superstep.called_by(task):
            key, name = superstep.key(task), superstep.name(task)
            direct = superstep.is_subgraph(task)
            self._recorder.add("enter", {"key": key, "name": name, "direct": direct})

    def _inside(
        self, superstep: Superstep, task: Task, line: list[Point], *, is_open: bool
    ) -> None:
        outer, path, key = superstep.frame, superstep.name(task), superstep.key(task)
        graph, shape = self._subgraphs.of(line, path, direct=superstep.is_subgraph(task))
        if shape["id"] not in self._shapes:
            self._shapes.add(shape["id"])
            self._recorder.add("shape", shape)
        nesting: Nesting = {
            "path": path,
            "shape": shape["id"],
            "caller": key,
            "outer": outer.key,
            "outer_checkpoint": superstep.point.id,
        }
        ordinal = split_namespace(line[-1].namespace)[3]
        self._line(Frame(f"{key}{ordinal}", graph, path, nesting), line, is_open=is_open)

    # Tasks that are still to run

    def _leave_open(self, superstep: Superstep) -> None:
        frame, point = superstep.frame, superstep.point
        if self._cut is None or point is not self._cut[-1]:
            self._open_tasks(superstep, None)
        if any(task.name == START for task in superstep.tasks) and not frame.path:
            self._waiting[START] += 1
            self._moved = True
        if self._moved and (not frame.path or any(task.is_node for task in superstep.tasks)):
            self._snapshot(frame)

    def _open_tasks(self, superstep: Superstep, caller: Task | None) -> None:
        """Tell those that had finished, and then what the others were in the midst of."""
        tasks = [t for t in superstep.called_by(caller) if t.position and t.name != START]
        around = self._around_cut(superstep)
        if self._cut is not None and caller:
            # Calls follow one another, so those after the cut must be made again.
            tasks = tasks[: next((n + 1 for n, task in enumerate(tasks) if task in around), 0)]
        finished = [task for task in tasks if task.outcome == "done" and task not in around]
        if caller is None and tasks and finished == tasks:
            self.unsaved += [superstep.name(task) for task in tasks]
            return
        for task in finished:
            self._require_same_id(superstep, task)
            self._take_writes(superstep, task)
            self._complete(superstep, task)
        for task in tasks:
            if task in around or (self._cut is None and task.outcome != "done"):
                self._open_task(superstep, task)

    def _open_task(self, superstep: Superstep, task: Task) -> None:
        name, runs = superstep.name(task), superstep.runs(task)
        if task.caller:
            self._before(superstep, task)
        if runs or superstep.called_by(task):
            self._require_same_id(superstep, task)
        self._waiting[name] -= 1
        others = self._waiting.total()
        self._enter(superstep, task, runs)
        self._open_tasks(superstep, task)
        stop = self._next_of_cut(superstep.point)
        for run in runs:
            if stop is None or run[0].id <= stop.id:
                is_cut = stop is not None and stop in run
                last = stop if stop and is_cut else run[-1]
                self._inside(superstep, task, last.line(), is_open=stop is None or is_cut)
        is_innermost = self._waiting.total() == others
        if is_innermost:
            self._waiting[name] += 1
        if self._cut is None:
            self._note_fate(superstep, task, is_innermost=is_innermost)

    def _note_fate(self, superstep: Superstep, task: Task, *, is_innermost: bool) -> None:
        if answers := self._decoded(task, RESUME):
            self._answers[superstep.key(task)] = answers
        if task.outcome in ("failed", "handled") and is_innermost:
            self.failures.append((superstep.name(task), error_text(task)))
        asked = list(filter(_is_question, self._decoded(task, INTERRUPT)))
        if task.outcome == "interrupted" and asked:
            self.cargo.take_writes(superstep.point, task.writes)
            step = superstep.step(task, "interrupted")
            step["asks"] = is_innermost
            self._asking.append((step, asked))
            if is_innermost:
                self._asked |= {each.id: (step, each) for each in asked}

    def _next_of_cut(self, point: Point) -> Point | None:
        """The checkpoint at which the copy ends, one subgraph further in."""
        return next((each for each in self._cut or () if each.outer is point), None)

    def _around_cut(self, superstep: Superstep) -> list[Task]:
        stop = self._next_of_cut(superstep.point)
        task, around = stop and superstep.callers.of(stop), []
        while task:
            around.append(task)
            task = task.caller
        return around

    def _take_writes(self, superstep: Superstep, task: Task) -> None:
        self.cargo.take_writes(superstep.point, task.output)
        for call in superstep.called_by(task):
            self._take_writes(superstep, call)

    def _require_same_id(self, superstep: Superstep, task: Task) -> None:
        if task.rewired and superstep.frame.graph:
            raise InputError(
                f"`{self._resources.name}` does not fit this thread here: other edges lead to"
                f" `{superstep.name(task)}` than did. Copy from an earlier checkpoint."
            )

    def _decoded(self, task: Task, channel: str) -> list[Any]:
        """Its writes were vetted as they were loaded."""
        written = task.written(channel)
        found = self._resources.codec.loads_typed(written) if written else []
        return found if isinstance(found, list) else [found]


def _is_question(value: object) -> bool:
    """A damaged one is left out, so that its node asks again."""
    return isinstance(value, Interrupt) and isinstance(value.id, str)


def _is_handling(task: Task) -> bool:
    return task.outcome == "handled" or not task.position
