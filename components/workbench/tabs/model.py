"""A model call: the exact request, and the reply."""

from __future__ import annotations

from dataclasses import dataclass

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session


@dataclass
class _Pick:
    number: int | None = None


def _render(session: Session) -> str:
    call = session.workspace.model_call(session.run_id, session.at, session.picked(_Pick).number)
    return render("model", call=call, rule_based=call and "rule-based" in call.model)


@on("call")
def _pick_call(session: Session, event: Event) -> None:
    session.picked(_Pick).number = int(event.value)


TAB = Tab(
    "model",
    "Model call",
    40,
    _render,
    before_start="Press Start, then Step past a model's node, to see exactly what it was sent.",
)
