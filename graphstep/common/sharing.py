"""Whether this app and its workers are shared with guests, who must not reach the server itself.

Whoever opens the app to guests says so in an environment variable, which its workers inherit.
"""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass

VARIABLE = "GRAPHSTEP_SHARED"


@dataclass(frozen=True)
class Sharing:
    pattern_ways: int
    """In how many ways a regular expression that someone has typed may match one text."""
    details: str = ""
    """The further settings of whoever shares the app, in a form of their own."""

    def announce(self) -> None:
        """Make these the settings of this process, and of the workers that it starts."""
        os.environ[VARIABLE] = json.dumps(asdict(self))


def sharing() -> Sharing | None:
    """The settings of a shared app, or None if its owner is the only user."""
    text = os.environ.get(VARIABLE)
    return Sharing(**json.loads(text)) if text else None


def is_shared() -> bool:
    return bool(os.environ.get(VARIABLE))
