"""The conversation with one screen in a browser.

Streamlit drops some of a burst of clicks and repeats others. So the browser numbers its events
and sends all that have not been acknowledged, and each number is carried out once. It also says
what it already has, and is sent only the rest.
"""

from __future__ import annotations

import hashlib
import itertools
import secrets
import threading
from collections.abc import Mapping
from typing import Any

from components.screen.events import Event


class Link:
    def __init__(self, replaced: Link | None = None) -> None:
        """With the link that it `replaced`, it can tell the browser which events that one got."""
        # After a restart of the app, a browser repeats its last log. The token disowns it.
        self.token = secrets.token_hex(16)
        self.lock = threading.Lock()
        """Held for a whole rerun: Streamlit may begin one before the last has ended."""
        self._log: Mapping[str, Any] = {}
        self._handled: dict[str, int] = replaced._handled if replaced else {}
        self._client: str = replaced._client if replaced else ""
        self._serials = itertools.count(1)

    def receive(self, log: Mapping[str, Any] | None) -> list[Event]:
        """The events of the log that have not been seen before."""
        self._log = log if log and log["token"] == self.token else {}
        if not self._log:
            return []
        client = self._client = self._log["client"]
        fresh = [each for each in self._log["events"] if each["seq"] > self._handled.get(client, 0)]
        if fresh:
            self._handled[client] = fresh[-1]["seq"]
        return [
            Event(each["action"], each.get("value"), each.get("typed", {}), each is fresh[-1])
            for each in fresh
        ]

    def receipt(self) -> dict[str, object]:
        """The head of a reply. Its serial lets the browser drop one that was overtaken."""
        client, ack = self._client, self._handled.get(self._client, 0)
        return {"token": self.token, "client": client, "ack": ack, "serial": next(self._serials)}

    def moments_held(self, run_id: str) -> int:
        """How many of the run's moments the browser has."""
        return int(self._log["moments"]) if self._log.get("run") == run_id else 0

    def parts(self, **bodies: str) -> dict[str, dict[str, str]]:
        """Each part's digest, and its body unless the browser has it."""
        held = self._log.get("parts", {})
        parts = {}
        for name, body in bodies.items():
            digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()[:16]
            parts[name] = {"digest": digest} | ({} if held.get(name) == digest else {"body": body})
        return parts
