"""In a workshop, the teacher's switch for showing the run in view to the room."""

from __future__ import annotations

from contextlib import suppress

from components.markup import render
from components.visitor import asker
from components.workbench.events import Event, on
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.settings import workshop


def switch(session: Session) -> str:
    if session.run and workshop() and asker().is_teacher:
        with suppress(GraphstepError):  # The inspector says what is wrong.
            shown = session.workspace.service(Teaching).shown()
            return render("room/switch", run=session.run_id, shown=shown and shown.card.id)
    return ""


@on("show_run")
def _show(session: Session, event: Event) -> None:
    session.workspace.service(Teaching).show(event.value or None)
