"""What each button of the lab does, whatever its subject. `editing` has those for a stack."""

from __future__ import annotations

from urllib.parse import parse_qsl

from components.graph_picker import COMPARE
from components.lab.adjuster import Adjuster
from components.lab.state import Lab
from components.screen.events import Event, Handlers
from graphstep.common.findings import Check, Reorder
from graphstep.errors import InputError, NotFoundError
from graphstep.features.middleware.views import Exploration

handlers = Handlers[Lab]()
on = handlers.on
_MOST_PASSAGES = 20
_CONSENTS = ("show_anyway", "replace", "delete")
"""The actions that `Lab.asking` may wait for."""


def perform(lab: Lab, event: Event) -> None:
    """Carry out an event. If it changes the agent, the diagram marks what is different."""
    if _is_spent(lab, event):
        return
    subject, reading = lab.subject, lab.subject.reading
    if event.action not in ("refresh", "foresee"):
        lab.errors, lab.notice, lab.download, lab.asking = {}, "", None, None
    handlers.dispatch(lab, event)
    if lab.subject is subject and subject.reading.id != reading.id:
        lab.before = reading.agent if reading.place == subject.reading.place else None
        lab.leave_run()


def _is_spent(lab: Lab, event: Event) -> bool:
    """Whether the event is a yes that has been acted on, or follows one that leaves the page."""
    if event.action in _CONSENTS:
        return lab.asking != (event.action, event.value)
    return lab.leaves_for is not None


def check_key(check: Check) -> str:
    return " ".join((check.code, check.agent, *check.involves))


@on("refresh")
def _refresh(lab: Lab, event: Event) -> None:
    lab.explorer.refresh(lab.subject)


@on("dismiss")
def _dismiss(lab: Lab, event: Event) -> None:
    """Any event clears the notice, the error and the question."""


@on("go")
def _go(lab: Lab, event: Event) -> None:
    lab.follow(dict(parse_qsl(event.value)))


@on("view")
def _show_view(lab: Lab, event: Event) -> None:
    lab.view = event.value


@on("tab")
def _show_tab(lab: Lab, event: Event) -> None:
    lab.tab = event.value


@on("unfold")
def _unfold(lab: Lab, event: Event) -> None:
    lab.opened = None if lab.opened == event.value else event.value


@on("agent")
def _pick_agent(lab: Lab, event: Event) -> None:
    if isinstance(lab.subject, Adjuster):
        lab.explorer.cancel(lab.subject)
        lab.subject.look_at(event.value)
        lab.before = lab.explorer.result = None


@on("arrange")
def _arrange(lab: Lab, event: Event) -> None:
    lab.subject.arrange(event.value)


@on("undo")
def _undo(lab: Lab, event: Event) -> None:
    if lab.subject.can_undo:
        lab.subject.undo()
    elif lab.previous:
        lab.open(lab.previous)


# Checks


def _check(lab: Lab, event: Event) -> Check | None:
    """The event's check, or None after a second click, when the first has fixed it."""
    return next((c for c in lab.subject.reading.checks() if check_key(c) == event.value), None)


@on("fix")
def _fix(lab: Lab, event: Event) -> None:
    if (check := _check(lab, event)) and check.fix:
        lab.subject.apply(check.fix.edits, check.agent)
        lab.notice = f"Done: {check.fix.text}"


@on("show")
def _show(lab: Lab, event: Event) -> None:
    if lab.subject.reading.estimate().real:
        lab.asking = ("show_anyway", event.value)
    else:
        _show_anyway(lab, event)


@on("show_anyway")
def _show_anyway(lab: Lab, event: Event) -> None:
    if (check := _check(lab, event)) and check.scenario and check != lab.shown_check:
        lab.show_run(lab.subject.layers.play(lab.subject.reading.id, check.scenario, check.agent))
        lab.shown_check, lab.view = check, "run"
        lab.bench_events = [Event("tab", "layers"), *_to_the_spot(lab, check)]


def _to_the_spot(lab: Lab, check: Check) -> list[Event]:
    """Turn the layer trace to where one of the check's layers first does something."""
    last = lab.subject.layers.passage(lab.run_id)
    for number in range(1, min(last.total if last else 0, _MOST_PASSAGES) + 1):
        passage = lab.subject.layers.passage(lab.run_id, number=number)
        for index, beat in enumerate(passage.beats if passage else ()):
            if beat.layer in check.involves and beat.tone != "quiet":
                return [Event("passage", number), Event("beat", index)]
    return []


@on("leave")
def _leave(lab: Lab, event: Event) -> None:
    lab.leave_run()


# The order explorer


@on("explore")
def _explore(lab: Lab, event: Event) -> None:
    if event.value and event.value != lab.explorer.consent(lab.subject):
        return  # It was used by the first half of a double click, or was for another agent.
    lab.explorer.typed = event.typed
    lab.explorer.begin(lab.subject, confirmed=bool(event.value))


@on("cancel")
def _cancel(lab: Lab, event: Event) -> None:
    lab.explorer.cancel(lab.subject)


def _result(lab: Lab) -> Exploration:
    if lab.explorer.result is None:
        raise NotFoundError("These results are gone. Run the orders again.")
    return lab.explorer.result


@on("use_order")
def _use_order(lab: Lab, event: Event) -> None:
    order, agent = _result(lab).outcomes[int(event.value)].example, lab.subject.reading.agent
    if agent is None or {layer.name for layer in agent.layers} != set(order):
        raise InputError("The stack has other layers now. Run the orders again.")
    lab.subject.apply([Reorder(order)])


@on("compare_outcome")
def _compare_outcome(lab: Lab, event: Event) -> None:
    outcomes = _result(lab).outcomes
    _compare(lab, outcomes[0].example, outcomes[int(event.value)].example)


@on("compare_pair")
def _compare_pair(lab: Lab, event: Event) -> None:
    _compare(lab, *_result(lab).pairs[int(event.value)].orders)


def _compare(lab: Lab, *orders: tuple[str, ...]) -> None:
    runs = [lab.subject.layers.record(_result(lab).id, order) for order in orders]
    lab.leaves_for = COMPARE, dict(zip("ab", runs, strict=True))
