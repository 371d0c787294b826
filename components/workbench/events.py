"""Events from the browser, and the handlers that carry them out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from components.workbench.session import Session
from graphstep.errors import GraphstepError


@dataclass(frozen=True)
class Event:
    """One thing that the user did."""

    action: str
    value: Any = None
    typed: Mapping[str, str] = field(default_factory=dict)
    """The boxes of the form that it came from."""
    last: bool = True
    """False if more events came with it, so that nothing need be waited for."""


Handler = Callable[[Session, Event], None]
_HANDLERS: dict[str, tuple[Handler, str]] = {}


def on(*actions: str, place: str = "run") -> Callable[[Handler], Handler]:
    """Register the handler of some actions. If it is refused, `session.errors[place]` says why."""

    def register(handler: Handler) -> Handler:
        for action in actions:
            if action in _HANDLERS:
                raise ValueError(f"The action {action!r} already has a handler.")
            _HANDLERS[action] = handler, place
        return handler

    return register


def perform(session: Session, event: Event) -> None:
    handler, place = _HANDLERS[event.action]
    if event.action != "refresh":
        session.errors.pop(place, None)
        session.errors.pop("run", None)
    try:
        handler(session, event)
    except GraphstepError as error:
        session.errors[place] = error
        # The run may have moved before the error, as when a node takes its worker down.
        with suppress(GraphstepError):
            session.refresh()
