"""A model call: the exact request, and the reply."""

from __future__ import annotations

from dataclasses import dataclass

from components.graph_picker import EXPERIMENTS
from components.markup import render
from components.messages.exchanges import exchanges
from components.workbench import playground
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.playing import held_reply
from components.workbench.session import Session
from components.workbench.status import allowed
from components.workbench.step_lists import newest_first


@dataclass
class _PickedCall:
    number: int | None = None


@dataclass
class _Request:
    is_whole: bool = False
    """Whether it shows with the messages that the agent's last call was sent too."""


def _render(session: Session) -> str:
    clicked_call = session.place.model_call if session.place else None
    number = session.picked(_PickedCall).number or clicked_call
    reply = held_reply(session) if session.at is None and session.step is None else None
    held = reply.request if reply and number in (None, reply.request.number) else None
    call = held or session.workspace.model_call(session.run_id, session.at, number, session.step)
    total = reply.request.total if reply else call and call.total
    if call and playground.is_open(session):
        return playground.panel(session, call.number, total or call.number)
    clicked = session.clicked
    is_whole = session.kept(_Request).is_whole
    left_out = set(call.repeated) if call and not is_whole else set()
    request = [each for each in enumerate(call.request if call else ()) if each[0] not in left_out]
    shown, paging = newest_first(len(request), session.focus.page)
    return render(
        "model",
        call=call,
        total=total,
        prompts=playground.prompts_in_use(session),
        held=bool(held),
        silent=clicked.name if clicked and not clicked.model_calls and number is None else "",
        rule_based=call and "rule-based" in call.model,
        can_play="continue" in allowed(session) and not reply,
        request=exchanges(request[shown]),
        is_whole=is_whole,
        s=session,
        **paging,
    )


@on("whole_request")
def _switch_whole_request(session: Session, event: Event) -> None:
    session.kept(_Request).is_whole ^= True
    session.focus.page = 0


@on("add_as_row")
def _add_as_row(session: Session, event: Event) -> None:
    session.leaves_for = EXPERIMENTS, {"add": session.run_id, "call": event.value}


@on("call")
def _pick_call(session: Session, event: Event) -> None:
    session.picked(_PickedCall).number, session.focus.page = int(event.value), 0


TAB = Tab(
    "model",
    "Model call",
    40,
    _render,
    before_start="Press Start, then Step past a model's node, to see exactly what it was sent.",
)
