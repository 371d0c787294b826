"""What one browser tab's workbench is looking at."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, cast

from components.workbench.answers import Answers
from components.workbench.forms import ConfigForm, Form
from components.workbench.job import SessionJob
from components.workbench.marks import Mark
from graphstep import views
from graphstep.analysis.trace.views import Instance, Place
from graphstep.analysis.views import Branch, File
from graphstep.common.places import Places
from graphstep.errors import GraphstepError
from graphstep.models.providers.choice import ModelChoice
from graphstep.worker.api import Workspace
from graphstep.worker.trace.api import Traces
from graphstep.worker.travel.api import Travel

T = TypeVar("T")

_LONG_RUN = 300
_IDLE_TABS = ("state", "messages", "changes", "breakpoints")
"""They show nothing new as a run goes through layers, so Layers takes their place."""


@dataclass
class Focus:
    """What is picked inside the inspector. None follows the run."""

    level: int | None = None
    key: str | None = None
    history: bool = False
    """Whether `key` shows its writes, and not its whole value."""
    page: int = 0
    picks: dict[type, Any] = field(default_factory=dict)


@dataclass
class Session:
    """A graph, its current run, and all that the user has picked or typed about them."""

    workspace: Workspace
    graph: views.GraphView
    run: views.RunView | None = None
    at: int | None = None
    """The snapshot in view, or None for the present."""
    step: int | None = None
    """The step that was clicked, by its id. Several may lead to one snapshot."""
    place: Place | None = None
    """The row of the trace that was clicked, which every tab then shows."""
    followed: Instance | None = None
    """The one sub-agent that the tabs, the timeline and stepping keep to."""
    tab: str = "input"
    focus: Focus = field(default_factory=Focus)
    folded: frozenset[str] = frozenset()
    example: int = 0
    first_task: int = 0
    """Where the list of waiting tasks begins, when they fill several pages."""
    breakpoints: tuple[views.Breakpoint, ...] = ()
    marks: Sequence[Mark] = ()
    """The marks that the page puts on the diagram."""
    lab_link: str = ""
    """Where the page offers to open this graph on the Middleware page."""
    model: ModelChoice | None = None
    """The model that Start gives a run. None is the offline model."""
    moments: list[views.Moment] = field(default_factory=list)
    steps: list[tuple[int | None, views.Step]] = field(default_factory=list)
    """Each step of `moments`, with the snapshot that it led to."""
    tail: tuple[views.Step, ...] = ()
    answers: Answers | None = None
    errors: dict[str, GraphstepError] = field(default_factory=dict)
    """What was refused, by the place on the screen that shows it."""
    changed_at: float = 0.0
    family: tuple[Branch, ...] = ()
    """The run, and those that share a past with it."""
    dismissed: frozenset[str] = frozenset()
    """The run's notices that have been read."""
    job: SessionJob | None = None
    """While there is one, it drives the run, and the user can only stop that."""
    download: File | None = None
    """A file for the browser to fetch and save."""
    leaves_for: tuple[str, dict[str, str]] | None = None
    """A page to go to, and its query."""

    def __post_init__(self) -> None:
        self._kept: dict[type, Any] = {}
        self._read: dict[type, Any] = {}
        self._of_run: dict[type, Any] = {}
        self._revision = 0
        self._traced = 0
        """How many moments the run had when the worker was last told to read its trace."""
        self.places = Places()
        self._fetched: views.RunView | None = None
        self.topology = self.graph.topology
        self.input = Form("input", self.graph.input_fields or ())
        self.context = Form("context", self.graph.context_fields)
        self.config = ConfigForm("config", self.graph.config_fields)
        self.follow_up = Form("follow_up", self.chat_fields or self.input.fields)
        if self.graph.card.examples:
            self.use_example(0)

    @property
    def chat_fields(self) -> list[views.Field]:
        return [entry for entry in self.input.fields if entry.kind == "messages"][:1]

    @property
    def run_id(self) -> str:
        return self.run.card.id if self.run else ""

    @property
    def index(self) -> int:
        """The index of the snapshot in view. Users see only its name, from `places`."""
        return len(self.moments) - 1 if self.at is None else self.at

    @property
    def clicked(self) -> views.Step | None:
        """The step that `step` stands for."""
        if self.step is None:
            return None
        steps = (*self.moments[self.index].steps, *self.tail)
        return next((each for each in steps if each.id == self.step), None)

    @property
    def frame(self) -> str | None:
        """The invocation of a graph whose state is in view. None is the snapshot's own."""
        if self.place:
            return self.place.frame
        return self.followed.id if self.followed else None

    @property
    def tool_call(self) -> str:
        """The id of the tool call that was clicked in the trace."""
        return self.place.tool_call if self.place else ""

    @property
    def travel(self) -> Travel:
        return self.workspace.service(Travel)

    @property
    def is_recorded(self) -> bool:
        """Whether the graph is known only by the shape that was kept with its runs."""
        return not self.graph.can_run

    @property
    def only_shows(self) -> bool:
        """Whether nothing can be run or changed here."""
        return self.is_recorded

    @property
    def busy(self) -> bool:
        """Whether the run will change with no further command."""
        run = self.run
        moves = run and (run.card.status == "running" or run.queued > 0 or run.playing)
        return bool(moves or self.job)

    @property
    def stops(self) -> list[str]:
        """The nodes that a run can pause before."""
        return [node.name for node in self.topology.nodes if node.kind not in ("start", "end")]

    @property
    def has_model_node(self) -> bool:
        """Whether the graph may hold an agent: `create_agent` gives each a node called so."""
        return any(node.label == "model" for node in self.graph.topology.nodes)

    def offers(self, tab: str) -> bool:
        return True

    def relatives(self) -> tuple[Branch, ...]:
        return self.travel.family(self.run_id)

    def kept(self, kind: type[T]) -> T:
        """A feature's own state: one `kind()`, for as long as this graph is open."""
        return cast(T, self._kept.setdefault(kind, kind()))

    def read(self, kind: type[T]) -> T:
        """A feature's own state: one `kind()`, until the graph's code is reloaded."""
        return cast(T, self._read.setdefault(kind, kind()))

    def of_run(self, kind: type[T]) -> T:
        """A feature's own state: one `kind()`, until another run is in view."""
        return cast(T, self._of_run.setdefault(kind, kind()))

    def note_revision(self, revision: int) -> None:
        if revision != self._revision:
            self._read, self._revision = {}, revision

    def picked(self, kind: type[T]) -> T:
        """A feature's own state: one `kind()`, until the snapshot or the tab in view changes."""
        return cast(T, self.focus.picks.setdefault(kind, kind()))

    def use_example(self, number: int) -> None:
        self.example = number
        self.fill_in(self.graph.card.examples[number])

    def fill_in(self, example: views.Example) -> None:
        self.input.fill(example.input)
        self.context.fill(example.context)
        self.config.fill(example.config)

    def take_over(self, other: Session) -> None:
        """Keep what was typed, and the breakpoints, from an earlier form of this graph."""
        self.example, self.tab = other.example, other.tab
        mine, theirs = ((each.input, each.context, each.config) for each in (self, other))
        for form, earlier in zip(mine, theirs, strict=True):
            # With the same revision, the browser keeps what it has not sent yet.
            form.texts, form.revision = earlier.texts, earlier.revision
            form.as_json = earlier.as_json or not form.fields
        nodes, tools = {None, *self.stops}, {None, *self.graph.tools}
        layers = {None, *self.graph.layers}
        self.breakpoints = tuple(
            point
            for point in other.breakpoints
            if point.pending
            or (point.node in nodes and point.tool in tools and point.layer in layers)
        )

    def look_at(self, index: int | None, step: int | None = None) -> None:
        """Move the view. The last snapshot, and anything past it, is the present."""
        past = index is not None and index < len(self.moments) - 1
        self.at, self.step = max(index or 0, 0) if past else None, step
        self.focus = Focus(key=self.focus.key, history=self.focus.history)
        self.place = None

    def look_beside(self, by: Literal[-1, 1]) -> None:
        """Move the view by one snapshot, of the sub-agent that is followed if one is."""
        if not (self.followed and (own := self.followed.moments)):
            self.look_at(self.index + by)
            return
        place = bisect_right(own, self.index) if by > 0 else bisect_right(own, self.index) - 2
        self.look_at(own[max(place, 0)] if place < len(own) else None)

    def select(self, row: str) -> None:
        """Look at a row of the trace."""
        place = self.workspace.service(Traces).place(self.run_id, row)
        self.look_at(place.at, place.step)
        self.place = place

    def keep_to(self, instance: str) -> None:
        """Follow one sub-agent, from its latest snapshot. A blank follows none."""
        traces = self.workspace.service(Traces)
        self.followed = followed = traces.instance(self.run_id, instance) if instance else None
        if followed:
            self.look_at(followed.moments[-1] if followed.has_ended and followed.moments else None)

    def open(self, run: views.RunView | None) -> None:
        """Make a run the current one, or with None go back to before Start."""
        self.run, self.at, self.focus, self.answers = None, None, Focus(), None
        self.moments, self.steps, self.tail, self.errors = [], [], (), {}
        self.topology, self._fetched, self.family = self.graph.topology, None, ()
        self.dismissed, self.step, self.first_task, self._of_run = frozenset(), None, 0, {}
        self.places = Places()
        self.place, self.followed, self._traced = None, None, 0
        self.follow_up.fill(None)
        if run is None:
            self.tab = "input"
            return
        if self.tab in ("input", "breakpoints", "edit"):
            self.tab = "messages" if self.chat_fields else "state"
        self.follow(run)
        self.family = self.relatives()

    def refresh(self) -> None:
        if self.run:
            self.follow(self.workspace.run(self.run_id))
            if not self.busy:  # another tab may have forked it
                self.family = self.relatives()

    def check_job(self, seconds: float = 0) -> None:
        """See how the job is getting on, waiting at most that long for its end."""
        if (job := self.job) is None:
            return
        try:
            if job.wait(seconds):
                self.job = None
                if job.outcome.exception():  # The run may have moved all the same.
                    with suppress(GraphstepError):
                        job.watch()
                        self.refresh()
                job.finish(job.outcome.result())
            else:
                job.watch()
                self.refresh()
        except GraphstepError as error:
            self.errors[job.place] = error

    def follow(self, run: views.RunView) -> None:
        """Take in the run as it is now, fetching only what is new."""
        if run != self.run:
            if _is_among_layers(run) and not _is_among_layers(self.run) and self.tab in _IDLE_TABS:
                self.tab = "layers"
            if _is_at_new_line(run, self.run) and self.tab not in ("edit", "lesson"):
                self.tab = "source"
            self.run, self.breakpoints = run, run.breakpoints
            self.changed_at = time.monotonic()
        asked = Answers.to(run) if run.questions else None
        if not (asked and self.answers and asked.key == self.answers.key):
            self.answers = asked
        # Last, so that the run is shown even if this fails; the next call tries again.
        if run != self._fetched:
            self._catch_up(run)
            self._fetched = run

    def _catch_up(self, run: views.RunView) -> None:
        timeline = self.workspace.timeline(run.card.id, len(self.moments))
        if self._fetched is None or run.shape != self._fetched.shape:
            self.topology = self.workspace.topology(run.card.id)
        self.moments += timeline.moments
        self.places.extend(timeline.moments)
        self.steps += [(each.index, step) for each in timeline.moments for step in each.steps]
        self.tail = timeline.tail
        if len(self.moments) - self._traced > _LONG_RUN and not self.busy:
            self._traced = len(self.moments)
            self.workspace.service(Traces).prepare(run.card.id)
        if self.followed:
            self.followed = self.workspace.service(Traces).instance(run.card.id, self.followed.id)
        self.family = tuple(
            replace(each, card=run.card, snapshots=run.snapshots)
            if each.card.id == run.card.id
            else each
            for each in self.family
        )
        if timeline.moments and self.at is None:
            self.look_at(None)


def _is_at_new_line(run: views.RunView, before: views.RunView | None) -> bool:
    """Between one line and the next, the user may have turned to another tab on purpose."""
    is_at_line = bool(run.where and run.where.line)
    was_at_line = bool(before and before.where and before.where.line)
    return is_at_line and (
        not was_at_line or bool(run.reason and before and before.where != run.where)
    )


def _is_among_layers(run: views.RunView | None) -> bool:
    return bool(run and run.where and run.where.kind == "layer")
