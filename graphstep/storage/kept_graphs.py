"""Which graph a run was made by, for a run whose graph is in no project file."""

from __future__ import annotations

from graphstep.storage.database import Database
from graphstep.storage.journal import Journal
from graphstep.storage.lineage import lineage


def kept_graph_id(database: Database, run_id: str) -> str:
    """The id of the shape that was kept with a run or its first ancestor, or an empty text."""
    first_run, _ = lineage(database, run_id)[0]
    events = Journal(database).events(first_run, upto=1)
    return str(events[0].get("graph", "")) if events else ""
