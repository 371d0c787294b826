"""What each button, key and form of the workbench does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from components.workbench.forms import Form
from components.workbench.session import Focus, Session
from graphstep import views
from graphstep.errors import GraphstepError, InputError, NotFoundError, RunStateError
from graphstep.projects.api import Command

# Long enough for a quick node to show in the same reply, short enough that Stop feels at once.
_WAIT = 0.15


@dataclass(frozen=True)
class Event:
    """One thing that the user did."""

    action: str
    value: Any = None
    typed: Mapping[str, str] = field(default_factory=dict)
    """The boxes of the form that it came from."""
    last: bool = True
    """False if more events came with it, so that nothing need be waited for."""


Action = Callable[[Session, Event], None]
_ACTIONS: dict[str, tuple[Action, str]] = {}


def perform(session: Session, event: Event) -> None:
    """Carry out an event. A refusal is kept, to be shown beside what caused it."""
    action, place = _ACTIONS[event.action]
    if event.action != "refresh":
        session.errors.pop(place, None)
        session.errors.pop("run", None)
    try:
        action(session, event)
    except GraphstepError as error:
        session.errors[place] = error


def _action(*names: str, place: str = "run") -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        _ACTIONS.update(dict.fromkeys(names, (action, place)))
        return action

    return register


def _send(session: Session, command: Command, event: Event) -> None:
    session.look_at(None)
    wait = _WAIT if event.last else 0.0
    session.follow(session.workspace.command(session.run_id, command, wait=wait))


# Driving the run


@_action("refresh")
def _refresh(session: Session, event: Event) -> None:
    try:
        session.refresh()
    except NotFoundError:
        session.open(None)
        raise


@_action("open")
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


@_action("start", place="input")
def _start(session: Session, event: Event) -> None:
    forms = (session.input, session.context, session.config)
    for form in forms:
        form.take(event.typed)
    value, context, config = (form.value() for form in forms)
    tab, session.tab = session.tab, "input"  # where a mistake will be shown
    if any(form.errors for form in forms):
        return
    _require(session, session.input, value)
    run = session.workspace.start(
        session.graph.card.id,
        value,
        context=context or None,
        config=config,
        breakpoints=session.breakpoints,
    )
    session.tab = tab
    session.open(run)


def _require(session: Session, form: Form, value: views.Json) -> None:
    if value is None:
        raise InputError('Type the input as JSON first, such as {} or "some text".')
    if not value and not form.as_json and session.chat_fields:
        raise InputError("Type a message first.")


@_action("step", "over", "out", "continue", "run_to", "play")
def _advance(session: Session, event: Event) -> None:
    if event.action == "step" and session.at is not None:
        session.look_at(session.at + 1)
        return
    if event.action == "play":
        command = Command("play", value=float(event.typed["pace"]))
    else:
        command = Command(event.action, target=event.value)  # type: ignore[arg-type]
    try:
        _send(session, command, event)
    except RunStateError:
        # A click too many, or one from a tab that is behind: the status line says where it is.
        session.refresh()
        if session.run and session.run.card.status == "paused":
            raise


@_action("pace")
def _change_pace(session: Session, event: Event) -> None:
    session.refresh()
    if session.run and session.run.playing:
        _pause(session, event)
        _advance(session, replace(event, action="play"))


@_action("pause")
def _pause(session: Session, event: Event) -> None:
    session.follow(session.workspace.pause(session.run_id))


@_action("stop")
def _stop(session: Session, event: Event) -> None:
    session.look_at(None)
    session.follow(session.workspace.stop(session.run_id))


@_action("retry")
def _retry(session: Session, event: Event) -> None:
    _send(session, Command("retry", value=event.value == "ask_again"), event)


@_action("follow_up", place="prompt")
def _follow_up(session: Session, event: Event) -> None:
    form = session.follow_up
    form.take(event.typed)
    value = form.value()
    if not form.errors:
        _require(session, form, value)
        _send(session, Command("follow_up", value=value), event)
        form.fill(None)


@_action("decide", place="prompt")
def _decide(session: Session, event: Event) -> None:
    session.refresh()
    answers = session.answers
    # A second click, or another tab's, must not answer a question that it never saw.
    if answers is None or answers.key != event.typed["questions"]:
        return
    number = int(event.typed["item"])
    answers.decide(number, event.value, event.typed)
    if (complete := answers.complete()) is None:
        return
    del answers.given[number]  # if the answer is refused, its form is still there
    _send(session, Command("answer", value=complete), event)
    if session.answers is answers:
        answers.given.clear()


@_action("secrets", place="prompt")
def _supply_secrets(session: Session, event: Event) -> None:
    if blank := [name for name, text in event.typed.items() if not text]:
        raise InputError(f"Type a value for {', '.join(blank)}.")
    session.follow(session.workspace.supply_secrets(session.run_id, dict(event.typed)))


# Typing the input


@_action("example", place="input")
def _use_example(session: Session, event: Event) -> None:
    session.use_example(int(event.value))


@_action("switch_view", place="input")
def _switch_view(session: Session, event: Event) -> None:
    forms = (session.input, session.context, session.follow_up)
    form = next(each for each in forms if each.name == event.value)
    form.take(event.typed)
    form.switch_view()


# Looking around


@_action("back")
def _back(session: Session, event: Event) -> None:
    session.look_at((len(session.moments) - 1 if session.at is None else session.at) - 1)


@_action("look")
def _look(session: Session, event: Event) -> None:
    session.look_at(None if event.value in (None, "") else int(event.value))


@_action("tab")
def _show_tab(session: Session, event: Event) -> None:
    session.tab, session.focus = event.value, Focus(level=session.focus.level)


@_action("level")
def _pick_level(session: Session, event: Event) -> None:
    session.focus = Focus(level=int(event.value))


@_action("key")
def _pick_key(session: Session, event: Event) -> None:
    key = None if event.value == session.focus.key else event.value
    session.focus = replace(session.focus, key=key, page=0)


@_action("page")
def _turn_page(session: Session, event: Event) -> None:
    session.focus.page = int(event.value)


@_action("tasks")
def _turn_tasks(session: Session, event: Event) -> None:
    session.first_task = int(event.value)


@_action("call")
def _pick_call(session: Session, event: Event) -> None:
    session.focus.call = int(event.value)


@_action("source")
def _pick_source(session: Session, event: Event) -> None:
    session.tab, session.focus.node = "source", event.value


@_action("fold")
def _fold(session: Session, event: Event) -> None:
    session.folded ^= {event.value}


# Breakpoints


def _set_breakpoints(session: Session, points: Sequence[views.Breakpoint]) -> None:
    unique = tuple(dict.fromkeys(points))
    if session.run:
        session.follow(session.workspace.set_breakpoints(session.run_id, unique))
    session.breakpoints = unique


@_action("toggle_breakpoint")
def _toggle_breakpoint(session: Session, event: Event) -> None:
    others = [point for point in session.breakpoints if point.node != event.value]
    had_none = len(others) == len(session.breakpoints)
    _set_breakpoints(session, [*others, views.Breakpoint(event.value)] if had_none else others)


@_action("add_breakpoint", place="breakpoints")
def _add_breakpoint(session: Session, event: Event) -> None:
    point = views.Breakpoint(**{name: text for name, text in event.typed.items() if text.strip()})
    if point == views.Breakpoint():
        raise InputError("Pick or type what to pause on first.")
    session.workspace.check_breakpoint(point)
    _set_breakpoints(session, [*session.breakpoints, point])
    session.breakpoints_added += 1


@_action("remove_breakpoint", place="breakpoints")
def _remove_breakpoint(session: Session, event: Event) -> None:
    _set_breakpoints(session, [each for each in session.breakpoints if repr(each) != event.value])
