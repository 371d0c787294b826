"""Drafts as graphs."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from graphstep.features.builder.checks import require_finished
from graphstep.features.builder.metering import meter_functions
from graphstep.features.builder.model import Draft, read_draft
from graphstep.features.builder.source import source
from graphstep.features.builder.trust import require_accepted
from graphstep.features.codegen.execution import graph_from, loaded
from graphstep.features.codegen.snippets.classifier import OfflineClassifier
from graphstep.features.codegen.stack import DEMO_TOOLS
from graphstep.features.codegen.versions import Versions
from graphstep.models import chat_model
from graphstep.project.loader import Loaded, Loader
from graphstep.project.settings import Settings

DRAFTS = Versions(
    "draft", "Builder", read_draft, lambda draft: json.dumps(draft.document(), ensure_ascii=False)
)


def build_graph(draft: Draft, model: Callable[..., object] = chat_model) -> Any:
    """Compile a draft's graph. This is the one place where anything of a draft is run."""
    require_finished(draft)
    require_accepted(draft)
    text, written = source(draft)

    def supply(name: str) -> object:
        if name == "classifier":
            return OfflineClassifier()
        return DEMO_TOOLS[name] if name in DEMO_TOOLS else model(cheap=name == "helper_model")

    metering = partial(meter_functions, names=written.metered)
    return graph_from(text, lambda module: module.build(*map(supply, written.needs)), metering)


def load_draft(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    draft = DRAFTS.kept(loader.database, graph_id)
    return loaded(draft.card(graph_id), build_graph(draft))
