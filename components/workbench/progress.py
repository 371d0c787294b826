"""Above the run's prompt: tokens and prints as they come, and a change of the run's model."""

from __future__ import annotations

from contextlib import suppress

from components.markup import render
from components.workbench.actions import send
from components.workbench.events import Event, on
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.projects.api import Command
from graphstep.projects.models_api import Models


def tokens_so_far(session: Session) -> str:
    if session.run and session.run.running and session.busy and session.at is None:
        with suppress(GraphstepError):
            return render("progress", tasks=session.workspace.progress(session.run_id)).strip()
    return ""


def progress(session: Session) -> str:
    run = session.run
    if run is None or session.at is not None:
        return ""
    # The prompt below has the run's errors, and must be drawn whatever happens here.
    with suppress(GraphstepError):
        if run.card.status == "failed" and run.model_calls:
            models = session.workspace.service(Models)
            if models.can_switch(run.card.id, session.model):
                return render("model_switch", choice=session.model)
    return tokens_so_far(session)


@on("switch_model")
def _switch_and_retry(session: Session, event: Event) -> None:
    session.workspace.service(Models).switch(session.run_id, session.model)
    send(session, Command("retry"), event)
