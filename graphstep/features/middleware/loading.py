"""Loading a variant: its base graph, with one agent built anew."""

from __future__ import annotations

from dataclasses import replace

from graphstep.errors import InputError, LoadError
from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.editing import changed, edited
from graphstep.features.middleware.variants import Variant, variant_of
from graphstep.project.loader import Loaded, Loader
from graphstep.project.settings import Settings


def load_variant(loader: Loader, graph_id: str, settings: Settings | None) -> Loaded:
    variant = variant_of(graph_id)
    base = loader.load(variant.base, settings)
    with base.resources:
        agent = agent_in(base.graph, variant.agent)
        agent = replace(agent, alone=agent.alone or variant.alone)
        try:
            edited(agent.layers, variant.edits)
        except InputError as error:  # Its stored runs can still be read.
            stale = f"These changes to {base.card.title} do not fit its file as that is now."
            raise LoadError(f"{stale} {error}") from None
        graph = changed(agent, variant.edits, variant.faults)
        card = replace(base.card, id=graph_id, title=f"{base.card.title} ({_mark(variant)})")
        if agent.alone and agent.place:  # The examples are inputs of the graph round it.
            card = replace(card, title=f"{agent.place} of {card.title}", examples=())
        return Loaded(card, graph, base.resources.pop_all())


def _mark(variant: Variant) -> str:
    marks = {"changed": variant.edits, "with faults": variant.faults, "alone": variant.alone}
    return ", ".join(mark for mark, applies in marks.items() if applies)
