"""The model objects that an open run has called, so that one can be asked again by itself."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.language_models import BaseChatModel

from graphstep.engine.history import History

_MOST = 64


@dataclass(frozen=True)
class Callee:
    """A model, with all that it was given besides the messages."""

    model: BaseChatModel
    stop: Any
    options: Mapping[str, Any]
    loop: asyncio.AbstractEventLoop | None
    """The loop that it was called on, to which its client may belong."""


_of_runs: WeakKeyDictionary[History, OrderedDict[str, Callee]] = WeakKeyDictionary()


def remember(history: History, settings: str, callee: Callee) -> None:
    """Keep it by the digest of its settings, for as long as the run is in memory."""
    known = _of_runs.setdefault(history, OrderedDict())
    known.pop(settings, None)
    known[settings] = callee
    if len(known) > _MOST:
        known.popitem(last=False)


def recall(history: History, settings: str) -> Callee | None:
    known = _of_runs.get(history)
    return known.get(settings) if known else None
