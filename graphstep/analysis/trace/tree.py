"""Building a run's trace from its journal, an event at a time."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from graphstep.analysis.costs import Price, cost_of, stored_prices
from graphstep.analysis.trace.spans import Span, line_of
from graphstep.analysis.trace.views import Instance, Place
from graphstep.engine.history import COMPLETED
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.lineage import lineage

LOOP = 3
"""From so many equal tool calls on, an agent is taken to go round in circles."""

_MARKS = {"answer": "answered", "retry": "retried", "fork": "forked"}


def read_trace(database: Database, run_id: str, at: int | None = None) -> Trace:
    """The trace of a stored run, with the past that a fork shares; or up to a snapshot."""
    trace, journal = Trace(stored_prices(database)), Journal(database)
    for member, upto in lineage(database, run_id):
        for event in journal.events(member, upto):
            if at is not None and len(trace.snapshots) > at:
                return trace
            trace.add(event)
    return trace


@dataclass(eq=False)
class _Frame:
    """A graph's invocation, and the clock of its supersteps.

    Each superstep is laid out as a plain run has it: its tasks begin together, once the one
    before has ended. So a run that was stepped reads as one that was not.
    """

    span: Span
    path: str = ""
    checkpoint: str = ""
    seq: int = 0
    """When its superstep began, or was taken up again."""
    start: float = 0.0
    places: int | None = None
    ends: list[float] = field(default_factory=list)
    """When each place is free again, if there are more tasks than places."""

    def begin_superstep(self, seq: int) -> None:
        self.seq, self.start, self.ends = seq, self.span.seconds, []

    def fit(self, seconds: float) -> float:
        """The start of a task of that length."""
        start = self.start
        if self.places:
            if len(self.ends) >= self.places:
                start = heapq.heappop(self.ends)
            heapq.heappush(self.ends, start + seconds)
        return start


class Trace:
    """`root.children` are the run's turns."""

    def __init__(self, prices: Mapping[str, Price] | None = None) -> None:
        self.prices = prices or {}
        self.root = Span("run", "run", "")
        self.spans: dict[str, Span] = {}
        self.by_event: dict[int, Span] = {}
        """The span of each step, model call and tool call, by its journal position."""
        self.snapshots: list[int] = []
        self.tools: Counter[str] = Counter()
        self.equal_calls: Counter[tuple[Span, str]] = Counter()
        """How often each sub-agent or turn has made each tool call."""
        self.seq = 0
        """The journal position of the last event that it was given."""
        self.version = 0
        self._frames: dict[str, _Frame] = {}
        self._open_tasks: dict[str, Span] = {}
        self._root_frame: str | None = None
        self._moments: dict[Span, list[int]] = {}
        self._moved: set[Span] = set()
        """The sub-agents that have begun or taken a step since the last snapshot."""
        self._tries: Counter[str] = Counter()
        self._steps = self._model_calls = self._acted = 0

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        self.seq = event.seq
        self.version += 1
        match event.kind:
            case "snapshot":
                self._snapshot(event)
            case "boundary" if not event.get("origin"):  # Else it is a fork's copy.
                self._boundary(event)
            case "step":
                self._step(event)
            case "model":
                self._model_call(event)
            case "tool":
                self._tool_call(event)
            case "enter":
                self._task(event.data)
            case "input":
                self._begin_turn()
            case "answer" | "retry" | "fork":
                self._mark(event)
            case "end":
                self._turn().outcome = "done" if event["status"] == "finished" else event["status"]

    def running(self, begun: Iterable[Mapping[str, Any]]) -> list[Span]:
        """The spans of tasks that have begun in a live run, of which no event may tell yet."""
        known = [(self._task(told), told) for told in begun if told["frame"] in self._frames]
        for span, told in known:
            if not _begun_by(span):
                span.seconds = max(span.seconds, told["seconds"])
                _stretch(span)
        return [span for span, _ in known]

    def _task(self, told: Mapping[str, Any]) -> Span:
        """The span of a task that has begun, from what an event or the live run tells of it."""
        key = told["key"]
        if (span := self._open_tasks.get(key)) is None:
            self._tries[key] += 1
            span = self._open_tasks[key] = Span(f"{key}-{self._tries[key]}", "task", told["name"])
            self.spans[span.id] = span
        span.detail = told.get("detail") or span.detail
        if told.get("frame") or not span.parent:
            self._settle(span, told)
        return span

    def place(self, span: Span) -> Place:
        """Where the other tabs find what a span tells of."""
        task = next((each for each in span.chain() if each.kind == "task"), None)
        step = task.seq if task and task.outcome and span.kind != "mark" else None
        seq = span.seq if span.kind in ("agent", "turn") else step or span.seq
        at = bisect_right(self.snapshots, seq)
        owner = span.owner
        return Place(
            at if seq and at < len(self.snapshots) else None,
            step if step and bisect_right(self.snapshots, step) == at else None,
            span.number if span.kind == "model" else None,
            span.call_id,
            owner.id if owner.kind == "agent" else self._root_frame,
            line_of(span).id,
        )

    def instance(self, agent: Span) -> Instance:
        moments = tuple(self._moments.get(agent, ()))
        return Instance(agent.id, agent.name, agent.detail, moments, bool(agent.outcome))

    def _snapshot(self, event: Event) -> None:
        for agent in {each for span in self._moved for each in span.chain()}:
            if agent.kind == "agent":
                self._moments.setdefault(agent, []).append(len(self.snapshots))
        self._moved.clear()
        self.snapshots.append(event.seq)

    def _settle(self, span: Span, told: Mapping[str, Any]) -> None:
        """Put a task where it belongs. Until an event names its graph, that is a guess."""
        frame = self._frames.get(told.get("frame", "")) or self._frame_named(span.name)
        path = span.name.rpartition("/")[0]
        caller = self._open_tasks.get(told.get("caller", ""))
        if caller is None and path != frame.path:
            callers = (each for each in reversed(self._open_tasks.values()) if each.name == path)
            caller = next(callers, None)
        if caller and caller is not span:
            parent, order = caller, (span.order[0] if span.parent else self.seq, 0, "")
            span.at = told.get("called_at", span.at)
        else:
            if frame.seq < self._acted:
                frame.begin_superstep(self._acted)
            parent = frame.span
            order = (span.order[0] if span.parent is parent else frame.seq, *_rank(told))
            span.at = span.at if span.parent is parent else frame.start
        # A call's event does not say which `Send` its task is.
        if span.parent is not parent or (order > span.order):
            span.order = order
            span.put_in(parent)
            self.version += 1

    def _frame_named(self, task: str) -> _Frame:
        self._turn()
        frames = reversed(self._frames.values())
        around = (each for each in frames if each.path == task.rpartition("/")[0])
        return next(around, self._frames[""])

    def _turn(self) -> Span:
        return self.root.children[-1] if self.root.children else self._begin_turn()

    def _begin_turn(self) -> Span:
        number = len(self.root.children) + 1
        turn = Span(f"turn-{number}", "turn", f"Turn {number}", (number, 0, ""), seq=self.seq)
        turn.put_in(self.root)
        self.spans[turn.id] = turn
        self._frames, self._open_tasks = {"": _Frame(turn)}, {}
        return turn

    def _mark(self, event: Event) -> None:
        turn = self._turn()
        turn.outcome = ""
        if event.kind != "fork":
            self._acted = event.seq + 1
        if event.kind == "answer" and not event.has_value:
            return
        mark = Span(f"mark-{event.seq}", "mark", _MARKS[event.kind], (event.seq, 0, ""))
        mark.seq, mark.outcome, mark.at = event.seq, "done", turn.seconds
        mark.detail = f"edited {', '.join(event['edits'])}" if event.get("edits") else ""
        self.spans[mark.id] = mark
        mark.put_in(turn)
        self._acted = event.seq + 1 if event.kind != "fork" or mark.detail else self._acted

    def _boundary(self, event: Event) -> None:
        frame = self._frames.get(event["frame"])
        if frame is None:
            self._turn()
            frame = self._begin_agent(event) if event.get("caller") else self._frames[""]
            self._frames[event["frame"]] = frame
            self._root_frame = self._root_frame or event["frame"]
        span = frame.span
        span.detail = span.detail or event.get("asked", "")
        if frame.checkpoint != event["checkpoint"]:
            frame.checkpoint, frame.places = event["checkpoint"], event.get("places")
            frame.begin_superstep(event.seq)
        if span.kind == "agent":
            span.outcome = "" if event["next"] else "done"
            self._moved.add(span)

    def _begin_agent(self, event: Event) -> _Frame:
        path = event["path"]
        caller = self._task({"key": event["caller"], "name": path, "frame": event["outer"]})
        name = event.get("graph") or path.rpartition("/")[2]
        span = Span(event["frame"], "agent", name, (event.seq, 0, ""), seq=event.seq)
        self.spans[span.id] = span
        self._put_inside(caller, span, event)
        return _Frame(span, path)

    def _put_inside(self, task: Span, span: Span, event: Event) -> None:
        """Put what a task began under it, or under its tool call that began it."""
        earlier = task.children[-1] if task.children else None
        span.at = event.get("at", earlier.at + earlier.seconds if earlier else 0.0)
        if number := event.get("within"):
            task = self._tool_span(task, number, span.at)
            span.at = max(span.at - task.at, 0.0)
        span.put_in(task)

    def _tool_span(self, task: Span, number: int, at: float) -> Span:
        """A call's event comes at its end, and what it began may be known before."""
        if (span := self.spans.get(f"{task.id}-{number}")) is None:
            span = Span(f"{task.id}-{number}", "tool", "a tool", (self.seq, 0, ""), at=at)
            self.spans[span.id] = span
            span.tool_calls = 1
            span.put_in(task)
        return span

    def _model_call(self, event: Event) -> None:
        self._model_calls += 1
        data, cost = event.data, cost_of(event, self.prices)
        span = Span(
            f"call-{self._model_calls}",
            "model",
            data["model"],
            (event.seq, 0, ""),
            number=self._model_calls,
            model_calls=1,
            input_tokens=data["tokens"]["input_tokens"],
            output_tokens=data["tokens"]["output_tokens"],
            cost=cost or 0.0,
            unpriced=cost is None,
            tags=("cut off",) if data.get("cut") else (),
        )
        self.spans[span.id] = span
        self._put_inside(self._task(data), span, event)
        self._call_ended(span, event)

    def _tool_call(self, event: Event) -> None:
        data = event.data
        task = self._task(data)
        span = self._tool_span(task, data["number"], data["at"])
        if span.outcome in ("done", "failed") and not span.children:  # Its task has begun again.
            span = self._tool_span(task, -event.seq, data["at"])
        if span.parent is task and (number := data.get("within")):
            outer = self._tool_span(task, number, data["at"])
            span.put_in(outer)
        outer_at = span.parent.at if span.parent and span.parent is not task else 0.0
        for inner in span.children if not span.outcome else ():
            inner.at += span.at - data["at"]
        span.name, span.detail, span.at = data["tool"], data["arguments"], data["at"] - outer_at
        span.call_id, span.request = data["call"], data["request"]
        if span.outcome in ("", "interrupted") and not data.get("asks"):
            self._count_tool(span)
        self._call_ended(span, event)

    def _count_tool(self, span: Span) -> None:
        self.tools[span.name] += 1
        # A retry inside one task is no choice of the model's.
        siblings = span.parent.children if span.parent else []
        is_retry = any(each.error and each.request == span.request for each in siblings[-2:-1])
        if span.request and not is_retry:
            self.equal_calls[span.owner, span.request] += 1
            if (times := self.equal_calls[span.owner, span.request]) >= LOOP:
                for around in span.owner.chain():
                    around.loop = max(around.loop, (times, span.name))

    def _call_ended(self, span: Span, event: Event) -> None:
        data = event.data
        span.seq, span.seconds = event.seq, max(span.seconds, data["seconds"])
        span.said = data.get("said", "")
        span.outcome = "failed" if data.get("error") else "done"
        span.outcome = "interrupted" if data.get("asks") else span.outcome
        span.tags += (data["origin"],) if data["origin"] in ("replayed", "typed") else ()
        span.fail(data.get("error", ""))
        self.by_event[event.seq] = span
        _stretch(span)

    def _step(self, event: Event) -> None:
        data = event.data
        span = self._task(data)
        if not span.tool_calls:  # Format 1 has only the names of the tools.
            for number, name in enumerate(data.get("tools", ()), 1):
                call = self._tool_span(span, number, 0.0)
                call.name, call.outcome, call.seq = name, data["outcome"], event.seq
                self._count_tool(call)
        frame = self._frames.get(data["frame"])
        if frame and span.parent is frame.span and not span.outcome:
            span.at = max(span.at, frame.fit(data["seconds"])) if frame.places else span.at
        # Inner tasks that were stepped one by one took longer together than a plain run would.
        if not any(child.kind != "model" and child.children for child in span.children):
            span.seconds = max(span.seconds, data["seconds"])
        span.outcome, span.seq, span.number = data["outcome"], event.seq, self._steps + 1
        span.retries = tuple(data.get("retries", ()))
        span.tags = ("written by hand",) if data.get("by_hand") else ()
        wrote = ", ".join(key for key in data["wrote"] if not key.startswith("__"))
        span.said = wrote and f"wrote {wrote}"
        span.fail(data.get("error", ""))
        self._steps += span.outcome in COMPLETED
        self.by_event[event.seq] = span
        (owner := span.owner).seq = event.seq
        if owner.kind == "agent":
            self._moved.add(owner)
        # A sub-agent that has asked, or failed, is taken up where it was.
        waiting = [each for each in _begun_by(span) if not each.outcome]
        if span.outcome in (*COMPLETED, "handled") or not waiting:
            del self._open_tasks[data["key"]]
            for each in waiting:
                each.outcome = "failed" if each.errors else "done"
        _stretch(span)


def _rank(told: Mapping[str, Any]) -> tuple[int, str]:
    """Parallel tasks are listed alike in every run, whichever ends first."""
    return told.get("send", -1), told["name"]


def _begun_by(task: Span) -> list[Span]:
    """The sub-agents and the tasks that a task has begun, itself or by its tools."""
    inner = [each for tool in task.children if tool.kind == "tool" for each in tool.children]
    return [each for each in (*task.children, *inner) if each.kind in ("agent", "task")]


def _stretch(span: Span) -> None:
    """Have each span around this one last until it has ended."""
    while (outer := span.parent) and outer.kind != "run" and span.at + span.seconds > outer.seconds:
        outer.seconds, span = span.at + span.seconds, outer
