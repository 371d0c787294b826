"""Saying how many runs an experiment makes, and whether they may cost money."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from langchain_core.language_models import BaseChatModel

from graphstep.common.phrases import counted
from graphstep.compat.graphs import AnyGraph
from graphstep.features.experiments.views import Design, Estimate
from graphstep.models.offline import OfflineModel
from graphstep.models.providers.choice import ModelChoice
from graphstep.project.run_models import follows_choice
from graphstep.structure.reach import reach_all


def estimate(
    design: Design, runs: int, graphs: Sequence[AnyGraph], model: ModelChoice | None, *, own: bool
) -> Estimate:
    """`own` graphs are the user's, whose nodes may make a model, or do anything else."""
    models = tuple(dict.fromkeys(name for graph in graphs for name in _paid(graph, model)))
    text = f"This makes {counted(runs, 'run')}."
    if models:
        text += (
            f" Each may call {' and '.join(models)} up to {design.max_model_calls:,} times,"
            " at the provider's price. No reply is reused."
        )
    elif own:
        text += " Each runs your own code, with whatever models and tools that calls."
    return Estimate(runs, models, text)


def _paid(graph: AnyGraph, chosen: ModelChoice | None) -> Iterator[str]:
    if chosen and follows_choice(graph):
        yield f"{chosen.model} ({chosen.place})"
    for thing in reach_all(graph):
        if isinstance(thing, BaseChatModel) and not isinstance(thing, OfflineModel):
            name = getattr(thing, "model_name", None) or getattr(thing, "model", None)
            yield name if isinstance(name, str) else type(thing).__name__
