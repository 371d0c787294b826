"""Finding the RUN of a command, and the project that it belongs to."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from graphstep.cli.graphs import open_in
from graphstep.cli.output import Output
from graphstep.errors import InputError, LoadError, NotFoundError
from graphstep.project.project import Project, gallery, open_project
from graphstep.project.register import known_projects
from graphstep.storage.database import Database, is_url
from graphstep.storage.runs import Runs
from graphstep.views import RunCard

if TYPE_CHECKING:
    from graphstep.engine.resources import Resources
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
        from graphstep.engine.recorded import kept_graph
        from graphstep.engine.resources import Resources

        card = self.card
        if self.opener:
            return self.opener.reopen(self.held, card.id).reader.resources
        graph = kept_graph(self.database, card.id)
        return Resources(graph, self.database, card.graph, card.project)


@contextmanager
def open_stored_run(output: Output, start: str, db: Path | str) -> Iterator[StoredRun]:
    """The run whose id begins so, in its project's interpreter and folder if it has a project."""
    if not is_url(db) and not Path(db).exists():
        raise NotFoundError(f"There is no database at {db}.")
    with ExitStack() as held:
        database = held.enter_context(closing(Database(db)))
        card = Runs(database).card_starting(start)
        project = next(known_projects(database, card.project), None)
        opener = project and held.enter_context(open_in(output, project, db))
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


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A new file, for its owner alone, which takes the place of `file` once it is whole."""
    try:
        handle, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
        os.close(handle)
        try:
            yield Path(name)
            Path(name).replace(file)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from None
