"""The shown run as a `Workspace`, in the app. All who follow it share one.

However many they are, the worker is asked each thing once for each change of the run.
"""

from __future__ import annotations

import threading
import time
from functools import cache
from typing import Any

from graphstep.errors import NotFoundError
from graphstep.features.workshop.api import NOT_SHOWN, Teaching
from graphstep.features.workshop.visitors import Visitor
from graphstep.features.workshop.workspace import VisitorWorkspace
from graphstep.views import RunView
from graphstep.worker.api import Freshness, Workspace
from graphstep.worker.client import Client
from graphstep.worker.services import Call

FRESH_SECONDS = 0.2

# It asks as a visitor, so whatever it keeps is fit for any of them.
_ANYONE = Visitor("audience")
_MOST_ANSWERS = 256


class Audience(Workspace):
    def __init__(self, visitors: Workspace) -> None:
        self._visitors = visitors
        self._teaching = visitors.service(Teaching)
        self._lock = threading.RLock()
        self._shown: RunView | None = None
        self._asked = -FRESH_SECONDS
        self._answers: dict[str, Any] = {}

    def shown(self) -> RunView | None:
        """The shown run, as it was at most a moment ago."""
        with self._lock:
            if time.monotonic() - self._asked >= FRESH_SECONDS:
                shown = self._teaching.shown()
                # A running node's tokens and prints come with no change of the view.
                if shown != self._shown or (shown and shown.running):
                    self._shown, self._answers = shown, {}
                self._asked = time.monotonic()
            return self._shown

    def is_showing(self, run_id: str) -> bool:
        shown = self.shown()
        return shown is not None and shown.card.id == run_id

    def reload(self, *, force: bool = False) -> Freshness:
        return self._visitors.reload()

    def send(self, call: Call) -> Any:
        with self._lock:
            shown = self.shown()
            if call.name == Workspace.run.__qualname__:
                if shown is None or shown.card.id != call.arguments["run_id"]:
                    raise NotFoundError(NOT_SHOWN)
                return shown
            if (key := repr(call)) not in self._answers:
                if len(self._answers) >= _MOST_ANSWERS:
                    self._answers.clear()
                try:
                    self._answers[key] = self._teaching.watch(call)
                except NotFoundError:  # The teacher may just have moved on.
                    self._asked = -FRESH_SECONDS
                    raise
            return self._answers[key]


@cache
def audience_of(shared: Client) -> Audience:
    return Audience(VisitorWorkspace(shared, _ANYONE))
