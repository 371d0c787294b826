"""Values that could not be stored or brought back, and what stands in their place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, Literal, NamedTuple, TypeAlias

STAND_IN: Final = "__not_stored__"

Why: TypeAlias = Literal["live", "secret", "quoted", "unsigned", "unreadable", "unknown", "plain"]
_REASONS: dict[str, str] = {
    "live": "which cannot be copied, and was lost with the process that had it",
    "secret": "which is secret or holds a secret, and so was never stored",
    "quoted": "which was never stored, so `<secret>` stands in its place",
    "unsigned": "which another user or machine stored, so it is not loaded",
    "unreadable": "which can no longer be loaded. Has its class or library changed?",
    "unknown": "whose class this project does not have, so it is now plain data",
    "plain": "which a run file carries only as plain data",
}


class Loss(NamedTuple):
    kind: str
    """The name of the value's class."""
    why: Why

    def stand_in(self) -> dict[str, str]:
        return {STAND_IN: self.kind, "why": self.why}

    def sentence(self, key: str) -> str:
        reason = _REASONS.get(self.why, _REASONS["unreadable"])
        return f"`{key}` held a {self.kind}, {reason}" + ("" if reason.endswith("?") else ".")

    def warning(self, key: str) -> str:
        """For a value that is kept in memory."""
        reason = "cannot be copied" if self.why == "live" else "is secret or holds a secret"
        return (
            f"`{key}` holds a {self.kind} that {reason}, and so is not stored. This run and its"
            " forks go on with it, but a restart loses it."
        )


class Withheld(NamedTuple):
    """Has a value kept in memory only, although it could be stored."""

    value: object


def is_stand_in(value: object) -> bool:
    return isinstance(value, dict) and STAND_IN in value


def stand_ins(value: object) -> Iterator[Loss]:
    """Those among a value's lists, dicts and `Send`s. Other objects are not looked into."""
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if type(item) is dict and STAND_IN in item:
            yield Loss(item[STAND_IN], item.get("why", "live"))
        elif type(item) is dict:
            waiting += item.values()
        elif type(item) is list or type(item) is tuple:
            waiting += item
        elif type(item).__name__ == "Send":
            waiting.append(getattr(item, "arg", None))
