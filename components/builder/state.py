"""What one browser tab's builder is looking at."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from components.workbench.bookmarks import bookmarks_in
from components.workbench.embedding import WorkbenchScreen
from graphstep import views
from graphstep.common.phrases import suggestion
from graphstep.errors import GraphstepError, NotFoundError
from graphstep.features.builder.api import Drafts
from graphstep.features.builder.edits import Guesses
from graphstep.features.builder.files import DRAFT, SCHEME, starters
from graphstep.features.builder.views import CheckedDraft, Risk, Saved
from graphstep.project.project import gallery
from graphstep.worker.api import Workspace
from graphstep.worker.workspaces import workspace

_MOST_UNDOS = 200

Selection = tuple[str, ...]
"""Nothing, a node's name, or the two ends of an edge."""


def home() -> Workspace:
    """Drafts run in the gallery's worker, so that they are the same beside every project."""
    return workspace(gallery())


def drafts() -> Drafts:
    return home().service(Drafts)


@dataclass
class Opened:
    """A draft, and the way back and forth through its changes."""

    reading: CheckedDraft
    saved: Saved | None = None
    origin: Mapping[str, str] = field(default_factory=dict)
    """The address that it was opened by, for as long as it is unchanged and so not saved."""
    undos: deque[tuple[views.Json, Selection]] = field(
        default_factory=lambda: deque(maxlen=_MOST_UNDOS)
    )
    redos: deque[tuple[views.Json, Selection]] = field(default_factory=deque)
    renamed: dict[str, str] = field(default_factory=dict)
    """A click may come from a diagram that still shows a node's old name."""
    guesses: Guesses = field(default_factory=Guesses)


@dataclass
class Builder(WorkbenchScreen):
    opened: Opened
    view: str = "build"
    tab: str = "selection"
    selected: Selection = ()
    focus: tuple[int, str] = (0, "")
    """The element that the browser should focus, once for each number."""
    graph: views.GraphView | None = None
    """What the workbench shows."""
    ran: views.Json = None
    """The version of the draft that `graph` was made from."""
    keeps_input: bool = False
    offered: tuple[views.Json, tuple[Risk, ...]] | None = None
    """A draft from outside, which stays shut until its Python is accepted."""
    deleting: str | None = None
    notice: str = ""
    link: str = ""
    link_error: str = ""
    openings: int = 0

    @property
    def draft(self) -> views.Json:
        return self.opened.reading.draft

    @property
    def address(self) -> dict[str, str]:
        saved = self.opened.saved
        run_id = self.shown_run
        run = {"run": run_id} if run_id and self.view == "run" else {}
        bookmarks = self.shown_bookmarks
        # With bookmarks, an address leads to the workbench unless it says otherwise.
        view = {"view": self.view} if bookmarks and self.view != "run" else {}
        return (
            ({"draft": saved.key} if saved else dict(self.opened.origin)) | run | bookmarks | view
        )

    def open(self, opened: Opened) -> None:
        self.opened, self.view, self.tab, self.selected = opened, "build", "selection", ()
        self.graph, self.ran, self.run_id = None, None, ""
        self.openings, self.bookmarks = self.openings + 1, {}

    def offer(self, document: views.Json, subject: str) -> None:
        """Open a draft from a file or a link, or first ask about its Python."""
        draft = drafts().read(document, subject).draft
        if risks := drafts().risks(draft):
            self.offered = draft, risks
        else:
            self.open(Opened(*drafts().save(draft, None, accept=False)))

    def change(self, draft: views.Json, *, accept: bool) -> None:
        """Save a changed draft. If it is refused, the open one stays as it was."""
        before = self.draft, self.selected
        if draft != self.draft:
            self.save(draft, accept=accept)
        if self.draft != before[0]:
            self.opened.undos.append(before)
            self.opened.redos.clear()

    def save(self, draft: views.Json, *, accept: bool) -> None:
        opened, over = self.opened, self.opened.saved
        opened.reading, opened.saved = drafts().save(draft, over, accept=accept)
        if over and over.key != opened.saved.key:
            self.notice = "Another tab changed or deleted this draft, so yours is saved as a copy."

    def select(self, selection: Selection) -> None:
        """Select a node or an edge, or nothing if it is gone."""
        topology = self.opened.reading.topology
        there: set[Selection] = {(each.name,) for each in topology.nodes}
        there |= {(each.source, each.target) for each in topology.edges}
        wanted = tuple(map(self.current_name, selection))
        self.selected = wanted if wanted in there else ()

    def current_name(self, name: str) -> str:
        is_there = any(node["name"] == name for node in self.draft["nodes"])
        return name if is_there else self.opened.renamed.get(name, name)

    def focus_on(self, element: str) -> None:
        self.focus = self.focus[0] + 1, element

    def prepare_run(self) -> None:
        """Have the workbench show the draft as it is now, if that can run."""
        if self.ran == self.draft:
            return
        self.keeps_input = bool(self.ran) and all(
            self.ran[key] == self.draft[key] for key in ("examples", "fields")
        )
        self.graph, self.ran, self.run_id = None, None, ""
        if not (self.opened.reading.blockers or self.opened.reading.unaccepted):
            self.graph, self.ran = drafts().graph(self.draft), self.draft

    def follow(self, query: Mapping[str, str]) -> None:
        """Open what an address names. One that names nothing leaves the builder as it was."""
        self.note_run()
        others = {"run", "view", *bookmarks_in(query)}
        named = {key: value for key, value in query.items() if key not in others}
        if named and named.items() - self.address.items():
            self.go(named)
        if (run_id := query.get("run")) and run_id != self.run_id:
            graph_id = home().run(run_id).card.graph
            self.ran, self.graph = drafts().version(graph_id).draft, home().graph(graph_id)
            self.run_id, self.view, self.keeps_input = run_id, "run", False
        elif named and not run_id and self.view == "run":
            self.run_id = ""
        self.follow_bookmarks(query)
        if self.has_new_bookmarks and "view" not in query:
            self.view = "run"
            self.prepare_run()

    def go(self, query: Mapping[str, str]) -> None:
        if "shared" in query:
            self.offer(DRAFT.from_link(query["shared"]), "The link's draft")
        elif "draft" in query:
            self.open(Opened(*drafts().open(query["draft"])))
        elif "start" in query:
            self.open(starter(query["start"]))
        elif query.get("graph", "").startswith(SCHEME):
            self.open(Opened(drafts().version(query["graph"]), origin={"graph": query["graph"]}))


def starter(name: str) -> Opened:
    if name not in starters():
        raise NotFoundError(f"There is no starting draft {name!r}. {suggestion(name, starters())}")
    return Opened(drafts().read(starters()[name]), origin={"start": name})


def latest() -> Opened:
    """The draft that was last worked on, or else a blank one."""
    for key in drafts().saved():
        try:
            return Opened(*drafts().open(key))
        except GraphstepError:  # One that cannot be read must not shut the page.
            break
    return starter("blank")
