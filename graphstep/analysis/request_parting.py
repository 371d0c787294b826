"""The first model call at which two runs asked differently."""

from __future__ import annotations

from collections import Counter
from typing import Any

from graphstep.analysis import views
from graphstep.analysis.anonymous import Anonymous
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.request_changes import Said, request_changes, said_in
from graphstep.storage.journal import Event


class _Requests:
    """Reads the requests of one run. A message that is sent again is read once."""

    def __init__(self, inspector: Inspector, since: int, anonymous: Anonymous) -> None:
        self._resources = inspector.resources
        self._anonymous = anonymous
        self._read: dict[str, Any] = {}
        self.calls: dict[tuple[str, int], tuple[int, Event]] = {}
        """Each call with its number, by its task and its place among that task's calls."""
        made: Counter[str] = Counter()
        for number, call in enumerate(inspector.history.model_calls, 1):
            if call.seq > since:
                self.calls[call["key"], made[call["key"]]] = number, call
                # A try that failed has the place of the try that follows it.
                made[call["key"]] += "error" not in call.data

    def of(self, call: Event) -> tuple[str, list[Said]]:
        settings, *messages = digests = self._resources.value(call)["texts"]
        new = [digest for digest in dict.fromkeys(digests) if digest not in self._read]
        for digest, text in zip(new, self._resources.journal.texts(call.run_id, new), strict=True):
            self._read[digest] = text if digest == settings else self._message(text)
        return self._read[settings], [self._read[digest] for digest in messages]

    def _message(self, text: str) -> Said:
        role, words = said_in(text)
        return Said(role, self._anonymous(words))


def request_parting(
    first: Inspector, second: Inspector, since: int, parting: views.Parting | None
) -> views.RequestParting | None:
    """Once the runs have parted their conversations differ anyway, and no longer count."""
    anonymous = Anonymous(first, second)
    one, other = (_Requests(side, since, anonymous) for side in (first, second))
    steps = {key: number for number, key in enumerate(first.history.completed, 1)}
    for place, (number, call) in one.calls.items():
        twin_number, twin = other.calls.get(place, (0, call))
        if call["request"] == twin["request"]:
            continue
        step = steps.get(call["key"], len(steps) + 1)
        is_cause = parting is None or step <= parting.step
        sides = one.of(call), other.of(twin)
        settings, messages = [side[0] for side in sides], [side[1] for side in sides]
        if found := request_changes(settings, messages, conversation=is_cause):
            return views.RequestParting(step, call["name"], (number, twin_number), found)
    return None
