"""What the toolbar, the timeline and the run's prompts do. Each tab has its own handlers."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

from components.workbench.events import Event, OutdatedError, on
from components.workbench.session import Focus, Session
from graphstep.errors import GraphstepError, InputError, NotFoundError, RunStateError
from graphstep.views import START
from graphstep.worker.api import Command

# Long enough for a quick node to show in the same reply, short enough that Stop feels at once.
_WAIT = 0.15


@dataclass
class _Pace:
    is_stepping: bool = False
    """Whether the user last moved the run in some other way than by Continue."""


def send(session: Session, command: Command, event: Event) -> None:
    """Give the run a command, from the present."""
    session.look_at(None)
    if command.name not in ("answer", "retry", "follow_up"):
        session.of_run(_Pace).is_stepping = command.name != "continue"
    wait = _WAIT if event.last else 0.0
    run = session.workspace.command(session.run_id, command, wait=wait)
    if run.card.id == session.run_id:
        session.follow(run)
    else:  # A watched program's run is answered in a fork.
        session.open(run)


# Driving the run


@on("refresh")
def _refresh(session: Session, event: Event) -> None:
    session.check_job()
    try:
        session.refresh()
    except NotFoundError:
        session.open(None)
        raise


@on("open")
def _open(session: Session, event: Event) -> None:
    if event.value == session.run_id:
        _refresh(session, event)
        return
    if session.run:
        session.open(None)
    if event.value:
        run = session.workspace.run(event.value)
        if run.card.graph != session.graph.card.id:
            raise NotFoundError(f"That run belongs to {run.card.graph}. Open it from Runs.")
        session.open(run)
        _show_input(session)


def _show_input(session: Session) -> None:
    """Have Start repeat a run that is reopened."""
    with suppress(GraphstepError):  # One that cannot be read leaves the example there.
        given = session.travel.input_of(session.run_id)
        session.fill_in(given)
        inputs = [example.input for example in session.graph.card.examples]
        session.example = inputs.index(given.input) if given.input in inputs else -1


@on("step", "into", "over", "out", "continue", "run_to", "play")
def _advance(session: Session, event: Event) -> None:
    if event.action == "step" and session.at is not None:
        session.look_beside(1)
        return
    if event.action == "play":
        command = Command("play", value=float(event.typed["pace"]))
    else:
        command = Command(event.action, target=_target(session, event))  # type: ignore[arg-type]
    try:
        send(session, command, event)
    except RunStateError:
        # A click too many, or one from a tab that is behind: the status line says where it is.
        session.refresh()
        if session.run and session.run.card.status == "paused":
            raise


def _target(session: Session, event: Event) -> str | None:
    """The task that was picked, or else the sub-agent that is followed."""
    if event.value or not (followed := session.followed) or event.action == "continue":
        return cast(str | None, event.value)
    if followed.has_ended:
        raise InputError(f"`{followed.name}` has ended. Press Show all to step the others.")
    return followed.id


@on("pace")
def _change_pace(session: Session, event: Event) -> None:
    session.refresh()
    if session.run and session.run.playing:
        _pause(session, event)
        _advance(session, replace(event, action="play"))


@on("pause")
def _pause(session: Session, event: Event) -> None:
    session.follow(session.workspace.pause(session.run_id))


@on("stop")
def _stop(session: Session, event: Event) -> None:
    session.look_at(None)
    session.follow(session.workspace.stop(session.run_id))


@on("retry")
def _retry(session: Session, event: Event) -> None:
    send(session, Command("retry", value=event.value == "ask_again"), event)


@on("follow_up", place="prompt")
def _follow_up(session: Session, event: Event) -> None:
    form = session.follow_up
    form.take(event.typed)
    value = form.required_value()
    if not form.errors:
        send(session, Command("follow_up", value=value), event)
        form.fill(None)
        if not (session.of_run(_Pace).is_stepping or _breaks_at_the_start(session)):
            _advance(session, replace(event, action="continue", value=None))


def _breaks_at_the_start(session: Session) -> bool:
    """A turn begins paused before its first node, and Continue would pass a breakpoint there."""
    first = {edge.target for edge in session.topology.edges if edge.source == START}
    return any(point.node in first for point in session.breakpoints)


@on("decide", place="prompt")
def _decide(session: Session, event: Event) -> None:
    session.refresh()
    answers = session.answers
    # A second click, or another tab's, must not answer a question that it never saw.
    if answers is None or answers.key != event.typed["questions"]:
        raise OutdatedError
    number = int(event.typed["item"])
    answers.decide(number, event.value, event.typed)
    if (complete := answers.complete()) is None:
        return
    del answers.given[number]  # if the answer is refused, its form is still there
    send(session, Command("answer", value=complete), event)
    if session.answers is answers:
        answers.given.clear()


@on("secrets", place="prompt")
def _supply_secrets(session: Session, event: Event) -> None:
    if blank := [name for name, text in event.typed.items() if not text]:
        raise InputError(f"Type a value for {', '.join(blank)}.")
    session.follow(session.workspace.supply_secrets(session.run_id, dict(event.typed)))


# Looking around


@on("back")
def _back(session: Session, event: Event) -> None:
    session.look_beside(-1)


@on("look")
def _look(session: Session, event: Event) -> None:
    """The value is a snapshot, blank for the present, and after a space perhaps a step."""
    at, _, step = ("" if event.value is None else str(event.value)).partition(" ")
    session.look_at(int(at) if at else None, int(step) if step else None)


@on("tab")
def _show_tab(session: Session, event: Event) -> None:
    session.tab, session.focus = event.value, Focus(level=session.focus.level)


@on("key", "history")
def _pick_key(session: Session, event: Event) -> None:
    focus, history = session.focus, event.action == "history"
    key = None if (event.value, history) == (focus.key, focus.history) else event.value
    session.focus = replace(focus, key=key, history=history, page=0)


@on("page")
def _turn_page(session: Session, event: Event) -> None:
    session.focus.page = int(event.value)


@on("tasks")
def _turn_tasks(session: Session, event: Event) -> None:
    session.first_task = int(event.value)


@on("fold")
def _fold(session: Session, event: Event) -> None:
    session.folded ^= {event.value}


@on("dismiss")
def _dismiss(session: Session, event: Event) -> None:
    session.dismissed |= {event.value}
