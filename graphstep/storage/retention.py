"""The limit on how many runs of a watched program are kept, and the count of those that went."""

from __future__ import annotations

from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.pruning import remove

KEPT_RUNS = 10_000
_DROPPED = "dropped runs"


def drop_oldest(database: Database, project: str, keep: int) -> int:
    """Delete a project's runs beyond the `keep` most recently used, and say how many went.

    Forks, and the runs that they were made from, are the user's work and stay.
    """
    rows = database.rows(
        "SELECT id FROM graphstep_runs AS run WHERE project = :project AND parent IS NULL"
        " AND updated < (SELECT updated FROM graphstep_runs WHERE project = :project"
        " ORDER BY updated DESC LIMIT 1 OFFSET :last)"
        " AND NOT EXISTS (SELECT 1 FROM graphstep_runs WHERE parent = run.id)",
        {"project": database.prefix + project, "last": keep - 1},
    )
    if not rows:
        return 0
    with database.transaction():
        total = dropped_runs(database).get(project, 0) + len(rows)
        Documents(database).put(_DROPPED, project, str(total))
        hide = "UPDATE graphstep_runs SET deleted = 1, title = id WHERE id = ?"
        database.change_each(hide, rows)
    remove(database, [run_id for (run_id,) in rows])
    database.change_each("DELETE FROM graphstep_runs WHERE id = ?", rows)
    return len(rows)


def dropped_runs(database: Database) -> dict[str, int]:
    """For each project that has met the limit, how many of its runs have been deleted."""
    documents = Documents(database)
    return {name: int(documents.get(_DROPPED, name)) for name in documents.names(_DROPPED)}
