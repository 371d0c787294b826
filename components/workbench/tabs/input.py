"""The examples and the input form, and Start."""

from __future__ import annotations

from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session

# Start reads the form from any tab, so it is a part of its own that never leaves the page.
TAB = Tab("input", "Input", 0, render=lambda _: "")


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
        session.graph.card.id,
        value,
        context=context or None,
        config=config,
        breakpoints=session.breakpoints,
    )
    session.tab = tab
    session.open(run)


@on("example", place="input")
def _use_example(session: Session, event: Event) -> None:
    session.use_example(int(event.value))


@on("switch_view", place="input")
def _switch_view(session: Session, event: Event) -> None:
    forms = (session.input, session.context, session.follow_up)
    form = next(each for each in forms if each.name == event.value)
    form.take(event.typed)
    form.switch_view()
