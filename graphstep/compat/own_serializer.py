"""What a graph's own checkpointer makes of a value."""

from __future__ import annotations

import logging
from contextvars import ContextVar
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.pregel import Pregel

_is_trying: ContextVar[bool] = ContextVar("graphstep_round_trip", default=False)
# Its warnings are about checkpoints that the user's graph reads, and this is none.
logging.getLogger(jsonplus.__name__).addFilter(lambda _: not _is_trying.get())


def own_serializer(graph: Pregel[Any]) -> SerializerProtocol:
    """A graph's checkpointer's serializer, or the default, with the classes that it may read."""
    given = graph.checkpointer
    saver: Any = given if isinstance(given, BaseCheckpointSaver) else BaseCheckpointSaver()
    if limited := getattr(graph, "_apply_checkpointer_allowlist", None):
        saver = limited(saver)
    serializer: SerializerProtocol = saver.serde
    return serializer


def round_trip(serializer: SerializerProtocol, value: object) -> object:
    """Raises whatever the serializer does."""
    token = _is_trying.set(True)
    try:
        return serializer.loads_typed(serializer.dumps_typed(value))
    finally:
        _is_trying.reset(token)


def read_back(serializer: SerializerProtocol, value: object) -> object:
    """A value that the serializer refuses stays as it is: no plain run comes that far with it."""
    try:
        return round_trip(serializer, value)
    except Exception:  # With `pickle_fallback`, that may be anything.
        return value
