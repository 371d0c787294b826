"""Model calls as a screen shows them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from graphstep.engine.resources import Resources
from graphstep.inspection.messages import message_view
from graphstep.providers.dialects import ASKED_FOR_TOOL
from graphstep.storage.journal import Event
from graphstep.views import ModelCall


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
