"""Model calls as a screen shows them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from graphstep.analysis.messages import message_view
from graphstep.engine.history import History, upto
from graphstep.engine.resources import Resources
from graphstep.models.providers.dialects import ASKED_FOR_TOOL
from graphstep.storage.journal import Event
from graphstep.views import ModelCall


def number_for(history: History, steps: Sequence[Event], seq: int) -> int:
    """The number of the model call to show for some steps, of those made by `seq`; 0 for none.

    It is their own last call, or else the last that is nearest to them in the tree of tasks.
    A parallel task's may be later, and must not be taken for theirs.
    """
    calls = history.model_calls
    made = range(upto(calls, seq), 0, -1)
    own = {step["key"] for step in steps}
    around = _around(history, steps[-1]["key"]) if steps else ()
    for scopes in (own, *({scope} for scope in around)):
        for number in made:
            key = calls[number - 1]["key"]
            if key in scopes or (scopes is not own and scopes & {*_around(history, key)}):
                return number
    return len(made)


def _around(history: History, key: str) -> Iterator[str]:
    """The keys of a task, of the graph that it is in, of that graph's caller, and so on."""
    yield key
    frame = history.last_step[key]["frame"] if key in history.last_step else None
    while frame and (boundary := history.boundaries[frame][0]).get("caller"):
        yield from (f"in {frame}", boundary["caller"])
        frame = boundary["outer"]


def recorded_call(resources: Resources, event: Event, number: int, total: int) -> ModelCall:
    value = resources.value(event)
    replies = value["replies"]
    metadata = getattr(replies[0], "response_metadata", {}) if replies else {}
    return ModelCall(
        number,
        total,
        event["name"],
        event["model"],
        **request_fields(resources.journal.texts(event.run_id, value["texts"])),
        reply=message_view(replies[0], None) if replies else None,
        error=event.get("error", ""),
        seconds=event["seconds"],
        origin=event["origin"],
        asked_for_tool=str(metadata.get(ASKED_FOR_TOOL, "")),
        **event["tokens"],
    )


def request_fields(texts: Sequence[str]) -> dict[str, Any]:
    """From a request's JSON texts: its settings first, then each message."""
    settings, *messages = map(json.loads, texts)
    tools = settings.pop("tools", None) or ()
    return {
        "request": tuple(message_view(message, None) for message in messages),
        "tools": tuple(tools),
        "settings": {
            name: value
            for name, value in settings.items()
            if value is not None and not name.startswith("_")
        },
    }
