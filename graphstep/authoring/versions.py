"""The versions of stacks and drafts. A graph id names one by its text, so that its runs reopen."""

from __future__ import annotations

import hashlib
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from graphstep.authoring.files import slug
from graphstep.authoring.forms import Part
from graphstep.errors import NotFoundError
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.views import Json

SAVED_STACK = "saved stack"
"""The kind of document that holds the graph id of a stack, under its title."""
UNUSED_DAYS = 30

_DIGITS = 12
_DIGEST = re.compile(f"-([0-9a-f]{{{_DIGITS}}})\\b")
_MENTIONS = (
    "SELECT graph FROM graphstep_runs"
    " UNION SELECT text FROM graphstep_documents WHERE kind = ? OR kind LIKE ?"
)

_Thing = TypeVar("_Thing", bound=Part)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Versions(Generic[_Thing]):
    kind: str
    """Of its documents, and the scheme of its graph ids."""
    page: str
    """Where one is made."""
    read: Callable[[Json], _Thing]
    as_text: Callable[[_Thing], str]

    def keep(self, database: Database, thing: _Thing) -> str:
        """Store this version, and return its graph id."""
        text = self.as_text(thing)
        graph_id = f"{self.kind}:{slug(vars(thing)['title'])}-{digest(text)}"
        Documents(database).put(self.kind, graph_id, text)
        return graph_id

    def kept(self, database: Database, graph_id: str) -> _Thing:
        try:
            return self.read(json.loads(Documents(database).get(self.kind, graph_id)))
        except NotFoundError:
            raise NotFoundError(
                f"This address names a {self.kind} that is in another database, or that had no run"
                f" and went unused for {UNUSED_DAYS} days. To pass a {self.kind} on, use Share on"
                f" the {self.page} page."
            ) from None

    def prune(self, database: Database) -> None:
        """Delete those long unused, unless a run, an experiment or a saved stack names them."""
        documents = Documents(database)
        query = "SELECT name FROM graphstep_documents WHERE kind = ? AND updated < ?"
        old = [documents.stored_as(self.kind), time.time() - UNUSED_DAYS * 24 * 3600]
        if not database.rows(f"{query} LIMIT 1", old):
            return
        with database.transaction(alone=True):
            kinds = [documents.stored_as(kind) for kind in (SAVED_STACK, "experiment of %")]
            # By digest, since an id may stand inside a variant's, or be escaped in JSON.
            named = set(_DIGEST.findall(" ".join(t for (t,) in database.rows(_MENTIONS, kinds))))
            for (graph_id,) in database.rows(query, old):
                if graph_id[-_DIGITS:] not in named:
                    documents.delete(self.kind, graph_id)
