"""How LangGraph's stores differ from each other, as far as a node can tell."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

_SQLITE = "langgraph.store.sqlite.base"
_POSTGRES = "langgraph.store.postgres.base"


@dataclass(frozen=True)
class StoreHabits:
    shares_objects: bool = False
    """It hands out the very objects that it was given, so a change in place is a write."""
    to_json: Callable[[Any], str | bytes] | None = None
    """For a database: what it writes a value with. It lists the newest item first."""
    keeps_created_at: bool = False
    """Overwriting an item leaves the time at which it was created."""
    now: Callable[[], datetime] = lambda: datetime.now(UTC)


def habits_of(store: BaseStore | None) -> StoreHabits:
    """With no store, those of the one that `langgraph dev` provides."""
    if store is None or isinstance(store, InMemoryStore):
        return StoreHabits(shares_objects=True)
    modules = {kind.__module__ for kind in type(store).__mro__}
    if _POSTGRES in modules:
        return StoreHabits(to_json=json.dumps, keeps_created_at=True)
    if _SQLITE in modules:
        return StoreHabits(to_json=sys.modules[_SQLITE].orjson.dumps, now=_sqlite_now)
    return StoreHabits()


def _sqlite_now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)
