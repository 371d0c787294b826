"""The chat models that a graph can be seen to use, before it runs."""

from __future__ import annotations

from collections.abc import Iterator

from langchain_core.language_models import BaseChatModel

from graphstep.compat.graphs import AnyGraph
from graphstep.engine.layers.request_summary import model_name
from graphstep.structure import code
from graphstep.structure.reach import reach_all, user_functions
from graphstep.worker.models.api import ModelsInUse


def models_of(graph: AnyGraph) -> ModelsInUse:
    from graphstep.models.following import FollowingModel  # A reload should not wait for this.

    things = list(reach_all(graph))
    models = [thing for thing in things if isinstance(thing, BaseChatModel)]
    own = [model for model in models if not type(model).__module__.startswith("graphstep.")]
    return ModelsInUse(
        follows_choice=any(isinstance(model, FollowingModel) for model in models),
        own=tuple(dict.fromkeys(map(model_name, own))),
        makes_more=any(_model_makers(things)),
    )


def _model_makers(things: list[object]) -> Iterator[bool]:
    """For each thing that the user's code names, whether calling that makes a chat model."""
    for function in user_functions(things):
        yield "init_chat_model" in code.words(function)
        for value, _ in code.references(function, {}):
            yield isinstance(value, type) and BaseChatModel in value.__mro__
