"""The list of stored runs."""

from __future__ import annotations

import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from graphstep.errors import InputError, NotFoundError, StorageError
from graphstep.storage.database import Database
from graphstep.storage.journal import Event, Journal
from graphstep.storage.lineage import lineage
from graphstep.storage.pruning import prune, remove
from graphstep.views import ON_OUR_LIBRARIES, Breakpoint, RunCard, Status

TITLE_LIMIT = 200
PROGRAM_ENDED = (
    "The program ended in the middle of this run, as when it is killed. Its last few steps may be"
    " missing. Fork the run to go on."
)

_BATCH = 500
_KEPT_WHOLE = 2
_CARD = "id, project, origin, graph, title, status, steps, created, updated, 0, parent"
# Each table that holds a part of a run: its column for the run, and its bytes in a row.
_PARTS = {
    "graphstep_events": ("run_id", "length(data) + coalesce(length(value), 0)"),
    "graphstep_checkpoints": ("run_id", "length(ns) + length(node) + 80"),
    "graphstep_writes": ("run_id", "length(channel) + length(node) + 80"),
    "graphstep_parts": ("run_id", "length(data) + 40"),
    "graphstep_texts": ("run_id", "length(text)"),
    "graphstep_store": ("owner", "length(value)"),
}


def new_run_id() -> str:
    return secrets.token_hex(8)


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._prefix = database.prefix

    def cards(self, project: str) -> tuple[RunCard, ...]:
        """A project's runs with their sizes, most recently used first."""
        return self.in_detail(self._cards("project = ?", self._prefix + project))

    def all_cards(self) -> list[RunCard]:
        """The runs of every project without their sizes, most recently used first."""
        return self._cards(f"substr(project, 1, {len(self._prefix)}) = ?", self._prefix)

    def _cards(self, condition: str, value: str) -> list[RunCard]:
        query = f"SELECT {_CARD} FROM graphstep_runs WHERE {condition} AND deleted = 0"
        rows = self._database.rows(f"{query} ORDER BY updated DESC", [value])
        return [self.end_if_abandoned(self._card(*row)) for row in rows]

    def in_detail(self, cards: Sequence[RunCard]) -> tuple[RunCard, ...]:
        """The cards with what takes a look at all that is stored for each."""
        sizes: dict[str, int] = {}
        marked: set[str] = set()
        for start in range(0, len(cards), _BATCH):
            ids = [card.id for card in cards[start : start + _BATCH]]
            chosen = f"FROM graphstep_runs AS run WHERE id IN ({', '.join('?' * len(ids))})"
            query = f"SELECT id, CAST({self._size()} AS BIGINT) {chosen}"
            sizes.update(self._database.rows(query, ids))
            marked |= self._on_our_libraries(chosen, ids)
        return tuple(
            replace(card, size=sizes[card.id], on_our_libraries=card.id in marked)
            for card in cards
            if card.id in sizes
        )

    def _on_our_libraries(self, chosen: str, ids: list[str]) -> set[str]:
        """The runs that have that notice, and the forks whose shared past has it."""
        opening = json.dumps({"text": ON_OUR_LIBRARIES}).removesuffix('"}')
        rows = self._database.rows(
            "WITH RECURSIVE past (run, member, upto) AS"
            f" (SELECT id, id, CAST(NULL AS INTEGER) {chosen} UNION SELECT run, parent, parent_seq"
            " FROM past JOIN graphstep_runs ON id = member WHERE parent IS NOT NULL)"
            " SELECT run FROM past WHERE EXISTS (SELECT 1 FROM graphstep_events WHERE"
            " run_id = member AND kind = 'notice' AND seq <= coalesce(upto, seq) AND data LIKE ?)",
            [*ids, opening + "%"],
        )
        return {run_id for (run_id,) in rows}

    def change_mark(self) -> str:
        """A text that changes whenever any run of the database begins, moves or goes."""
        query = "SELECT (SELECT max(updated) FROM graphstep_runs), count(*) FROM graphstep_runs"
        return "{} {}".format(*self._database.rows(query)[0])

    def size_between(self, first: str, last: str) -> int:
        """The bytes of all runs whose projects, as stored, sort between two names."""
        query = (
            f"SELECT coalesce(sum({self._size()}), 0) FROM graphstep_runs AS run"
            " WHERE project BETWEEN ? AND ?"
        )
        return int(self._database.rows(query, [first, last])[0][0])

    def card(self, run_id: str) -> RunCard:
        rows = self._database.rows(
            f"SELECT {_CARD} FROM graphstep_runs WHERE id = ? AND deleted = 0",
            [run_id],
        )
        if not rows or not rows[0][1].startswith(self._prefix):
            raise NotFoundError(f"There is no run {run_id!r}. It may have been deleted.")
        return self._card(*rows[0])

    def card_starting(self, start: str) -> RunCard:
        """The card of the one run whose id begins so."""
        query = "SELECT id FROM graphstep_runs WHERE substr(id, 1, ?) = ? AND deleted = 0 LIMIT 5"
        found = [run_id for (run_id,) in self._database.rows(query, [len(start), start])]
        if not start or (len(found) > 1 and start not in found):
            raise InputError(f"{start!r} is the start of several ids: {', '.join(found)}.")
        return self.card(found[0] if len(found) == 1 else start)

    def add(self, card: RunCard, parent_seq: int | None = None) -> None:
        self._database.change(
            "INSERT INTO graphstep_runs (id, project, graph, title, status, steps, created,"
            " updated, parent, parent_seq, origin) VALUES (:id, :project, :graph, :title, :status,"
            " :steps, :created, :updated, :parent, :parent_seq, :origin)",
            {
                **vars(card),
                "project": self._prefix + card.project,
                "title": _on_one_line(card.title),
                "parent_seq": parent_seq,
            },
        )

    def progress(self, run_id: str, status: Status, steps: int, when: float) -> None:
        self._update(run_id, status=status, steps=steps, updated=when)

    def cut_short(self, run_id: str, why: str, when: float) -> None:
        """End a watched program's run after its last stored event. Call it in a transaction."""
        journal = Journal(self._database)
        seq = journal.last_seq(run_id) or 0
        notice = Event(run_id, seq + 1, "notice", {"text": why})
        journal.append(
            [(notice, None), (Event(run_id, seq + 2, "end", {"status": "stopped"}), None)]
        )
        self._update(run_id, status="stopped", updated=when)

    def end_if_abandoned(self, card: RunCard) -> RunCard:
        """The card as it is, once a run whose program died in mid-run has been stopped.

        Only a watched program stores a run as running, and it holds the run's claim meanwhile.
        """
        database = self._database
        if card.status != "running":
            return card
        # A database that cannot be written is still listed, and a deleted run soon is not.
        with suppress(StorageError, NotFoundError):
            if not database.claim(card.id):
                return card
            try:
                with database.transaction():
                    if (card := self.card(card.id)).status == "running":
                        self.cut_short(card.id, PROGRAM_ENDED, card.updated)
            finally:
                database.give_up(card.id)
        return replace(card, status="stopped") if card.status == "running" else card

    def has(self, run_id: str) -> bool:
        query = "SELECT 1 FROM graphstep_runs WHERE id = ? AND deleted = 0"
        return bool(self._database.rows(query, [run_id]))

    def set_position(self, run_id: str, position: str) -> None:
        """Note where a watched program's thread is, for its next turn to find the run."""
        self._update(run_id, position=position)

    def at_position(self, project: str, positions: Sequence[str]) -> str | None:
        """The run whose program has left it at the first of these positions that any has."""
        query = "SELECT id, project FROM graphstep_runs WHERE position = ? AND deleted = 0"
        rows = (row for position in positions for row in self._database.rows(query, [position]))
        return next((run for run, owner in rows if owner == self._prefix + project), None)

    def rename(self, run_id: str, title: str) -> None:
        title = _on_one_line(title)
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
        return lineage(self._database, run_id)

    def family(self, run_id: str) -> list[tuple[str, str | None, int | None, bool]]:
        """Id, parent, last shared event and whether deleted, for all runs with the same root."""
        return self._database.rows(
            "WITH RECURSIVE member (id, depth) AS (SELECT CAST(? AS TEXT), 0"
            " UNION ALL SELECT run.id, depth + 1 FROM"
            " member JOIN graphstep_runs AS run ON run.parent = member.id)"
            " SELECT id, parent, parent_seq, deleted FROM member JOIN graphstep_runs USING (id)"
            " ORDER BY depth, created",
            [self.lineage(run_id)[0][0]],
        )

    def delete(self, run_id: str) -> None:
        """Remove a run. The past that its forks show as theirs goes with the last of them."""
        self.card(run_id)
        hide = "UPDATE graphstep_runs SET deleted = 1, title = id WHERE id = ?"
        self._database.change_anyway(hide, [run_id])
        self.finish_deleting()
        self._database.shrink()

    def hide(self, run_id: str) -> None:
        """Delete a run, but keep it whole until its last fork goes, for the forks to replay."""
        self._update(run_id, deleted=_KEPT_WHOLE, title="")
        self.finish_deleting()

    def finish_deleting(self) -> None:
        """Remove what no fork shares of deleted runs, also after a delete that was cut short.

        A deleted run has a title until it is cut down to its shared past.
        """
        database = self._database
        query = (
            "SELECT id, parent FROM graphstep_runs AS run WHERE deleted <> 0 AND (title <> ''"
            " OR NOT EXISTS (SELECT 1 FROM graphstep_runs WHERE parent = run.id))"
        )
        while rows := database.rows(f"{query} LIMIT 1"):
            self._purge(*rows[0])

    def _purge(self, run_id: str, parent: str | None) -> None:
        database, journal = self._database, Journal(self._database)
        query = "SELECT id, parent_seq FROM graphstep_runs WHERE parent = ?"
        if forks := database.rows(query, [run_id]):
            starts = [event for fork, seq in forks for event in journal.events(fork, seq + 1)]
            prune(database, run_id, max(seq for _, seq in forks), starts)
            done = "UPDATE graphstep_runs SET title = '', breakpoints = '[]' WHERE id = ?"
            database.change_anyway(done, [run_id])
            return
        remove(database, [run_id])
        # Less of a deleted parent may be shared from now on.
        again = "UPDATE graphstep_runs SET title = id WHERE id = ? AND deleted = 1"
        database.change_anyway(again, [parent])
        database.change_anyway("DELETE FROM graphstep_runs WHERE id = ?", [run_id])

    def move(self, run_id: str, project: str) -> None:
        self._update(run_id, project=self._prefix + project)

    def rename_project(self, old: str, new: str) -> None:
        query = "UPDATE graphstep_runs SET project = ? WHERE project = ?"
        self._database.change(query, [self._prefix + new, self._prefix + old])

    def delete_project(self, project: str) -> None:
        """Remove all runs that are listed under a project. No other run may be a fork of one."""
        database, listed = self._database, "FROM graphstep_runs WHERE project = ?"
        remove(
            database,
            [run for (run,) in database.rows(f"SELECT id {listed}", [self._prefix + project])],
        )
        database.change_anyway(f"DELETE {listed}", [self._prefix + project])
        database.shrink()

    def projects_between(self, first: str, last: str) -> list[str]:
        """The projects that have runs, and whose names sort between two others."""
        query = "SELECT DISTINCT project FROM graphstep_runs WHERE project BETWEEN ? AND ?"
        rows = self._database.rows(query, [self._prefix + first, self._prefix + last])
        return [project.removeprefix(self._prefix) for (project,) in rows]

    def _card(self, run_id: str, project: str, origin: str, *rest: Any) -> RunCard:
        return RunCard(run_id, project.removeprefix(self._prefix), *rest, origin=origin)  # type: ignore[misc]

    def _size(self) -> str:
        return " + ".join(
            f"(SELECT coalesce(sum({length}), 0) FROM {table} WHERE {column} = run.id)"
            for table, (column, length) in self._parts().items()
        )

    def _parts(self) -> dict[str, tuple[str, str]]:
        # LangGraph creates its own tables, when a graph is first opened.
        sizes = self._database.backend.checkpoint_sizes
        theirs = {table: ("thread_id", size) for table, size in sizes.items()}
        return _PARTS | theirs if all(map(self._database.has_table, theirs)) else _PARTS

    def _update(self, run_id: str, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        query = (
            f"UPDATE graphstep_runs SET {assignments} WHERE id = ? AND deleted = 0"
            f" AND substr(project, 1, {len(self._prefix)}) = ?"
        )
        if not self._database.change(query, [*columns.values(), run_id, self._prefix]):
            self.card(run_id)


def _on_one_line(title: str) -> str:
    return " ".join(title.replace("\0", " ").split())
