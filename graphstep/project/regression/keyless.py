"""Running code that wants a key only to set up a client which a replay never uses."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import TypeVar
from unittest.mock import patch

T = TypeVar("T")

PLACEHOLDER = "no-key-is-needed-to-replay"
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET|PASSWORD)\b")


def without_keys(attempt: Callable[[], T]) -> T:
    """Call `attempt`, and again with a placeholder for each key that its error asks for.

    No other variable is set, since code may choose its model by the keys that it finds.
    """
    with patch.dict(os.environ):
        while True:
            try:
                return attempt()
            except Exception as error:
                if not (wanted := keys_wanted(error)):
                    raise
                os.environ.update(dict.fromkeys(wanted, PLACEHOLDER))


def keys_wanted(error: BaseException | None) -> list[str]:
    """Name the variables that an error speaks of, and that are not set."""
    said = f"{error} {error and error.__cause__}"
    return [name for name in _VARIABLE.findall(said) if not os.environ.get(name)]
