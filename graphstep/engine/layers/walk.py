"""A task's walk through an agent's layers: it is traced, may pause, and meets the user's changes.

Into pauses before each layer is given the request, when a layer tries again, before the model
or tool, and after each layer has returned. A hook that is a node has only the first of these.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextvars import Token
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.errors import GraphBubbleUp

from graphstep.common.layer_views import Moment, Point
from graphstep.common.phrases import short_name
from graphstep.compat.agents import Middleware, Recipe, takes_part
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.gate import Hold
from graphstep.engine.layers import changes
from graphstep.engine.layers.changes import Change
from graphstep.engine.layers.request_summary import (
    Said,
    condition_names,
    is_tool_request,
    model_name,
    said,
)
from graphstep.engine.layers.trace import Ending, News, Trace, Visit, deeds, harmlessly, hook_of
from graphstep.engine.notes import current_task
from graphstep.engine.stack import FrameScope
from graphstep.engine.stops import Stop, enclosing_stop
from graphstep.engine.task import Task
from graphstep.engine.values.message_cache import MessageCache
from graphstep.errors import InputError
from graphstep.models.offline.faults import Tally, tally
from graphstep.views import Way, Where

_UNRECOGNISED = (
    "An agent of this graph is built in a way that graphstep does not recognise, so its layers"
    " are not traced. It runs as it always does."
)
_WAYS: dict[str, Way] = {"before": "in", "after": "out", "centre": ""}
_WAYS |= {"in": "in", "pass": "in", "retry": "again", "out": "out"}
"""By the kind of a hook that is a node, or else by the moment."""
_tallies: WeakKeyDictionary[Task, Tally] = WeakKeyDictionary()
_conversations: WeakKeyDictionary[FrameScope, MessageCache[Said]] = WeakKeyDictionary()


@dataclass(eq=False, kw_only=True)
class LayerStop(Stop):
    point: Point
    layers: tuple[Middleware, ...]
    """All those of its agent."""
    request: Any
    """For a hook that is a node, this is the state."""
    result: Any = None
    error: BaseException | None = None
    is_left_out: bool = False
    """The user has skipped what comes here, or said what it gives."""

    @property
    def is_alone(self) -> bool:
        return True

    @property
    def is_in_node_hook(self) -> bool:
        return not self.where.hook.startswith("wrap")

    def names(self) -> dict[str, Any]:
        """What a breakpoint's condition may read here, besides the state."""
        request = None if self.is_in_node_hook else self.request
        return harmlessly(partial(condition_names, request, self.result, self.error), {})


class LayerTracing:
    """Traces every agent that is watched, and lets its run pause among the layers."""

    def running(self) -> tuple[AnyGraph, str] | None:
        task = current_task()
        return (task.frame.loop.graph, task.pregel.name) if task else None

    def tracer(self, recipe: Recipe, node: str) -> _Walk:
        task = current_task()
        assert task is not None
        return _Walk(task, recipe, node)

    def unrecognised(self) -> None:
        if task := current_task():
            _give_notice(task, _UNRECOGNISED)


class _Walk:
    """One run of one of an agent's nodes."""

    def __init__(self, task: Task, recipe: Recipe, node: str) -> None:
        self.task = task
        self.layers = recipe.layers
        self.hook_name = hook_of(node)
        cache = _conversations.setdefault(task.frame, MessageCache(said))
        self.trace = Trace(recipe, node, task.execution.settings.scrub, cache)
        self.row = [n for n, layer in enumerate(self.layers) if takes_part(layer, self.hook_name)]
        """The layers that take part in this hook."""
        self._forks = task.execution.history.forks_inside.get(task.key, ())

    def begin(self) -> None:
        self.trace.begin()

    def hook(self, layer: int, state: Any) -> _NodeHook:
        return _NodeHook(self, layer, state, self.next_point(layer, "in"), 0)

    def visit(self, layer: int, request: Any) -> _Visit:
        return _Visit(self, layer, request, self.next_point(layer, "in"), self.row.index(layer))

    def centre(self, request: Any) -> _Centre:
        return _Centre(self, None, request, self.next_point(None, "centre"), len(self.row))

    def next_point(self, layer: int | None, moment: Moment) -> Point:
        name, met = "" if layer is None else self.layers[layer].name, self.task.points_met
        met[name, moment] += 1
        return Point(name, moment, met[name, moment] - 1)

    def changes_at(self, point: Point) -> list[Change]:
        found = (e for e in self._forks if "action" in e.data and tuple(e["point"]) == point)
        value_of = self.task.execution.resources.value
        return [Change(event["action"], value_of(event)["value"]) for event in found]

    def earlier_failure(self, nth: int) -> Exception | None:
        """How that model call had failed in the run that this was forked from inside the task."""
        failures = dict(self._forks[-1]["failures"]) if self._forks else {}
        return changes.error_from(failures[nth]) if nth in failures else None


class _Span(ABC):
    """The stretch of a call from a stop to its return. It is what `compat.layers` runs through."""

    def __init__(
        self, walk: _Walk, layer: int | None, request: Any, point: Point, depth: int
    ) -> None:
        self.request = request
        self.instead: Callable[[], Any] | None = None
        self.overruled: Callable[[], Any] | None = None
        self.is_skipped = False
        self._walk, self._layer, self._point, self._depth = walk, layer, point, depth
        self._ended: Ending | None = None
        self._tokens: list[Token[Any]] = []

    @abstractmethod
    def enter(self) -> Hold | None: ...

    def leave(self, result: Any, error: BaseException | None) -> Hold | None:
        self._end(result, error)
        return None

    def _end(self, result: Any, error: BaseException | None) -> News:
        for token in self._tokens:
            token.var.reset(token)
        return harmlessly(partial(self._ended, result, error), {}) if self._ended else {}

    def _stop(self, point: Point, **more: Any) -> LayerStop:
        walk, task = self._walk, self._walk.task
        way = _WAYS.get(walk.hook_name.partition("_")[0], _WAYS[point.moment])
        if self._layer is not None:
            tool = f"{self.request.tool_call['name']} " if is_tool_request(self.request) else ""
            detail = f"{tool}at {short_name(point.layer)}"
            where = Where("layer", point.layer, task.name, detail, way, walk.hook_name)
        elif is_tool_request(self.request):
            where = Where("tool", self.request.tool_call["name"], task.name, hook=walk.hook_name)
        else:
            where = Where("model", model_name(self.request.model), task.name, hook=walk.hook_name)
        return LayerStop(
            task=task,
            where=where,
            depth=self._depth,
            point=point,
            layers=walk.layers,
            request=self.request,
            **more,
        )

    def _first_stop(self) -> LayerStop:
        is_changed = bool(self._walk.changes_at(self._point))
        stop = self._stop(
            self._point, is_left_out=is_changed and bool(self.is_skipped or self.instead)
        )
        self._tokens.append(enclosing_stop.set(stop))
        return stop

    def _offer(self, stop: LayerStop, did: set[str]) -> Hold | None:
        task = self._walk.task
        with task.gate.monitor:
            goal = task.gate.goal
            reason = goal.conditions.breakpoints.at_layer(task.frame, stop, did) if goal else None
            return task.hold(stop, reason)

    def _take_changes(self) -> None:
        """Make the user's changes at its start."""
        trace = self._walk.trace
        for change in self._walk.changes_at(self._point):
            self.is_skipped, self.instead = change.action == "skip", None
            if change.action == "request":
                before = self.request
                if made := self._made(partial(changes.changed_request, before, change.value)):
                    self.request = made[0]
                    trace.request_edited(self._layer, self._point.moment, before, self.request)
            elif self.is_skipped:
                trace.add("edit", self._layer, action="skip", at="in")
            elif outcome := self._outcome(change, self._point, None):
                self.instead = partial(_deliver, *outcome)

    def _last_stop(
        self, result: Any, error: BaseException | None, *, is_routine: bool
    ) -> Hold | None:
        """End it, and make the user's changes to what it returns."""
        did = deeds(self._end(result, error)) | {"return"}
        if self.is_skipped or isinstance(error, GraphBubbleUp):
            return None
        if not isinstance(error, Exception | None):  # It was stopped or cancelled.
            return None
        point = self._point._replace(moment="out")
        for change in self._walk.changes_at(point):
            if outcome := self._outcome(change, point, result):
                (result, error), self.overruled = outcome, partial(_deliver, *outcome)
        stop = self._stop(point, result=result, error=error, is_routine=is_routine)
        return self._offer(stop, did)

    def _outcome(
        self, change: Change, point: Point, result: Any
    ) -> tuple[Any, Exception | None] | None:
        def outcome() -> tuple[Any, Exception | None]:
            if change.action == "raise":
                return None, changes.error_from(change.value)
            if isinstance(self, _NodeHook):
                return changes.hook_update(change.value), None
            return changes.changed_result(self.request, result, change.value), None

        if made := self._made(outcome):
            self._walk.trace.outcome_edited(self._layer, point.moment, result, *made[0])
        return made[0] if made else None

    def _made(self, make: Callable[[], Any]) -> tuple[Any] | None:
        """The code may have changed since the user typed this, or it may come from a file."""
        try:
            return (make(),)
        except (InputError, LookupError, TypeError, AttributeError) as error:
            task = self._walk.task
            _give_notice(task, f"Your change inside `{task.name}` could not be made. {error}")
            return None


class _NodeHook(_Span):
    def enter(self) -> Hold | None:
        assert self._layer is not None
        ended = self._walk.trace.hook(self._layer, self.request)
        self._take_changes()
        if self.is_skipped:
            self.instead = lambda: None
        else:
            self._ended = ended
        return self._offer(self._first_stop(), {"enter"})

    def leave(self, result: Any, error: BaseException | None) -> Hold | None:
        return self._last_stop(result, error, is_routine=False)


class _Visit(_Span):
    """One layer's part in a model or tool call."""

    _traced: Visit

    def enter(self) -> Hold | None:
        assert self._layer is not None
        self._take_changes()
        self._traced = self._walk.trace.visit(self._layer, self.request)
        self._ended = None if self.is_skipped else self._traced.returned
        return self._offer(self._first_stop(), {"enter"})

    def onward(self, request: Any) -> _Onward:
        walk, traced = self._walk, self._traced
        if traced.tries:
            point = walk.next_point(self._layer, "retry")
        else:
            point = self._point._replace(moment="pass")
        return _Onward(walk, self._layer, request, point, self._depth + 1, traced)

    def leave(self, result: Any, error: BaseException | None) -> Hold | None:
        return self._last_stop(result, error, is_routine=True)


class _Onward(_Span):
    """A layer's call of its handler."""

    def __init__(
        self, walk: _Walk, layer: int | None, request: Any, point: Point, depth: int, visit: Visit
    ) -> None:
        super().__init__(walk, layer, request, point, depth)
        self._visit = visit

    def enter(self) -> Hold | None:
        did = deeds(self._visit.passed(self.request))
        self._ended = self._visit.came_back
        self._take_changes()
        is_retry = self._point.moment == "retry"
        return self._offer(self._stop(self._point, is_routine=is_retry), did)


class _Centre(_Span):
    def enter(self) -> Hold | None:
        own = _tallies.setdefault(self._walk.task, Tally())
        self._tokens.append(tally.set(own))
        if failure := self._walk.earlier_failure(self._point.nth):
            own.count_replayed(failure)
            self.instead = partial(_deliver, None, failure)
        self._take_changes()
        self._ended = self._walk.trace.centre(self.request)
        stop = self._first_stop()
        # The call itself offers this stop, so that the user can reply in the model's place.
        is_called = not self.instead and getattr(self.request, "tool", True) is not None
        return None if is_called else self._offer(stop, set())


def _deliver(result: Any, error: Exception | None) -> Any:
    if error is not None:
        raise error
    return result


def _give_notice(task: Task, text: str) -> None:
    with task.execution.monitor:
        task.execution.recorder.notice(text)
