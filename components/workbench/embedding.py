"""A page that has the workbench beside controls of its own, as the lab and the builder do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from components.screen.state import Screen
from components.workbench.bookmarks import bookmarks_in, bookmarks_of
from components.workbench.session import Session


@dataclass
class StartsWith:
    """Kept in a session by a page that has Start run another version of the graph in view."""

    graph_id: str = ""


@dataclass(kw_only=True)
class WorkbenchScreen(Screen):
    """A screen that knows the run in its workbench, which starts runs in reruns of its own."""

    run_id: str = ""
    bench: Session | None = None
    """The workbench's session, from when it was drawn until `note_run` is called."""
    bookmarks: dict[str, str] = field(default_factory=dict)
    """Those of the workbench's tabs, such as breakpoints before Start, while it is not drawn."""
    has_new_bookmarks: bool = False

    @property
    def shown_bookmarks(self) -> dict[str, str]:
        return bookmarks_of(self.bench) if self.bench else self.bookmarks

    @property
    def shown_run(self) -> str:
        return self.bench.run_id if self.bench else self.run_id

    def note_run(self) -> None:
        """Take over the run that the workbench has gone on to."""
        self.run_id, self.bookmarks, self.bench = self.shown_run, self.shown_bookmarks, None

    def follow_bookmarks(self, query: Mapping[str, str]) -> None:
        """Keep those of an address until the workbench is drawn."""
        if (given := bookmarks_in(query)) and given != self.shown_bookmarks:
            self.bookmarks, self.has_new_bookmarks = given, True

    def take_bookmarks(self) -> dict[str, str]:
        """What the workbench has yet to read. Its own may not suit the graph after an edit."""
        is_new, self.has_new_bookmarks = self.has_new_bookmarks, False
        return self.bookmarks if is_new else {}
