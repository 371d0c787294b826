"""Drafts as graphs. A draft's id names its text, which is kept so that its runs reopen."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from graphstep.authoring.drafts.checks import require_finished
from graphstep.authoring.drafts.files import SCHEME
from graphstep.authoring.drafts.metering import meter_functions
from graphstep.authoring.drafts.model import Draft, read_draft
from graphstep.authoring.drafts.source import source
from graphstep.authoring.drafts.trust import require_accepted
from graphstep.authoring.execution import module_of
from graphstep.authoring.files import slug
from graphstep.authoring.snippets.classifier import OfflineClassifier
from graphstep.authoring.stack import DEMO_TOOLS
from graphstep.errors import NotFoundError
from graphstep.models import chat_model
from graphstep.projects.loader import Loaded, Loader
from graphstep.projects.settings import Settings
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents

_KIND = "draft"


def as_text(draft: Draft) -> str:
    return json.dumps(draft.document(), ensure_ascii=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def keep(database: Database, draft: Draft) -> str:
    """Store this version of a draft, and return its graph id."""
    text = as_text(draft)
    graph_id = f"{SCHEME}{slug(draft.title)}-{digest(text)}"
    Documents(database).put(_KIND, graph_id, text)
    return graph_id


def kept(database: Database, graph_id: str) -> Draft:
    try:
        return read_draft(json.loads(Documents(database).get(_KIND, graph_id)))
    except NotFoundError:
        raise NotFoundError(
            "This address names a draft that is in another database. To pass a draft on, use"
            " Share on the Builder page."
        ) from None


def build_graph(draft: Draft, model: Callable[..., object] = chat_model) -> Any:
    """The compiled graph. This is the one place where anything of a draft is run."""
    require_finished(draft)
    require_accepted(draft)
    text, written = source(draft)
    module = module_of(text, partial(meter_functions, names=written.metered))

    def supply(name: str) -> object:
        if name == "classifier":
            return OfflineClassifier()
        return DEMO_TOOLS[name] if name in DEMO_TOOLS else model(cheap=name == "helper_model")

    return module.build(*map(supply, written.needs))


def load_draft(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    draft = kept(loader.database, graph_id)
    return Loaded(draft.card(graph_id), build_graph(draft))
