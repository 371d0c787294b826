"""What one browser tab looks at in another program's database."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.screen.state import Screen
from components.workbench.session import Focus
from graphstep.common.locations import Location, locate
from graphstep.errors import GraphstepError, InputError
from graphstep.features.threads.api import Threads
from graphstep.features.threads.views import Search, ThreadPage, ThreadView
from graphstep.project.project import gallery
from graphstep.worker.workspaces import workspace


def reader() -> Threads:
    """Reading needs none of the user's project, so it works where that is broken too."""
    return workspace(gallery()).service(Threads)


@dataclass
class ThreadsScreen(Screen):
    db: Location | None = None
    typed: str = ""
    """What the box for the database shows. It never has a password."""
    attempts: int = 0
    search: Search = field(default_factory=Search)
    afters: list[str | None] = field(default_factory=lambda: [None])
    """Where each page of the list began, up to the one in view."""
    page: ThreadPage | None = None
    view: ThreadView | None = None
    graph: str = ""
    """The graph that is picked for "Debug from here", as `own:agent`."""
    tab: str = "state"
    focus: Focus = field(default_factory=Focus)

    @property
    def address(self) -> dict[str, str]:
        """A server is left out, so that no link can make the app connect to one."""
        if self.db is None or self.db.kind != "sqlite":
            return {}
        place = {"thread": self.view.card.id, "at": self.view.at.id} if self.view else {}
        return {"db": self.db.name, **place, **({"graph": self.graph} if self.graph else {})}

    def follow(self, query: Mapping[str, str]) -> None:
        if query == self.address:
            return
        if not (path := query.get("db")):
            self.close()
            return
        if "://" in path or path.strip(" '\"").replace("\\", "/").startswith("//"):
            raise InputError("A link can name only a file on this machine. Type the rest here.")
        self.graph = query.get("graph", self.graph)
        self.open(locate(path))
        if "thread" in query:
            self.look(query["thread"], query.get("at"))

    def refuse(self, error: GraphstepError) -> None:
        self.errors["list" if self.db else "open"] = error

    def close(self) -> None:
        self.db = self.page = self.view = None

    def open(self, db: Location) -> None:
        self.typed = db.name
        self.page = reader().threads(db, Search())
        self.db, self.search, self.afters, self.view = db, Search(), [None], None

    def list_threads(self, search: Search, afters: list[str | None]) -> None:
        if self.db:
            self.page = reader().threads(self.db, search, afters[-1])
            self.search, self.afters = search, afters

    def look(self, thread_id: str, at: str | None = None, head: str | None = None) -> None:
        if self.db:
            self.view = reader().thread(self.db, thread_id, at, head)
            self.focus = Focus()
