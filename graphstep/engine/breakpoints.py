"""When a moving run should pause: its breakpoints, and the budget of one command."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from graphstep.common.line_views import line_place
from graphstep.common.phrases import counted, listed, short_name
from graphstep.compat.tasks import PregelTask
from graphstep.engine.conditions import Condition
from graphstep.engine.lines.files import means
from graphstep.engine.lines.statements import followed, statement_at
from graphstep.engine.resources import digest
from graphstep.engine.states import shown_name
from graphstep.engine.values.plain import to_json
from graphstep.errors import InputError
from graphstep.views import LAYER_DEEDS, Breakpoint, Budget


class OpenGraph(Protocol):
    """What a breakpoint reads of a frame."""

    @property
    def outer(self) -> OpenGraph | None: ...

    def values(self) -> dict[str, Any]: ...


class DueTask(Protocol):
    """What a breakpoint reads of a task that is about to run."""

    name: str
    pregel: PregelTask


class AtLayer(Protocol):
    """What a breakpoint reads of a stop among an agent's layers."""

    @property
    def point(self) -> Any: ...

    def names(self) -> dict[str, Any]: ...


def check_breakpoint(point: Breakpoint) -> Condition | None:
    """Refuse a breakpoint that makes no sense; return its condition, if it has one."""
    at_layer = point.layer or point.on
    at_node = point.node or (point.when and not (at_layer or point.line))
    if sum(map(bool, [at_node, point.change, point.tool, at_layer, point.line])) != 1:
        raise InputError(
            "A breakpoint needs exactly one of: a node or a condition (or both), a key to"
            " watch for a change, a tool, a layer or what a layer does (or both), a line."
        )
    if point.line and not all(line_place(point.line)):
        raise InputError(f"Write a line as `path/agent.py:42`, and not as `{point.line}`.")
    if point.on and point.on not in LAYER_DEEDS:
        raise InputError(f"`on` may be {listed(list(LAYER_DEEDS))}, but not `{point.on}`.")
    return Condition(point.when) if point.when else None


def _state(frame: OpenGraph) -> dict[str, Any]:
    """A graph's live state, by the names that the screens give its keys."""
    return {shown_name(key): value for key, value in frame.values().items()}


class Breakpoints:
    """A run's breakpoints, with what each last saw in each open graph."""

    def __init__(self, points: Sequence[Breakpoint]) -> None:
        self._conditions: dict[Breakpoint, Condition | None] = {}
        self._seen: WeakKeyDictionary[OpenGraph, dict[Breakpoint, object]] = WeakKeyDictionary()
        self.replace(points)

    @property
    def points(self) -> tuple[Breakpoint, ...]:
        return tuple(self._conditions)

    def replace(self, points: Sequence[Breakpoint]) -> None:
        self._conditions = {point: check_breakpoint(point) for point in map(followed, points)}
        self._at_lines = [
            (*line_place(point.line), condition)
            for point, condition in self._conditions.items()
            if point.line
        ]
        self.lines = frozenset((path, line) for path, line, _ in self._at_lines)
        """The place of each line breakpoint, as a path and a number."""
        for seen in self._seen.values():
            for gone in seen.keys() - self._conditions.keys():
                del seen[gone]

    def prime(self, frames: Iterable[OpenGraph]) -> None:
        """Note the present value of each watched key, to tell a change from."""
        for frame in frames:
            for point in self._conditions:
                if point.change and point not in self._seen.get(frame, {}):
                    self._changed(point, point.change, frame)

    def hit(self, frame: OpenGraph, tasks: Sequence[DueTask], *, at_boundary: bool) -> str | None:
        """Why to pause before these tasks, if at all."""
        reasons = []
        for point, condition in self._conditions.items():
            try:
                if point.node:
                    reasons.append(self._at_node(point.node, condition, frame, tasks))
                elif at_boundary and condition and not point.is_inside_a_task:
                    reasons.append(self._became_true(point, condition, frame))
                elif at_boundary and point.change:
                    reasons.append(self._changed(point, point.change, frame))
            except InputError as error:
                reasons.append(str(error))
        return next(filter(None, reasons), None)

    def at_layer(self, frame: OpenGraph, stop: AtLayer, did: Collection[str]) -> str | None:
        """Why to pause at a stop among layers, if at all. `did` is what the layer has just done."""
        name = stop.point.layer
        for point, condition in self._conditions.items():
            if not (point.layer or point.on) or point.layer not in (None, name):
                continue
            if (point.on or "enter") not in did:
                continue
            short = short_name(name)
            reason = f"{short} {LAYER_DEEDS[point.on][1]}" if point.on else f"breakpoint on {short}"
            if condition is None:
                return reason
            state = _state(frame)
            try:
                if condition.holds({**state, "state": state, **stop.names()}):
                    return f"{reason}, as {condition.text}"
            except InputError as error:
                return str(error)
        return None

    def at_line(self, frame: FrameType, statement: int) -> str | None:
        """Why to pause before the statement that begins at this line, if at all."""
        file = frame.f_code.co_filename
        for path, line, condition in self._at_lines:
            if not means(path, file) or statement_at(file, line) != statement:
                continue
            reason = f"breakpoint at {Path(path).name}:{line}"
            try:
                if condition is None:
                    return reason
                if condition.holds({**frame.f_globals, **frame.f_locals}):
                    return f"{reason}, as {condition.text}"
            except InputError as error:
                return str(error)
        return None

    def _at_node(
        self, node: str, condition: Condition | None, frame: OpenGraph, tasks: Sequence[DueTask]
    ) -> str | None:
        for task in tasks:
            if task.name != node:
                continue
            if condition is None:
                return f"breakpoint on {node}"
            sent = task.pregel.input if task.pregel.is_send else None
            if condition.holds({**_state(frame), **(sent if isinstance(sent, Mapping) else {})}):
                return f"breakpoint on {node}, as {condition.text}"
        return None

    def _became_true(self, point: Breakpoint, condition: Condition, frame: OpenGraph) -> str | None:
        seen = self._seen.setdefault(frame, {})
        # A subgraph that is handed a state where it already held has not made it true.
        outer = self._seen.get(frame.outer, {}) if frame.outer else {}
        before = seen.get(point, outer.get(point))
        seen[point] = condition.holds(_state(frame))
        return f"{condition.text} became true" if seen[point] and not before else None

    def _changed(self, point: Breakpoint, key: str, frame: OpenGraph) -> str | None:
        seen = self._seen.setdefault(frame, {})
        values = _state(frame)
        # A digest, not the value: a node may change that in place.
        now = digest(to_json(values[key])) if key in values else ""
        before, seen[point] = seen.get(point, now), now
        return f"{key} changed" if now != before else None


class StopConditions:
    """What one command looks out for while the run moves."""

    def __init__(
        self,
        breakpoints: Breakpoints,
        budget: Budget | None = None,
        *,
        node: str | None = None,
        model_call: Callable[[Any], bool] | None = None,
    ) -> None:
        self.breakpoints = breakpoints
        self._budget = budget or Budget()
        self._node = node
        self._model_call = model_call
        self._nodes = 0
        self._model_calls = 0
        for limit in (self._budget.nodes, self._budget.model_calls):
            if limit is not None and limit < 1:
                raise InputError(f"A budget must be at least 1, not {limit}.")

    def before_tasks(
        self, frame: OpenGraph, tasks: Sequence[DueTask], *, at_boundary: bool
    ) -> str | None:
        hit = self.breakpoints.hit(frame, tasks, at_boundary=at_boundary)
        arrived = any(task.name == self._node for task in tasks)
        return hit or (f"reached {self._node}" if arrived else None)

    def before_tool(self, name: str) -> str | None:
        wanted = any(point.tool == name for point in self.breakpoints.points)
        return f"about to call the tool {name}" if wanted else None

    def before_model(self, call: object) -> str | None:
        """Count a model call, or say why it must wait: one node may call it in a loop."""
        wanted = self._model_call is not None and self._model_call(call)
        reason = "about to call the model" if wanted else self._calls_spent()
        self._model_calls += 1
        return reason

    def count(self, *, nodes: int, model_calls: int) -> None:
        self._nodes += nodes
        self._model_calls += model_calls

    def spent(self) -> str | None:
        if self._budget.nodes is not None and self._nodes >= self._budget.nodes:
            return f"it has run {counted(self._budget.nodes, 'node')} without a stop"
        return self._calls_spent()

    def _calls_spent(self) -> str | None:
        limit = self._budget.model_calls
        if limit is not None and self._model_calls >= limit:
            return f"it has made {counted(limit, 'model call')} without a stop"
        return None
