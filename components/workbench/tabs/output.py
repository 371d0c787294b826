"""What each step printed and logged."""

from __future__ import annotations

from components.markup import render
from components.workbench.inspector import Tab
from components.workbench.session import Session
from components.workbench.step_lists import newest_first, numbered_steps
from graphstep.analysis.views import OUTPUT_TOPIC


def _has_output(session: Session) -> bool:
    steps = [*session.tail, *(step for _, step in session.steps)]
    return any(OUTPUT_TOPIC in step.notes for step in steps)


def _render(session: Session) -> str:
    rows = [
        (number, index, step)
        for number, index, step in numbered_steps(session)
        if OUTPUT_TOPIC in step.notes
        and (session.at is None or (index is not None and index <= session.at))
    ]
    shown, paging = newest_first(len(rows), session.focus.page)
    output = session.workspace.output(session.run_id, [step.id for _, _, step in rows[shown]])
    return render("output", rows=rows[shown], output=output, end=shown.stop, **paging)


TAB = Tab("output", "Output", 92, _render, shown=_has_output)
