"""Model calls as a screen shows them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from graphstep.analysis.messages import message_view
from graphstep.engine.history import History, upto
from graphstep.engine.resources import Resources
from graphstep.models.providers.dialects import ASKED_FOR_TOOL
from graphstep.models.providers.usage import token_parts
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


def recorded_call(resources: Resources, history: History, number: int) -> ModelCall:
    event = history.model_calls[number - 1]
    value = resources.value(event)
    previous, repeated = _repeated(resources, history, number, value["texts"])
    parts = token_parts(value["replies"])
    replies = value["replies"]
    metadata = getattr(replies[0], "response_metadata", {}) if replies else {}
    return ModelCall(
        number,
        len(history.model_calls),
        event["name"],
        event["model"],
        **request_fields(resources.journal.texts(event.run_id, value["texts"])),
        reply=message_view(replies[0], None) if replies else None,
        error=event.get("error", ""),
        seconds=event["seconds"],
        origin=event["origin"],
        asked_for_tool=str(metadata.get(ASKED_FOR_TOOL, "")),
        **event["tokens"],
        cached_tokens=parts.get("cached", 0),
        reasoning_tokens=parts.get("reasoning", 0),
        previous=previous,
        repeated=repeated,
    )


def _repeated(
    resources: Resources, history: History, number: int, digests: Sequence[str]
) -> tuple[int, tuple[int, ...]]:
    """The same agent's last call before this one, and which messages both were sent.

    That is the same node in the same invocation of its graph. A sub-agent that is invoked anew
    is the same only if it goes on with all of the last one's conversation.
    """
    calls = history.model_calls
    own = calls[number - 1]
    same_node = [n for n in range(number - 1, 0, -1) if calls[n - 1]["name"] == own["name"]]
    if not same_node:
        return 0, ()
    frame = _frame(history, own)
    same_frame = next((n for n in same_node if _frame(history, calls[n - 1]) == frame), 0)
    previous = same_frame or same_node[0]
    unmatched = Counter(resources.value(calls[previous - 1])["texts"][1:])
    repeated = []
    for index, digest in enumerate(digests[1:]):
        if unmatched[digest]:
            unmatched[digest] -= 1
            repeated.append(index)
    return (previous, tuple(repeated)) if same_frame or not unmatched.total() else (0, ())


def _frame(history: History, call: Event) -> str | None:
    """Calls that were stored in format 1 do not say it themselves."""
    step = history.last_step.get(call["key"])
    return call.get("frame") or (step["frame"] if step else None)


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
