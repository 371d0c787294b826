"""Chat models that graphstep supplies. Importing this package imports no LangChain."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


def chat_model(*, endless_tool_calls: bool = False) -> BaseChatModel:
    """The model that the gallery's graphs use: the offline one, which needs no key.

    With `endless_tool_calls` it never settles for an answer while it has a tool to call.
    """
    from graphstep.models.offline import OfflineModel

    return OfflineModel(endless_tool_calls=endless_tool_calls)
