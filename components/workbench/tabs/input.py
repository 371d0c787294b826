"""The examples and the input form, and Start."""

from __future__ import annotations

from components.markup import render
from components.workbench.embedding import StartsWith
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.features.middleware.variants import without_faults


def _render(session: Session) -> str:
    if session.only_shows:
        return render("empty", text=f"{session.graph.card.summary} Open it from Runs.")
    return render("input", s=session)


TAB = Tab("input", "Input", 0, _render, shown=lambda s: not (s.only_shows and s.run), stays=True)


@on("start", place="input")
def _start(session: Session, event: Event) -> None:
    forms = (session.input, session.context, session.config)
    for form in forms:
        form.take(event.typed)
    tab, session.tab = session.tab, TAB.name  # where a mistake will be shown
    context, config = session.context.value(), session.config.value()
    value = session.input.required_value()
    if any(form.errors for form in forms):
        return
    run = session.workspace.start(
        # A scenario's faults are for its own run.
        session.kept(StartsWith).graph_id or without_faults(session.graph.card.id),
        value,
        context=context or None,
        config=config,
        breakpoints=session.breakpoints,
        model=session.model,
    )
    session.tab = tab
    session.open(run)


@on("example", place="input")
def _use_example(session: Session, event: Event) -> None:
    session.use_example(int(event.value))


@on("clear_box", place="input")
def _clear_box(session: Session, event: Event) -> None:
    for form in (session.input, session.context, session.config):
        form.texts.pop(event.value, None)
        form.errors.pop(event.value, None)


@on("switch_view", place="input")
def _switch_view(session: Session, event: Event) -> None:
    forms = (session.input, session.context, session.config, session.follow_up)
    form = next(each for each in forms if each.name == event.value)
    form.take(event.typed)
    form.switch_view()
