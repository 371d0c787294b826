"""Which texts inside an object, such as a client or its settings, are not to be stored."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from graphstep.common.secrets import is_secret, is_secret_name
from graphstep.storage.values.losses import Withheld

# A setting is short. Searching each document of a state by shape would slow every step.
_LONGEST_SETTING = 4_000


def without_secrets(items: list[Any]) -> list[Any]:
    """Of keys and values in turn, withhold each text that its key names as a secret."""
    return [
        Withheld(item)
        if index % 2
        and type(item) in (str, bytes)
        and is_secret_name(items[index - 1])
        and is_secret(items[index - 1], item)
        else item
        for index, item in enumerate(items)
    ]


def shows_secret(value: object) -> bool:
    """Whether it is a text with a secret's shape in it, such as a URL with a password."""
    return type(value) is str and len(value) <= _LONGEST_SETTING and _has_shape(value)


@lru_cache(maxsize=4096)
def _has_shape(text: str) -> bool:
    return is_secret(None, text)
