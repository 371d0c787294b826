"""Where the workbench and its tabs register their actions, and how an event is carried out."""

from __future__ import annotations

from contextlib import suppress

from components.screen.events import Event, Handlers
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.worker.freezing import FrozenError

__all__ = ["Event", "handlers", "on", "perform"]

handlers = Handlers[Session]("run")
on = handlers.on


def perform(session: Session, event: Event) -> None:
    if event.action != "refresh":
        session.errors.pop(handlers.places[event.action], None)
        session.errors.pop("run", None)
    if not handlers.dispatch(session, event):
        # The run may have moved before the error, as when a node takes its worker down.
        with suppress(GraphstepError):
            session.refresh()
        if session.run and isinstance(session.errors.get("run"), FrozenError):
            del session.errors["run"]  # The run's notice says so, for just as long as it is true.
