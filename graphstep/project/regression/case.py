"""A saved run, read as a test case: what it was given, what it called, and how it ended."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from langgraph.checkpoint.base import Checkpoint
from langgraph.store.base import Item

from graphstep.common.collector import collector_paused
from graphstep.compat import channels
from graphstep.compat.graphs import AnyGraph
from graphstep.engine.collected import NOT_KEPT
from graphstep.engine.debugger import Debugger
from graphstep.engine.execution import ROOT_FRAME
from graphstep.engine.history import last_by, upto
from graphstep.engine.notes import notes_of
from graphstep.engine.recorded import RecordedGraph
from graphstep.engine.run import Run
from graphstep.engine.states import States
from graphstep.errors import InputError
from graphstep.project.run_files.importing import import_run
from graphstep.storage.database import Database
from graphstep.storage.events import Boundary, End, Model, Snapshot, Step, Tool
from graphstep.storage.journal import Event
from graphstep.storage.values.losses import stand_ins

Stage = tuple[str, int]
"""A task's full name, and the superstep of its graph in which it runs."""


@dataclass
class Turn:
    """One invocation of the graph. `given` is its input, or each answered task's last answer."""

    kind: Literal["input", "answer", "go on"]
    given: Any = None
    end: Event[End] | None = None


@dataclass
class Calls:
    """Those that running the code again will make."""

    models: list[Event[Model]] = field(default_factory=list)
    tools: list[Event[Tool]] = field(default_factory=list)


@contextmanager
def open_case(content: bytes, graph: AnyGraph) -> Iterator[Case]:
    """Read a run file into memory. Nothing is stored, and none of the graph's code is run."""
    with closing(Database(":memory:")) as database:
        with collector_paused():
            card = import_run(database, "case", content, lambda _: graph)
        if card.graph.startswith("recorded:"):
            raise InputError("This file is a run of another graph: they have no node in common.")
        with Debugger(graph, database, name=card.graph, project="case") as debugger:
            yield Case(debugger, debugger.open(card.id))


def require_replayable(run: Run) -> None:
    if run.reader.history.status in ("paused", "stopped"):
        raise InputError(
            "Only a run that has finished, failed or come to a question can be a test. Continue"
            " this one, or a fork of it, and save that."
        )


class Case:
    def __init__(self, debugger: Debugger, run: Run) -> None:
        require_replayable(run)
        if isinstance(run.reader.resources.graph, RecordedGraph):
            raise InputError("This project does not have the graph of this run.")
        self.debugger, self.run = debugger, run
        self.resources, self.history = run.reader.resources, run.reader.history
        self.graph, self.settings = self.resources.graph, run.reader.settings
        self.states = States(self.resources, self.history)
        self._roots = self.history.boundaries[ROOT_FRAME]
        self.start = self._start()
        """The root graph's boundary from which on all followed from the code."""
        self.steps = [step for step in self.history.steps if step.seq > self.start.seq]

    @cached_property
    def begins_blank(self) -> bool:
        """Whether the input is all there is to begin with, and no earlier state or edit."""
        return (
            self.start is self._roots[0]
            and self.start["superstep"] <= 0
            and self._has_input(self.start)
        )

    @cached_property
    def turns(self) -> list[Turn]:
        turns = [Turn("input", self._input(self.start)) if self.begins_blank else Turn("go on")]
        for event in self.history.events[upto(self.history.events, self.start.seq) :]:
            if event.kind == "end":
                turns[-1].end = event
            elif event.kind == "input":
                turns.append(Turn("input", self._input(self._roots[upto(self._roots, event.seq)])))
            elif event.kind == "answer" and event.has_value:
                answers = self.resources.value(event)
                turns.append(Turn("answer", {key: given[-1] for key, given in answers.items()}))
            elif event.kind in ("answer", "retry") and turns[-1].end:
                turns[-1].end = None  # What the user has put right need not fail again.
                turns.append(Turn("go on"))
        return turns

    @cached_property
    def calls(self) -> Calls:
        """A tool that is replayed whole makes none of the calls that it made."""
        kept: dict[object, Event] = {}
        inside: defaultdict[tuple[str, int], list[object]] = defaultdict(list)
        for event in self.history.events[upto(self.history.events, self.start.seq) :]:
            if event.kind not in ("model", "tool"):
                continue
            # A fork repeats the calls of the task that it begins in.
            name = (event.kind, event["request"], event["occurrence"] or -event.seq)
            kept[name] = event
            inside[event["key"], event.get("within", 0)].append(name)
            if event.kind == "tool":
                made = inside.pop((event["key"], event["number"]), [])
                for each in () if event.get("subgraph") else made:
                    kept.pop(each, None)
        events = list(kept.values())
        return Calls(*([e for e in events if e.kind == kind] for kind in ("model", "tool")))

    @cached_property
    def route(self) -> dict[Stage, dict[str, Event[Step]]]:
        """The last step of each task, by its key."""
        supersteps = {
            (frame, boundary["checkpoint"]): boundary["superstep"]
            for frame, boundaries in self.history.boundaries.items()
            for boundary in boundaries
        }
        route: defaultdict[Stage, dict[str, Event[Step]]] = defaultdict(dict)
        for step in self.steps:
            route[step["name"], supersteps[step["frame"], step["checkpoint"]]][step["key"]] = step
        return dict(route)

    @cached_property
    def never_begun(self) -> Counter[Stage]:
        """The tasks that still waited when one beside them failed."""
        lasts = self.history.open_frames() if self.history.status == "failed" else ()
        due = Counter({(n, b["superstep"]): count for b in lasts for n, count in b["next"].items()})
        return due - Counter({stage: len(steps) for stage, steps in self.route.items()})

    @cached_property
    def reads_streams(self) -> bool:
        """Whether a node collects the stream of a graph that it calls."""
        marks = (event.get("unresumable") for event in self.history.events)
        return bool(self.history.streams) or NOT_KEPT in marks

    @property
    def needs_checkpoints(self) -> bool:
        """A stream may tell of them, and a namespace without task ids has `checkpointer=True`."""
        lasting = (each[0]["ns"] for each in self.history.boundaries.values())
        is_single = self.begins_blank and len(self.turns) == 1 and not self.reads_streams
        return not is_single or any(name and ":" not in name for name in lasting)

    @property
    def span(self) -> tuple[float, float]:
        """When the run began and ended, by the clock."""
        first, last = (self._checkpoint(self._roots[n], "")["ts"] for n in (0, -1))
        return datetime.fromisoformat(first).timestamp(), datetime.fromisoformat(last).timestamp()

    @property
    def first_snapshot(self) -> Event[Snapshot]:
        snapshots = self.history.snapshots
        return snapshots[min(upto(snapshots, self.start.seq), len(snapshots) - 1)]

    def first_checkpoint(self) -> Checkpoint:
        """Return the checkpoint to begin at, with each key whole, needing no earlier one."""
        checkpoint, layout = self._checkpoint(self.start), self.states.layout(self.start)
        for key, value in self.states.values(self.start, 0).items():
            if key in checkpoint["channel_versions"]:
                checkpoint["channel_values"][key] = channels.as_stored(layout.specs.get(key), value)
        return checkpoint

    def first_items(self) -> list[Item]:
        """Return the items of the store that the run used, as they were before it."""
        used = (item for step in self.steps for item in notes_of(self.resources, step, "store"))
        store = self.run.reader.store_at(self.first_snapshot)
        found = (store.get(*address) for address in dict.fromkeys((tuple(n), k) for n, k in used))
        return [item for item in found if item]

    def output(self, end: Event[End]) -> Any:
        """Return what `invoke()` returned at an end."""
        boundary = last_by(self._roots, end.seq) or self.start
        values, keys = self.states.values(boundary, end.seq), self.graph.output_channels
        if isinstance(keys, str):
            return self.states.layout(boundary).whole(values)
        return {key: values[key] for key in keys if key in values}

    def lost_keys(self, output: object) -> set[str]:
        """Name the keys of a recorded output that hold what could not be stored."""
        items = output.items() if isinstance(output, dict) else ()
        return {key for key, value in items if any(stand_ins(value))}

    def texts(self) -> dict[str, Any]:
        """Return the settings and messages of all requests, by their digests."""
        rows = self.resources.database.rows("SELECT digest, text FROM graphstep_texts")
        return {digest: json.loads(text) for digest, text in rows}

    def number(self, event: Event) -> int:
        """Count which step of the run an event belongs to, from 1."""
        steps = self.history.steps
        later = range(upto(steps, event.seq - 1), len(steps))
        return next((n + 1 for n in later if steps[n]["key"] == event.get("key")), len(steps))

    def _start(self) -> Event[Boundary]:
        """An edit by hand cannot follow from any code, so the test begins after the last."""
        since = 0
        for event in self.history.events:
            is_edit = "edited" in event.data or (event.kind == "inside" and "action" in event.data)
            if event.kind == "input" and event.seq > self._roots[0].seq:
                following = self._roots[upto(self._roots, event.seq)]
                since = since if self._has_input(following) else following.seq
            since = event.seq if is_edit else since
        for boundary in self._roots[upto(self._roots, since - 1) :]:
            begun = self.history.supersteps.get((ROOT_FRAME, boundary["checkpoint"]), ())
            inner = (each[0] for each in self.history.boundaries.values())
            earlier = [
                *begun,
                *(b for b in inner if b.get("outer_checkpoint") == boundary["checkpoint"]),
            ]
            if all(event.seq > boundary.seq for event in earlier):
                return boundary
        raise InputError(
            "This run was edited by hand in its last superstep, so nothing is left to replay."
            " Continue it, and save it again."
        )

    def _has_input(self, boundary: Event[Boundary]) -> bool:
        """A `Command` leaves no input in its checkpoint."""
        return self._input(boundary) is not None

    def _input(self, boundary: Event[Boundary]) -> Any:
        saver, names = self.resources.saver.of_run(boundary.run_id), self.graph.input_channels
        place = boundary["ns"], boundary["checkpoint"]
        if isinstance(names, str):
            return saver.channel(*place, names)
        return {name: value for name in names if (value := saver.channel(*place, name)) is not None}

    def _checkpoint(self, boundary: Event[Boundary], only: str | None = None) -> Checkpoint:
        saver = self.resources.saver.of_run(boundary.run_id)
        if (found := saver.read(boundary["ns"], boundary["checkpoint"], only)) is None:
            raise self.resources.database.damaged("a checkpoint of the run file")
        return found
