"""Finding the RUN of a command, and the project that it belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from graphstep.cli.graphs import open_in
from graphstep.cli.output import Output
from graphstep.errors import LoadError, NotFoundError
from graphstep.project.project import Project, gallery, open_project
from graphstep.project.register import known_projects
from graphstep.storage.database import Database, is_url
from graphstep.storage.runs import Runs
from graphstep.views import RunCard

if TYPE_CHECKING:
    from graphstep.engine.resources import Resources
    from graphstep.engine.run import Run
    from graphstep.project.opener import Opener


@dataclass(frozen=True)
class StoredRun:
    card: RunCard
    database: Database
    opener: Opener | None
    """None for a run of the Python API, or of a project that is gone."""
    held: ExitStack

    def resources(self) -> Resources:
        """With its graph, or else with the shape that was kept of that."""
        return self.reading().reader.resources

    def reading(self) -> Run:
        """The run, to be looked at. Without its graph it cannot move."""
        from graphstep.engine.debugger import Debugger
        from graphstep.engine.recorded import kept_graph

        card = self.card
        if self.opener:
            with suppress(LoadError):
                return self.opener.reopen(self.held, card.id)
        graph = kept_graph(self.database, card.id)
        debugger = Debugger(graph, self.database, name=card.graph, project=card.project)
        return self.held.enter_context(debugger).open(card.id)

    def beside(self, start: str) -> StoredRun:
        """Another run of the database. One of another project is read by its shape."""
        card = Runs(self.database).card_starting(start)
        return replace(
            self, card=card, opener=self.opener if card.project == self.card.project else None
        )


def open_database(db: Path | str) -> Database:
    """One that is there already."""
    if not is_url(db) and not Path(db).exists():
        raise NotFoundError(f"There is no database at {db}.")
    return Database(db)


@contextmanager
def open_stored_run(output: Output, start: str, db: Path | str) -> Iterator[StoredRun]:
    """The run whose id begins so, in its project's interpreter and folder if it has a project."""
    with ExitStack() as held:
        database = held.enter_context(closing(open_database(db)))
        card = Runs(database).card_starting(start)
        project = next(known_projects(database, card.project), None)
        opener = held.enter_context(open_in(output, project, db)) if project else None
        yield StoredRun(card, database, opener, held)


def project_with(graph_id: str, db: Path | str) -> Project:
    """The first to list this graph: this folder's, the gallery, or one that the database knows."""
    candidates = []
    with suppress(LoadError):
        candidates.append(open_project("."))
    with closing(Database(db)) as database:
        candidates += [gallery(), *known_projects(database)]
    having = (each for each in candidates if any(card.id == graph_id for card in each.cards))
    return next(having, gallery())
