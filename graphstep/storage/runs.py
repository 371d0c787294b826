"""The list of stored runs."""

from __future__ import annotations

import json
import secrets
from collections.abc import Sequence
from dataclasses import asdict

from graphstep.errors import InputError, NotFoundError
from graphstep.storage.database import Database
from graphstep.views import Breakpoint, RunCard, Status

TITLE_LIMIT = 200

_CARD = "id, project, graph, title, status, steps, created, updated, {size}, parent"
# Each table that holds a part of a run: its column for the run, and its bytes in a row.
_PARTS = {
    "checkpoints": ("thread_id", "length(checkpoint) + length(metadata)"),
    "writes": ("thread_id", "length(value)"),
    "graphstep_events": ("run_id", "length(data) + coalesce(length(value), 0)"),
    "graphstep_texts": ("run_id", "length(text)"),
    "graphstep_store": ("owner", "length(value)"),
}


def new_run_id() -> str:
    return secrets.token_hex(8)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def cards(self, project: str) -> tuple[RunCard, ...]:
        """A project's runs with their sizes, most recently used first."""
        size = " + ".join(
            f"(SELECT coalesce(sum({length}), 0) FROM {table} WHERE {column} = run.id)"
            for table, (column, length) in self._parts().items()
        )
        rows = self._database.rows(
            f"SELECT {_CARD.format(size=size)} FROM graphstep_runs AS run"
            " WHERE project = ? AND NOT deleted ORDER BY updated DESC",
            [project],
        )
        return tuple(RunCard(*row) for row in rows)

    def card(self, run_id: str) -> RunCard:
        rows = self._database.rows(
            f"SELECT {_CARD.format(size=0)} FROM graphstep_runs WHERE id = ? AND NOT deleted",
            [run_id],
        )
        if not rows:
            raise NotFoundError(f"There is no run {run_id!r}. It may have been deleted.")
        return RunCard(*rows[0])

    def add(self, card: RunCard, parent_seq: int | None = None) -> None:
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO graphstep_runs (id, project, graph, title, status, steps, created,"
                " updated, parent, parent_seq) VALUES (:id, :project, :graph, :title, :status,"
                " :steps, :created, :updated, :parent, :parent_seq)",
                {**vars(card), "parent_seq": parent_seq},
            )

    def progress(self, run_id: str, status: Status, steps: int, when: float) -> None:
        self._update(run_id, status=status, steps=steps, updated=when)

    def rename(self, run_id: str, title: str) -> None:
        title = " ".join(title.split())
        if not 0 < len(title) <= TITLE_LIMIT:
            raise InputError(f"A title needs 1 to {TITLE_LIMIT} characters, not {len(title)}.")
        self._update(run_id, title=title)

    def breakpoints(self, run_id: str) -> tuple[Breakpoint, ...]:
        rows = self._database.rows("SELECT breakpoints FROM graphstep_runs WHERE id = ?", [run_id])
        return tuple(Breakpoint(**point) for (text,) in rows for point in json.loads(text))

    def set_breakpoints(self, run_id: str, points: Sequence[Breakpoint]) -> None:
        self._update(run_id, breakpoints=json.dumps([asdict(point) for point in points]))

    def lineage(self, run_id: str) -> list[tuple[str, int | None]]:
        """The runs whose events make up this one, oldest first, each with its last event."""
        line: list[tuple[str, int | None]] = [(run_id, None)]
        query = "SELECT parent, parent_seq FROM graphstep_runs WHERE id = ? AND parent NOT NULL"
        while rows := self._database.rows(query, [line[-1][0]]):
            line.append(rows[0])
        return line[::-1]

    def family(self, run_id: str) -> list[tuple[str, str | None, int | None, bool]]:
        """Id, parent, last shared event and whether deleted, for all runs with the same root."""
        return self._database.rows(
            "WITH RECURSIVE member (id, depth) AS (SELECT ?, 0 UNION ALL SELECT run.id, depth + 1"
            " FROM member JOIN graphstep_runs AS run ON run.parent = member.id)"
            " SELECT id, parent, parent_seq, deleted FROM member JOIN graphstep_runs USING (id)"
            " ORDER BY depth, created",
            [self.lineage(run_id)[0][0]],
        )

    def hide(self, run_id: str) -> None:
        self._update(run_id, deleted=1)

    def delete(self, run_id: str) -> None:
        """Remove a run. Its forks show its past as theirs, so that goes with the last of them."""
        with self._database.transaction() as connection:
            self.hide(run_id)
            for member, _ in reversed(self.lineage(run_id)):
                if not connection.execute(
                    "DELETE FROM graphstep_runs WHERE id = :id AND deleted"
                    " AND NOT EXISTS (SELECT 1 FROM graphstep_runs WHERE parent = :id)",
                    {"id": member},
                ).rowcount:
                    break
                for table, (column, _) in self._parts().items():
                    connection.execute(f"DELETE FROM {table} WHERE {column} = ?", [member])
        self._database.shrink()

    def _parts(self) -> dict[str, tuple[str, str]]:
        # LangGraph creates its own tables, when a graph is first opened.
        return {table: part for table, part in _PARTS.items() if self._database.has_table(table)}

    def _update(self, run_id: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        with self._database.transaction() as connection:
            if not connection.execute(
                f"UPDATE graphstep_runs SET {assignments} WHERE id = ? AND NOT deleted",
                [*columns.values(), run_id],
            ).rowcount:
                self.card(run_id)
