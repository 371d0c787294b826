"""Above the run's prompt: its simulated faults, tokens and prints as they come, and its model."""

from __future__ import annotations

from contextlib import suppress

from components.markup import render
from components.workbench.actions import send
from components.workbench.events import Event, on
from components.workbench.session import Session
from graphstep.errors import GraphstepError
from graphstep.features.middleware.variants import variant_of
from graphstep.worker.api import Command
from graphstep.worker.models.api import Models


def tokens_so_far(session: Session) -> str:
    if session.run and session.run.running and session.busy and session.at is None:
        with suppress(GraphstepError):
            return render("progress", tasks=session.workspace.progress(session.run_id)).strip()
    return ""


def progress(session: Session) -> str:
    return _simulated_faults(session) + _about_model(session)


def _simulated_faults(session: Session) -> str:
    faults = variant_of(session.run.card.graph).faults if session.run else ()
    return render("simulated_faults", faults=faults) if faults else ""


def _about_model(session: Session) -> str:
    run = session.run
    if run is None or session.at is not None:
        return ""
    # The prompt below has the run's errors, and must be drawn whatever happens here.
    with suppress(GraphstepError):
        models = session.workspace.service(Models)
        if run.secrets_needed:
            variable = "" if session.only_shows else models.spare_key(run.card.id)
            return render("model_key", variable=variable) if variable else ""
        may_be_model = run.card.status == "failed" and run.model_calls
        if may_be_model and models.can_switch(run.card.id, session.model):
            return render("model_switch", choice=session.model)
    return tokens_so_far(session)


@on("use_spare_key")
def _use_spare_key(session: Session, event: Event) -> None:
    models = session.workspace.service(Models)
    session.follow(models.switch(session.run_id, models.of_run(session.run_id)))


@on("switch_model")
def _switch_and_retry(session: Session, event: Event) -> None:
    session.workspace.service(Models).switch(session.run_id, session.model)
    send(session, Command("retry"), event)
