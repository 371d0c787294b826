"""Telling from a stored error's text that a model failed for its account or its endpoint."""

from __future__ import annotations

import re

OVER_BUDGET = "NoCallsLeft"
"""The name of a workshop's error for a spent budget. Only a workshop's worker imports its class."""
SIMULATED = "a simulated fault"
"""An error that says so is part of what is being tried."""

_OUTAGE = re.compile(
    rf"{OVER_BUDGET}:|\w+: Error code: (40[1-48]|429|5\d\d)\b"
    r"|(OpenAI|Anthropic|API|Model|StreamChunk)(Authentication|RateLimit|Connection|Timeout)Error:"
)


def reads_as_outage(text: str) -> bool:
    """`text` is the name of the error's class, a colon and its message."""
    return SIMULATED not in text and bool(_OUTAGE.match(text))
