"""The versions of stacks and drafts. A graph id names one by its text, so that its runs reopen.

None is ever deleted: its address may be someone's only copy.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from graphstep.errors import NotFoundError
from graphstep.features.codegen.files import slug
from graphstep.features.codegen.forms import Part
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.views import Json

_DIGITS = 12

_Thing = TypeVar("_Thing", bound=Part)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Versions(Generic[_Thing]):
    kind: str
    """The kind of its documents in the database, and the scheme of its graph ids."""
    page: str
    """The title of the page on which such a thing is made."""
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
                f"This address names a {self.kind} that is in another database. To pass a"
                f" {self.kind} on, use Share on the {self.page} page."
            ) from None
