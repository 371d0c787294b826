"""Keeping long texts from a visitor's PII layers.

A regular expression holds Python's interpreter lock while it searches, and its time may grow with
the square of the text. LangChain has no public place between a message and the detector.
"""

from __future__ import annotations

from typing import Any

from langchain.agents.middleware import PIIMiddleware

from graphstep.models.providers.running import is_charged


def limit_searched_text(characters: int) -> None:
    """Once in a process."""
    plain = PIIMiddleware._process_content

    def process(self: Any, content: Any) -> Any:
        if is_charged() and len(content if isinstance(content, str) else str(content)) > characters:
            raise ValueError(
                f"In this workshop, a PII layer searches messages of up to {characters:,}"
                " characters, and this one is longer."
            )
        return plain(self, content)

    PIIMiddleware._process_content = process  # type: ignore[method-assign]
