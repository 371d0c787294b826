"""Messages in the order of reading, where a tool's result stands with its call."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from graphstep.views import Message


@dataclass(frozen=True)
class Exchange:
    index: int
    message: Message
    results: dict[str, Exchange] = field(default_factory=dict)
    """The results that follow the message, by the id of their call."""


def exchanges(numbered: Iterable[tuple[int, Message]]) -> list[Exchange]:
    """A result that does not follow its call stays where it is, since that may be the bug."""
    found: list[Exchange] = []
    for index, message in numbered:
        call, last = message.tool_call_id, found[-1] if found else None
        asked = [each.id for each in last.message.tool_calls] if last else []
        if last and call and asked.count(call) == 1 and call not in last.results:
            last.results[call] = Exchange(index, message)
        else:
            found.append(Exchange(index, message))
    return found
