"""Where the workbench and its tabs register their actions, and how an event is carried out."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from components.screen.events import Event, Handlers
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.worker.freezing import FrozenError

__all__ = ["Event", "OutdatedError", "handlers", "on", "perform"]

handlers = Handlers[Session]("run")
on = handlers.on


class OutdatedError(GraphstepError):
    """The event came from a panel that no longer showed the run as it is."""

    def __init__(self) -> None:
        super().__init__(
            "That was not done: the run had moved on from what the page showed. "
            "Look at it as it is now, and try again."
        )


@dataclass
class _Done:
    latest: dict[str, int] = field(default_factory=dict)
    """For each action, a hash of the last event that was carried out."""


def perform(session: Session, event: Event) -> None:
    if event.action != "refresh":
        session.errors.pop(handlers.places[event.action], None)
        session.errors.pop("run", None)
    done, this = session.kept(_Done).latest, hash(repr((event.value, event.typed)))
    place = handlers.places[event.action]
    if handlers.dispatch(session, event):
        done[event.action] = this
    elif isinstance(session.errors[place], OutdatedError):
        # Its own place may have gone with the panel. The second of two clicks has lost nothing.
        error = session.errors.pop(place)
        if done.get(event.action) != this:
            session.errors["run"] = error
    else:
        # The run may have moved before the error, as when a node takes its worker down.
        with suppress(GraphstepError):
            session.refresh()
        if session.run and isinstance(session.errors.get("run"), FrozenError):
            del session.errors["run"]  # The run's notice says so, for just as long as it is true.
