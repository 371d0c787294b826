"""A serialized value, as LangGraph's serializers give it and databases hold it."""

from __future__ import annotations

from typing import NamedTuple


class Encoded(NamedTuple):
    type: str
    data: bytes
