"""A guided lesson on the graph in view: predict, see what the run does, and read why."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

from components.markup import render
from components.onion import onion
from components.workbench.events import Event, on
from components.workbench.inspector import Bookmark, Tab, shown_tabs
from components.workbench.job import SessionJob
from components.workbench.marks import Mark
from components.workbench.session import Session
from components.workbench.tabs.proof import proof_marks
from graphstep.errors import GraphstepError, InputError
from graphstep.features.lessons.format import Lesson, label
from graphstep.features.lessons.player import Player, Tutor
from graphstep.features.middleware.api import Layers
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.settings import workshop
from graphstep.worker.freezing import FrozenError

_PATIENCE = 0.5
"""Seconds. With the offline model a move is over by then, and shows in the same reply."""


@dataclass
class _Course:
    lessons: tuple[Lesson, ...] | None = None
    error: GraphstepError | None = None
    player: Player | None = None
    guess: int | None = None
    """The prediction that the run is being played for."""


_latest: list[tuple[Lesson, ...]] = [()]


def _shared(lessons: tuple[Lesson, ...]) -> tuple[Lesson, ...]:
    """Every session is sent the whole course, and a room has many. Equal ones keep one copy."""
    if (latest := _latest[0]) == lessons:
        return latest
    _latest[0] = lessons
    return lessons


def _course(session: Session) -> _Course:
    course = session.kept(_Course)
    if course.lessons is None:
        try:
            course.lessons, course.error = _shared(session.workspace.service(Tutor).lessons()), None
        except FrozenError:
            pass  # They are asked for again.
        except GraphstepError as error:
            course.lessons, course.error = (), error
    return course


def _own(session: Session) -> dict[int, Lesson]:
    """This graph's lessons, by their place in the course."""
    numbered = enumerate(_course(session).lessons or ())
    return {number: lesson for number, lesson in numbered if lesson.graph == session.graph.card.id}


def _render(session: Session) -> str:
    course, own = _course(session), _own(session)
    lessons, player = course.lessons or (), course.player
    number = lessons.index(player.lesson) if player else 0
    following = lessons[number + 1] if number + 1 < len(lessons) else None
    return render(
        "lesson",
        own=own,
        total=len(lessons),
        error=course.error,
        player=player,
        number=number,
        following=following,
        address=following and address_of(following),
        tabs={tab.name: tab.title for tab in shown_tabs(session)},
        label=label,
        guess=course.guess,
        onion=_onion(session) if player else "",
        s=session,
    )


def address_of(lesson: Lesson) -> str:
    return f"debugger?{urlencode({'graph': lesson.graph, 'tab': TAB.name})}"


def _write_bookmark(session: Session) -> str:
    course = session.kept(_Course)
    if not (course.player and course.lessons):
        return ""
    if not session.job:  # A reload must not go on with the run of a model that has been put aside.
        course.player.model = session.model
    return f"{course.lessons.index(course.player.lesson) + 1}-{course.player.bookmark}"


def _read_bookmark(session: Session, text: str) -> None:
    if session.job:
        return
    number, _, bookmark = text.partition("-")
    own = {str(place + 1): lesson for place, lesson in _own(session).items()}
    if number not in own or not bookmark:
        raise InputError("The address names no lesson of this graph.")
    course = _course(session)
    course.player = Player(
        session.workspace, own[number], session.model, bookmark=bookmark, run=session.run
    )
    course.guess, session.tab = None, TAB.name


def _onion(session: Session) -> str:
    """Where the run is among layers, which the diagram cannot show."""
    if not (session.run and session.run.where and session.run.where.hook):
        return ""
    passage = session.workspace.service(Layers).passage(session.run_id)
    if passage is None or not passage.is_live:
        return ""
    lit = passage.beats[-1]
    return onion([each for each in passage.layers if lit.hook in each.hooks], passage.kind, lit=lit)


def _marks(session: Session) -> list[Mark]:
    player = _course(session).player
    return proof_marks(player.judgement.proof) if player and player.judgement else []


def _play(session: Session, moves: Callable[[], object]) -> None:
    """Make the player's moves while the page stays live: a real model may take a while."""
    course = _course(session)

    def watch() -> None:
        run = course.player and course.player.run
        if run and run.card.id != session.run_id:
            session.open(session.workspace.run(run.card.id))

    def finish(result: object) -> None:
        if isinstance(result, Player):
            course.player = result
        if course.player:
            _show(session, course.player)

    if course.player:
        course.player.model = session.model
    session.look_at(None)
    session.job = SessionJob(moves, watch, finish, place="lesson").start()
    session.check_job(_PATIENCE)


def _show(session: Session, player: Player) -> None:
    if player.run and player.run.card.id == session.run_id:
        session.look_at(None)
        session.follow(player.run)
    else:
        session.open(player.run)
    if workshop():
        number = (_course(session).lessons or ()).index(player.lesson)
        right = player.judgement.is_right if player.judgement else None
        with suppress(GraphstepError):  # The lesson matters more than the teacher's count.
            session.workspace.service(Teaching).reach(number, player.number, right)


def _meant_for(session: Session, event: Event) -> Player | None:
    """The player, unless this is a second click that was meant for an earlier stop."""
    player = None if session.job else _course(session).player
    return player if player and event.typed.get("stop") == str(player.number) else None


@on("lesson_begin", place="lesson")
def _begin(session: Session, event: Event) -> None:
    if not session.job and (lesson := _own(session).get(int(event.value))):
        course = _course(session)
        course.player = course.guess = None
        _play(session, partial(Player, session.workspace, lesson, session.model))


@on("lesson_guess", place="lesson")
def _guess(session: Session, event: Event) -> None:
    if (player := _meant_for(session, event)) and not player.judgement:
        guess = _course(session).guess = int(event.value)
        _play(session, partial(player.guess, guess))


@on("lesson_next", place="lesson")
def _next(session: Session, event: Event) -> None:
    if (player := _meant_for(session, event)) and player.judgement and not player.is_last:
        _course(session).guess = None
        _play(session, player.advance)


@on("lesson_leave", place="lesson")
def _leave(session: Session, event: Event) -> None:
    """The files are read afresh, so that their author sees each change."""
    course = _course(session)
    course.player = course.lessons = session.job = None


TAB = Tab(
    "lesson",
    "Lesson",
    5,
    _render,
    shown=lambda session: bool(_own(session) or _course(session).error),
    marks=_marks,
    bookmark=Bookmark(_write_bookmark, _read_bookmark),
)
