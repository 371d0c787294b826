"""What each button of the lab does, whatever its subject. `editing` has those for a stack."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import parse_qsl

from components.graph_picker import COMPARE, DEBUGGER, address
from components.lab.adjuster import Adjuster
from components.lab.before_after import Baseline, BeforeAfter
from components.lab.state import Lab
from components.screen.events import Event, Handlers
from graphstep.common.findings import Check, Reorder, Scenario
from graphstep.errors import InputError, NotFoundError
from graphstep.features.middleware.views import Exploration
from graphstep.worker.workspaces import workspace

handlers = Handlers[Lab]()
on = handlers.on
_MOST_PASSAGES = 20
_CONSENTS = ("show_anyway", "replace", "delete")
"""The actions that `Lab.asking` may wait for."""


def perform(lab: Lab, event: Event) -> None:
    """Carry out an event. If it changes the agent, the diagram marks what is different."""
    if _is_spent(lab, event):
        return
    subject, reading, behaviour = lab.subject, lab.subject.reading, lab.subject.behaviour
    if event.action != "refresh":
        lab.errors, lab.notice, lab.download, lab.asking = {}, "", None, None
    scenario = _scenario_behind(lab, event)
    handlers.dispatch(lab, event)
    if lab.subject is not subject or subject.reading.id == reading.id:
        return
    if subject.behaviour != behaviour:
        lab.before = reading.agent if reading.place == subject.reading.place else None
        if lab.run_id or scenario:
            lab.baseline = Baseline(reading.id, lab.run_id, *scenario)
        lab.leave_run()
        lab.close_comparison()
    elif lab.run_id:
        lab.show_run(lab.run_id)


def _scenario_behind(lab: Lab, event: Event) -> tuple[Scenario, str | None] | tuple[()]:
    """The scenario, and its agent, that shows why the user makes this change."""
    if event.action == "fix" and (check := _check(lab, event)) and check.scenario:
        return check.scenario, check.agent
    if event.action == "use_order" and lab.explorer.scenario and not lab.subject.reading.place:
        return lab.explorer.scenario, None
    return ()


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


@on("break_at")
def _break_at(lab: Lab, event: Event) -> None:
    lab.view = "run"
    lab.bench_events.append(Event("toggle_layer_breakpoint", event.value))


@on("fault")
def _set_fault(lab: Lab, event: Event) -> None:
    if isinstance(lab.subject, Adjuster):
        lab.subject.set_fault(*event.value)


@on("context")
def _take_context(lab: Lab, event: Event) -> None:
    form = lab.context.form(lab.subject.reading.graph)
    form.take(event.typed)
    form.value()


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
    if (check := _check(lab, event)) and check.scenario:
        _with_context(lab, check.scenario)  # Ask for that before asking for consent.
    if lab.subject.reading.estimate().real:
        lab.asking = ("show_anyway", event.value)
    else:
        _show_anyway(lab, event)


@on("show_anyway")
def _show_anyway(lab: Lab, event: Event) -> None:
    if (check := _check(lab, event)) and check.scenario and check != lab.shown_check:
        scenario = _with_context(lab, check.scenario)
        lab.show_run(lab.subject.layers.play(lab.subject.reading.id, scenario, check.agent))
        lab.shown_check, lab.view = check, "run"
        lab.bench_events = [Event("tab", "layers"), *_to_the_spot(lab, check)]


def _with_context(lab: Lab, scenario: Scenario) -> Scenario:
    try:
        context, config = lab.context.settings(
            lab.subject.reading.graph, scenario.context, scenario.config
        )
    except InputError:
        lab.tab = lab.tab if lab.composer else "faults"  # where the form is
        raise
    return replace(scenario, context=context, config=config)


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


@on("rerun")
def _rerun(lab: Lab, event: Event) -> None:
    """With the value `scenario`, the finding's scenario is run in place of the last run's."""
    if event.value and lab.before_after:
        baseline: Baseline | None = replace(lab.before_after.baseline, run_id="")
    else:
        baseline = lab.baseline
    if baseline is None:
        return
    if baseline.scenario and not baseline.run_id:
        baseline = replace(baseline, scenario=_with_context(lab, baseline.scenario))
    lab.before_after = BeforeAfter.run(lab.subject, baseline)
    lab.baseline, lab.view = None, "compare"
    lab.show_run(lab.before_after.run_ids[1])


@on("open_side")
def _open_side(lab: Lab, event: Event) -> None:
    project = lab.subject.project
    graph_id = workspace(project).run(event.value).card.graph
    if lab.before_after and event.value == lab.before_after.run_ids[1]:
        lab.show_run(event.value)
        lab.view, lab.bench_events = "run", [Event("tab", "layers")]
    else:
        lab.leaves_for = (
            DEBUGGER,
            address(project, graph_id) | {"run": event.value, "tab": "layers"},
        )


# The order explorer


@on("explore")
def _explore(lab: Lab, event: Event) -> None:
    if event.value and event.value != lab.explorer.consent(lab.subject):
        return  # It was used by the first half of a double click, or was for another agent.
    lab.explorer.typed = event.typed
    _take_context(lab, event)
    lab.explorer.begin(lab.subject, lab.context, confirmed=bool(event.value))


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
