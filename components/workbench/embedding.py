"""A page that has the workbench beside controls of its own, as the lab and the builder do."""

from __future__ import annotations

from dataclasses import dataclass

from components.screen.state import Screen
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

    @property
    def shown_run(self) -> str:
        return self.bench.run_id if self.bench else self.run_id

    def note_run(self) -> None:
        """Take over the run that the workbench has gone on to."""
        self.run_id, self.bench = self.shown_run, None
