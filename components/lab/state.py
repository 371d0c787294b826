"""What one browser tab's lab is looking at."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.graph_picker import address, project_of
from components.lab.adjuster import Adjuster
from components.lab.before_after import Baseline, BeforeAfter
from components.lab.composer import Composer, stacks
from components.lab.context import ScenarioContext
from components.lab.explorer import Explorer
from components.lab.marks import marks
from components.lab.subject import Subject
from components.screen.events import Event
from components.workbench.embedding import WorkbenchScreen
from components.workbench.marks import Mark
from graphstep import views
from graphstep.common.findings import Check
from graphstep.common.phrases import listed, short_name, suggestion
from graphstep.errors import NotFoundError
from graphstep.features.codegen.files import SCHEME, STACK
from graphstep.features.codegen.presets import FIRST, PRESETS
from graphstep.features.middleware.stacks.api import Composed
from graphstep.features.middleware.variants import variant_of, without_faults
from graphstep.features.middleware.views import AgentView
from graphstep.worker.workspaces import workspace


@dataclass
class Lab(WorkbenchScreen):
    subject: Subject
    view: str = "run"
    tab: str = "stack"
    opened: str | None = None
    """The layer whose form is open."""
    shown: views.GraphView | None = None
    """The graph in the workbench, while that is the agent with faults or by a former name."""
    shown_check: Check | None = None
    asking: tuple[str, str] | None = None
    """An action, and its value, that waits for the user's consent."""
    explorer: Explorer = field(default_factory=Explorer)
    notice: str = ""
    before: AgentView | None = None
    """The agent as it was before the latest change."""
    continues: bool = False
    """Whether the workbench last showed this same subject."""
    openings: int = 0
    """How many subjects have been opened, so that a form can tell one from the next."""
    bench_tab: str | None = None
    """The tab that the workbench is to turn to as it is next drawn."""
    bench_events: list[Event] = field(default_factory=list)
    """What to do in the workbench once it shows the run."""
    previous: Subject | None = None
    """The edited subject that this one took the place of, for Undo to go back to."""
    context: ScenarioContext = field(default_factory=ScenarioContext)
    baseline: Baseline | None = None
    """What to run again, now that the agent has changed."""
    before_after: BeforeAfter | None = None
    broken_at: frozenset[str] = frozenset()
    """The layers that have a breakpoint in the workbench."""

    @property
    def composer(self) -> Composer | None:
        return self.subject if isinstance(self.subject, Composer) else None

    @property
    def can_undo(self) -> bool:
        return self.subject.can_undo or self.previous is not None

    @property
    def graph(self) -> views.GraphView:
        return self.shown or self.subject.reading.graph

    @property
    def marks(self) -> list[Mark]:
        agent = self.subject.reading.agent
        return list(marks(agent, self.before)) if agent else []

    @property
    def address(self) -> dict[str, str]:
        run_id = self.shown_run
        run = {"run": run_id} if run_id else {}
        return address(self.subject.project, self.subject.running_id) | run | self.shown_bookmarks

    def open(self, subject: Subject) -> None:
        self.explorer.cancel(self.subject)
        self.previous = self.subject if self.subject.can_undo else None
        self.subject, self.explorer, self.tab, self.opened = subject, Explorer(), "stack", None
        self.before, self.continues, self.openings = None, False, self.openings + 1
        self.context, self.baseline, self.broken_at = ScenarioContext(), None, frozenset()
        self.bookmarks = {}
        self.close_comparison()
        self.leave_run()

    def open_stack(self, composed: Composed, saved_as: str | None = None) -> None:
        self.open(Composer(composed, saved_as))
        if composed.turned_off:
            names = listed(map(short_name, composed.turned_off))
            self.notice = f"This stack asks for {names}. That stays off until you turn it on."

    def close_comparison(self) -> None:
        self.before_after = None
        self.view = "run" if self.view == "compare" else self.view

    def note_bench(self) -> bool:
        """Take over the workbench's settings, and say whether its breakpoints on layers changed."""
        if (bench := self.bench) is None:
            return False
        if bench.run:
            self.context.last_run = views.Example(
                "", None, bench.context.value(), bench.config.value()
            )
        shown, self.broken_at = (
            self.broken_at,
            frozenset(p.layer for p in bench.breakpoints if p.layer),
        )
        return shown != self.broken_at

    def leave_run(self) -> None:
        if self.run_id:  # The tab in view would have nothing to show.
            self.bench_tab = "input"
        self.run_id, self.shown, self.shown_check = "", None, None

    def show_run(self, run_id: str) -> None:
        """Put a run in the workbench. A scenario's run is of the agent with faults added."""
        graphs = workspace(self.subject.project)
        ran = graphs.run(run_id).card.graph
        is_akin = ran != self.subject.reading.id and self.subject.is_akin(ran)
        self.run_id, self.shown = run_id, graphs.graph(ran) if is_akin else None
        self.bench_tab = None

    def follow_bench(self) -> bool:
        """Whether the workbench has gone on to a run that the rest of the lab must now show."""
        run = self.bench.run if self.bench else None
        if run is None or run.card.id == self.run_id:
            return False
        if run.card.graph == self.graph.card.id and (run.card.parent or not self.shown_check):
            return False
        self.leave_run()
        self.show_run(run.card.id)
        self.bench = None
        return True

    def follow(self, query: Mapping[str, str]) -> None:
        """Open what an address names. One that names nothing leaves the lab as it was."""
        self.note_run()
        graph_id = without_faults(query.get("graph", ""))
        if "stack" in query:
            self.open_stack(stacks().take_in(STACK.from_link(query["stack"]), "The link's stack"))
        elif "preset" in query:
            self.open_stack(preset(query["preset"]))
        elif not graph_id or graph_id == self.subject.reading.id:
            if isinstance(self.subject, Adjuster):  # its file may have changed
                self.subject.look_at(self.subject.reading.place)
        elif graph_id.startswith(SCHEME):
            self.open_stack(stacks().open(graph_id))
        else:
            self.open(Adjuster(project_of(query), query["graph"]))
        is_refitted = variant_of(graph_id).edits and self.subject.reading.id != graph_id
        if is_refitted and isinstance(self.subject, Adjuster):
            self._note_new_file(self.subject)
        elif graph_id and query.get("run", "") != self.run_id:
            self.leave_run()
            if query.get("run"):
                self.show_run(query["run"])
        self.follow_bookmarks(query)

    def _note_new_file(self, subject: Adjuster) -> None:
        """The edits have been fitted to a file that has changed, so they make another agent."""
        rest = "Your changes that still fit it are kept."
        if not subject.is_changed:
            rest = "None of your changes is left to make, so this is its agent as it stands."
        self.notice, self.before, self.baseline = f"The file has changed. {rest}", None, None
        self.leave_run()
        self.close_comparison()


def preset(name: str = FIRST) -> Composed:
    if name not in PRESETS:
        raise NotFoundError(f"There is no preset called {name!r}. {suggestion(name, PRESETS)}")
    return stacks().take_in(PRESETS[name], "The preset")
