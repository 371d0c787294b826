"""The inspector's tabs. Only the one in view asks the worker for anything."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate

from components.markup import render
from components.workbench.session import Session
from graphstep import views
from graphstep.errors import GraphstepError

TABS = {
    "input": "Input",
    "state": "State",
    "changes": "Changes",
    "messages": "Messages",
    "model": "Model call",
    "source": "Source",
    "steps": "Steps",
    "breakpoints": "Breakpoints",
}
_STEPS_A_PAGE = 40
_COMPLETED = ("done", "cached")
_BEFORE_START = {
    "state": "Press Start to see the state: each key, its reducer and the node that wrote it.",
    "changes": "Press Start, then Step, to see what each node writes and what that changes.",
    "messages": "Press Start to see the conversation as it grows.",
    "model": "Press Start, then Step past a model's node, to see exactly what the model was sent.",
    "steps": "Press Start, then Step, to see the time and tokens that each step takes.",
}


def panel(session: Session) -> str:
    """The HTML of the tab in view. The input form is always on the page, so it is not here."""
    if session.tab == "input":
        return ""
    if session.run is None and session.tab in _BEFORE_START:
        return render("empty", text=_BEFORE_START[session.tab])
    try:
        return _PANELS[session.tab](session)
    except GraphstepError as error:
        return render("error", message=str(error), details=error.details)


def stops(topology: views.Topology) -> list[str]:
    """The nodes that a run can pause before."""
    return [node.name for node in topology.nodes if node.kind not in ("start", "end")]


def _state(session: Session) -> str:
    focus, workspace = session.focus, session.workspace
    state = workspace.state(session.run_id, session.at, focus.level)
    value = None
    if opened := next((key for key in state.keys if key.name == focus.key and key.is_set), None):
        value = workspace.value(session.run_id, opened.name, session.at, state.level, focus.page)
    return render("state", state=state, opened=opened, value=value)


def _changes(session: Session) -> str:
    effects = session.workspace.effects(session.run_id, session.at)
    shown, paging = _newest(len(effects), session.focus.page)
    return render("changes", effects=effects[shown], **paging)


def _messages(session: Session) -> str:
    focus = session.focus

    def fetch(key: str | None) -> views.Conversation | None:
        return session.workspace.conversation(
            session.run_id, session.at, focus.level, key, focus.page
        )

    conversation = fetch(None)
    # The key may have been picked in another graph of the stack, which this one lacks.
    if conversation and focus.key != conversation.key and focus.key in conversation.keys:
        conversation = fetch(focus.key)
    return render("messages", conversation=conversation)


def _model(session: Session) -> str:
    call = session.workspace.model_call(session.run_id, session.at, session.focus.call)
    return render("model", call=call, rule_based=call and "rule-based" in call.model)


def _source(session: Session) -> str:
    nodes = stops(session.topology)
    node = session.focus.node or _node_in_view(session) or next(iter(nodes), None)
    source = session.workspace.source(session.graph.card.id, node) if node else None
    frames = session.run.failure.frames if session.run and session.run.failure else ()
    failed = [frame.line for frame in frames if source and frame.file == source.file]
    return render("source", nodes=nodes, node=node, source=source, failed_lines=failed)


def _node_in_view(session: Session) -> str | None:
    """The node that is running, asking, failed or next; or else the last that ran."""
    run = session.run
    if run is None:
        return None
    if session.at is not None:
        return next(iter(session.moments[session.at].next), None)
    names = [
        *([run.failure.node] if run.failure else []),
        *(question.node for question in run.questions),
        *(task.name for task in run.waiting[:1]),
        *run.running,
        *(step.name for _, step in session.steps[-1:]),
    ]
    return next(iter(names), None)


def _steps(session: Session) -> str:
    steps = session.steps + [(None, step) for step in session.tail]
    shown, paging = _newest(len(steps), session.focus.page)
    # A try that did not complete shares its number with the one that does, as in the status line.
    numbers = list(accumulate((step.outcome in _COMPLETED for _, step in steps), initial=1))
    rows = [(n, *each) for n, each in zip(numbers[shown], steps[shown], strict=True)]
    return render("steps", rows=rows, end=shown.stop, s=session, **paging)


def _newest(length: int, page: int) -> tuple[slice, dict[str, int]]:
    """A page of a list of steps, where page 0 has the newest."""
    pages = max(math.ceil(length / _STEPS_A_PAGE), 1)
    page = min(page, pages - 1)
    end = length - page * _STEPS_A_PAGE
    return slice(max(end - _STEPS_A_PAGE, 0), end), {"page": page, "pages": pages}


def _breakpoints(session: Session) -> str:
    points = [(repr(point), point) for point in session.breakpoints]
    return render("breakpoints", points=points, nodes=stops(session.topology), s=session)


_PANELS: dict[str, Callable[[Session], str]] = {
    "state": _state,
    "changes": _changes,
    "messages": _messages,
    "model": _model,
    "source": _source,
    "steps": _steps,
    "breakpoints": _breakpoints,
}
