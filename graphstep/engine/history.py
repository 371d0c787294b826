"""A run's events, indexed for the questions that the engine and the screens ask."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from graphstep.storage.journal import Data, Event
from graphstep.views import Status

if TYPE_CHECKING:  # That module imports LangGraph, without which a run can still be read.
    from graphstep.storage.events import (
        Act,
        Boundary,
        End,
        Enter,
        Fork,
        Inside,
        Model,
        Prompt,
        Sample,
        Shape,
        Snapshot,
        Step,
        Stream,
        Tool,
    )

COMPLETED = ("done", "cached")
ACTS = ("input", "answer", "retry")
"""The kinds of event by which a user sets a run going again."""


def upto(events: Sequence[Event], seq: int) -> int:
    """How many of the events, which are in order, had happened by `seq`."""
    return bisect_right(events, seq, key=lambda event: event.seq)


def last_by(events: Sequence[Event[Data]], seq: int) -> Event[Data] | None:
    count = upto(events, seq)
    return events[count - 1] if count else None


class History:
    """Tasks and graph invocations go by a `key`, which is the same whenever they recur."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.events: list[Event] = []
        self.snapshots: list[Event[Snapshot]] = []
        self.steps: list[Event[Step]] = []
        self.model_calls: list[Event[Model]] = []
        self.tool_calls: list[Event[Tool]] = []
        self.prompts: list[Event[Prompt]] = []
        self.samples: list[Event[Sample]] = []
        self.answers: list[Event[Act]] = []
        self.completed: dict[str, Event[Step]] = {}
        self.last_step: dict[str, Event[Step]] = {}
        self.asking: dict[str, Event[Step]] = {}
        """The tasks whose own question is open, and would come out the same if asked again."""
        self.outdated: dict[str, int] = {}
        """The tasks that had asked and not gone on when their state was edited, and when."""
        self.entered: dict[str, Event[Enter]] = {}
        self.first_entered: dict[str, int] = {}
        self.unresumable: dict[str, Event[Enter]] = {}
        """The tasks whose code would go on otherwise, if it ran again to get back inside them."""
        self.streams: dict[str, list[Event[Stream]]] = {}
        """For each frame whose caller collects its stream: the opening, then the chunks."""
        self.boundaries: dict[str, list[Event[Boundary]]] = {}
        self.supersteps: dict[tuple[str, str], list[Event[Step]]] = defaultdict(list)
        """The ended tasks of each frame and checkpoint."""
        self.writers: dict[tuple[str, str], list[Event]] = defaultdict(list)
        """The tasks that wrote, for each frame and state key."""
        self.shapes: dict[str, Event[Shape]] = {}
        self.calls: dict[str, str] = {}
        """The caller of each `@task`."""
        self.edges: Counter[tuple[str, str]] = Counter()
        self.notices: dict[str, None] = {}
        self.totals: Counter[str] = Counter()
        self.seconds = 0.0
        self.forks: list[Event[Fork]] = []
        self.inside: Event[Inside] | None = None
        """The last point among a task's layers that a fork was made at."""
        self.forks_inside: dict[str, list[Event[Inside]]] = {}
        """All those points by task, with what the user changed there."""
        self.tools_to_come: dict[str, None] = {}
        """The tools that a fork's source ran after they parted, and the fork has not yet."""
        self.end: Event[End] | None = None
        self.invoked = 0
        """When a plain run would last have been invoked anew, resetting its limits."""
        self.acted = 0
        """The journal position of the last input, answer or retry."""
        for event in events:
            self.add(event)

    @property
    def last_seq(self) -> int:
        return self.events[-1].seq if self.events else 0

    @property
    def thread(self) -> str:
        """The thread id that nodes see by default. Forks and copies in a run file keep it."""
        return str(self.events[0].get("thread", self.events[0].run_id)) if self.events else ""

    @property
    def fork(self) -> Event[Fork] | None:
        """Where this run parted from its source, if it is a fork."""
        return self.forks[-1] if self.forks else None

    @property
    def status(self) -> Status:
        status: Status = self.end["status"] if self.end else "paused"
        return status

    def add(self, event: Event) -> None:
        self.events.append(event)
        for source, target in event.get("edges", ()):
            self.edges[source, target] += 1
        if event.get("lost"):
            self.totals["lost"] += 1
        match event.kind:
            case "snapshot":
                self.snapshots.append(event)
                self.calls.update(event.get("calls", {}))
            case "boundary":
                self.boundaries.setdefault(event["frame"], []).append(event)
            case "entry" | "step":
                self._add_step(event)
            case "enter":
                self.entered[event["key"]] = event
                self.first_entered.setdefault(event["key"], event.seq)
                if event.get("unresumable"):
                    self.unresumable[event["key"]] = event
            case "stream" if event.has_value:
                self.streams[event["frame"]].append(event)
            case "stream":
                self.streams[event["frame"]] = [event]
            case "model":
                self.model_calls.append(event)
                self.totals.update(event["tokens"])
            case "tool":
                self.tool_calls.append(event)
            case "prompt":
                self.prompts.append(event)
            case "sample":
                self.samples.append(event)
            case "shape":
                self.shapes[event["id"]] = event
            case "notice":
                self.notices[event["text"]] = None
            case "fork":
                self.forks.append(event)
                self.edges -= Counter((source, target) for source, target in event["dropped"])
                self.tools_to_come = dict.fromkeys(event["tools"])
                for name in event["edits"]:
                    self.writers[event["frame"], name].append(event)
                    self.asking = {}
                if event["edits"]:
                    self.outdated |= dict.fromkeys(self._answered_in(event["frame"]), event.seq)
            case "inside":
                self.inside = event
                self.forks_inside.setdefault(event["key"], []).append(event)
            case "end":
                self.end = event
            case kind if kind in ACTS:
                self.end, self.acted, self.asking = None, event.seq, {}
                self.unresumable = {}  # A plain run loses as much here.
                if event.kind != "retry":
                    self.invoked = event.seq
                if event.has_value:
                    self.answers.append(event)

    def shown_at(self, event: Event) -> int:
        """The first snapshot after the event; for one that nothing followed, the last."""
        return min(upto(self.snapshots, event.seq), len(self.snapshots) - 1)

    def has_begun(self, key: str) -> bool:
        """Whether the user has let this task go before, so that it need not wait again."""
        if key in self.entered or key in self.completed:
            return True
        return key in self.last_step and self.last_step[key].seq < self.acted

    def unfinished(self) -> list[Event[Enter]]:
        """The tasks that the run is inside of."""
        return [
            event
            for key, event in self.entered.items()
            if key not in self.last_step
            or self.last_step[key].seq < event.seq
            or self.last_step[key]["outcome"] == "interrupted"
        ]

    def unresumable_now(self) -> list[Event[Enter]]:
        """Of the tasks that the run is inside of, the marks of those that cannot be resumed."""
        keys = (event["key"] for event in self.unfinished()) if self.unresumable else ()
        return [self.unresumable[key] for key in keys if key in self.unresumable]

    def open_frames(self) -> list[Event[Boundary]]:
        """The last boundary of each graph invocation that going on from here would read."""
        frames: dict[str | None, Event[Boundary]] = {}
        for key, boundaries in self.boundaries.items():
            last = boundaries[-1]
            caller = frames.get(last.get("outer"))
            if last.get("caller") is None or (
                caller is not None
                and not self._has_completed_since(last)
                and caller["checkpoint"] == last["outer_checkpoint"]
            ):
                frames[key] = last
        return list(frames.values())

    def _has_completed_since(self, boundary: Event[Boundary]) -> bool:
        """On older LangGraph, an answer runs a subgraph's completed tasks a second time."""
        key = boundary["caller"]
        return key in self.completed and self.last_step[key].seq > boundary.seq

    def upcoming(self) -> Counter[str]:
        """The tasks that were to run next, for a run that is not live."""
        snapshot = self.snapshots[-1]
        since = self.steps[upto(self.steps, snapshot.seq) :]
        done = Counter(step["name"] for step in since if step["outcome"] in COMPLETED)
        left = Counter(snapshot["next"]) - done
        if left or not done:
            return (left - Counter(step["name"] for step in self.asking.values())) or left
        return Counter(event["name"] for event in self.unfinished()[-1:])

    def _answered_in(self, frame: str) -> list[str]:
        return [
            key
            for key, step in self.last_step.items()
            if step["frame"] == frame and key not in self.completed and key not in self.entered
        ]

    def _add_step(self, event: Event[Step]) -> None:
        self.supersteps[event["frame"], event["checkpoint"]].append(event)
        for name in event["wrote"]:
            self.writers[event["frame"], name].append(event)
        if event.kind == "entry":
            return
        key = event["key"]
        self.steps.append(event)
        for tool in event.get("tools", ()):
            self.tools_to_come.pop(tool, None)
        self.last_step[key] = event
        if event["outcome"] in COMPLETED:
            self.completed.setdefault(key, event)
        if event.get("asks"):
            self.asking[key] = event
        if key not in self.entered:
            self.seconds += event["seconds"]
