"""The playground, in the Model call tab: edit a request, send it, and go on with what works."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field, replace

from components.markup import render
from components.visitor import limits
from components.workbench.editor.request import boxes_of, edit_of, editable_messages
from components.workbench.events import Event, OutdatedError, on
from components.workbench.job import SessionJob
from components.workbench.session import Session
from graphstep.common.phrases import counted
from graphstep.errors import InputError
from graphstep.features.playground.api import Playground
from graphstep.features.playground.views import Board, PromptInUse, RequestEdit
from graphstep.features.workshop.settings import SAMPLING

_PLACE = "playground"
_TIMES = ("1", "3", "5", "10", "20")
_PATIENCE = 0.3


@dataclass
class _Form:
    boxes: dict[str, str]
    revision: int = 0
    """It is raised to replace what is typed in the browser."""


@dataclass
class _Bench:
    is_open: bool = False
    forms: dict[int, _Form] = field(default_factory=dict)
    """By the number of the call."""
    stopping: threading.Event = field(default_factory=threading.Event)
    sends: int = 0


@dataclass
class _Prompts:
    found: tuple[PromptInUse, ...] | None = None


def is_open(session: Session) -> bool:
    return session.of_run(_Bench).is_open


def prompts_in_use(session: Session) -> tuple[PromptInUse, ...]:
    prompts = session.of_run(_Prompts)
    if prompts.found is None:
        may_have = session.run and session.run.card.parent and not session.only_shows
        prompts.found = _service(session).prompts_in_use(session.run_id) if may_have else ()
    return prompts.found


def panel(session: Session, number: int, total: int) -> str:
    board = _service(session).board(session.run_id, number)
    form = _form(session, board)
    other = session.model if form.boxes.get("target") == "other" else None
    return render(
        "playground/panel",
        board=board,
        total=total,
        form=form,
        messages=editable_messages(board),
        choices=_TIMES,
        times=int(form.boxes.get("times", "1")),
        other=other,
        only_settings=SAMPLING if limits() else (),
        is_sending=bool(session.job and session.job.place == _PLACE),
        sends=session.of_run(_Bench).sends,
        s=session,
    )


def _service(session: Session) -> Playground:
    return session.workspace.service(Playground)


def _form(session: Session, board: Board) -> _Form:
    forms = session.of_run(_Bench).forms
    return forms.setdefault(board.number, _Form(boxes_of(board, RequestEdit())))


def _board(session: Session, event: Event) -> Board:
    return _service(session).board(session.run_id, int(event.typed["number"]))


def _check_run(session: Session, event: Event) -> None:
    """A second click comes from the page of the run that the first has left."""
    if event.typed["run"] != session.run_id:
        raise OutdatedError


@on("playground")
def _open_or_close(session: Session, event: Event) -> None:
    session.of_run(_Bench).is_open = event.value == "open"


@on("playground_typed", place=_PLACE)
def _take_typed(session: Session, event: Event) -> None:
    if event.typed["times"] not in _TIMES:
        raise InputError(f"A variant can be sent up to {_TIMES[-1]} times at once.")
    _form(session, _board(session, event)).boxes = dict(event.typed)


@on("playground_send", place=_PLACE)
def _send(session: Session, event: Event) -> None:
    bench = session.of_run(_Bench)
    _check_run(session, event)
    if session.job or event.typed["sends"] != str(
        bench.sends
    ):  # A double click must not pay twice.
        raise OutdatedError
    _take_typed(session, event)
    board, times = _board(session, event), int(event.typed["times"])
    edit, service, run_id = edit_of(board, event.typed), _service(session), session.run_id
    model = session.model if event.typed.get("target") == "other" else None
    edit = replace(edit, model_name="") if model else edit
    bench.stopping = stopping = threading.Event()
    bench.sends += 1

    def work() -> None:
        for _ in range(times):
            # What a provider has refused once, it would refuse each time.
            if stopping.is_set() or service.send(run_id, board.number, edit, model).error:
                return

    doing = f"sending {counted(times, 'call')} from the playground"
    session.job = SessionJob(work, lambda: None, lambda _: None, place=_PLACE, doing=doing).start()
    session.check_job(_PATIENCE)


@on("playground_stop", place=_PLACE)
def _stop_sending(session: Session, event: Event) -> None:
    session.of_run(_Bench).stopping.set()


@on("playground_edit", place=_PLACE)
def _edit_variant(session: Session, event: Event) -> None:
    board = _board(session, event)
    edit = next((each.edit for each in board.variants if each.id == event.value), RequestEdit())
    form = _form(session, board)
    form.boxes, form.revision = form.boxes | boxes_of(board, edit), form.revision + 1


@on("playground_go_on", place=_PLACE)
def _go_on(session: Session, event: Event) -> None:
    _check_run(session, event)
    number = int(event.typed["number"])
    session.open(_service(session).go_on(session.run_id, number, int(event.value)))


@on("playground_prompt", place=_PLACE)
def _use_prompt(session: Session, event: Event) -> None:
    _check_run(session, event)
    number = int(event.typed["number"])
    session.open(_service(session).use_prompt(session.run_id, number, event.value))
