"""Events from the browser, and the handlers that carry them out."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from components.handlers import Handlers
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


_handlers = Handlers[Callable[[Session, Event], None]]("run")
on = _handlers.on
"""Registers the handler of some actions. If it is refused, `session.errors[place]` says why."""


def perform(session: Session, event: Event) -> None:
    handler, place = _handlers[event.action]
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
