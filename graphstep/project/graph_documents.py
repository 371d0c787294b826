"""Taking a graph that only a database has, such as a stack or a draft, to another database."""

from __future__ import annotations

import json

from graphstep.errors import NotFoundError
from graphstep.project.schemes import own_id
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.views import Json


def document_of(database: Database, graph_id: str) -> Json:
    """What the database keeps of the graph, or None for one of a project's file."""
    try:
        return json.loads(Documents(database).get(*_kind_and_name(graph_id)))
    except NotFoundError:
        return None


def keep_document(database: Database, graph_id: str, document: Json) -> None:
    """Have a graph load in another database, from what `document_of` gave."""
    Documents(database).put(*_kind_and_name(graph_id), json.dumps(document))


def _kind_and_name(graph_id: str) -> tuple[str, str]:
    name = own_id(graph_id)
    return name.partition(":")[0], name
