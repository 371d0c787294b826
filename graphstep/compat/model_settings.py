"""The settings that LangChain gathers for a call of a chat model."""

from __future__ import annotations

from collections.abc import Mapping


def model_type(settings: Mapping[str, object]) -> str:
    """What the model calls its own kind, such as `openai-chat`."""
    return str(settings.get("_type"))
