"""The line of runs that a fork descends from."""

from __future__ import annotations

from graphstep.storage.database import Database


def lineage(database: Database, run_id: str) -> list[tuple[str, int | None]]:
    """The runs whose events make up this one, oldest first, each with its last event."""
    rows = database.rows(
        "WITH RECURSIVE line (id, upto) AS (SELECT parent, parent_seq FROM graphstep_runs"
        " WHERE id = ? UNION SELECT parent, parent_seq FROM line JOIN graphstep_runs USING (id))"
        " SELECT line.id, upto, parent FROM line LEFT JOIN graphstep_runs USING (id)"
        " WHERE line.id IS NOT NULL",
        [run_id],
    )
    children = {parent: (member, upto) for member, upto, parent in rows}
    line: list[tuple[str, int | None]] = []
    while children and (next_in_line := children.pop(line[-1][0] if line else None, None)):
        line.append(next_in_line)
    return [*line, (run_id, None)]
