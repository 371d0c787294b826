"""Chat models that graphstep supplies. Importing this package imports no LangChain."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def chat_model(
    *, cheap: bool = False, endless_tool_calls: bool = False, offline_name: str = ""
) -> BaseChatModel:
    """The model that was chosen for whichever run calls it: by default the offline one.

    `cheap` asks for the run's second model, meant for summaries and tool selection. With
    `endless_tool_calls` it is always offline, and never settles for an answer while it has a
    tool to call. `offline_name` tells it from other offline models in a trace.
    """
    from graphstep.models.following import FollowingModel

    model = FollowingModel(cheap=cheap, endless_tool_calls=endless_tool_calls)
    return model.model_copy(update={"model_name": offline_name}) if offline_name else model
