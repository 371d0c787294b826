"""Named texts that users make, such as stacks and drafts."""

from __future__ import annotations

import time

from graphstep.errors import NotFoundError
from graphstep.storage.database import Database


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stored_as(self, kind: str) -> str:
        """What the table calls a kind, for a query of one's own."""
        return self._database.prefix + kind

    def put(self, kind: str, name: str, text: str) -> None:
        self._database.change(
            "INSERT INTO graphstep_documents VALUES (?, ?, ?, ?) ON CONFLICT (kind, name)"
            " DO UPDATE SET text = excluded.text, updated = excluded.updated",
            [self.stored_as(kind), name, text, time.time()],
        )

    def get(self, kind: str, name: str) -> str:
        query = "SELECT text FROM graphstep_documents WHERE kind = ? AND name = ?"
        for (text,) in self._database.rows(query, [self.stored_as(kind), name]):
            return str(text)
        raise NotFoundError(f"There is no {kind} called {name!r}.")

    def names(self, kind: str) -> tuple[str, ...]:
        """The most recently saved first."""
        query = "SELECT name FROM graphstep_documents WHERE kind = ? ORDER BY updated DESC"
        return tuple(name for (name,) in self._database.rows(query, [self.stored_as(kind)]))

    def delete(self, kind: str, name: str) -> None:
        query = "DELETE FROM graphstep_documents WHERE kind = ? AND name = ?"
        self._database.change(query, [self.stored_as(kind), name])
