"""A guided lesson on the graph in view: predict, see what the run does, and read why."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlencode

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab, shown_tabs
from components.workbench.marks import Mark
from components.workbench.session import Session
from components.workbench.tabs.proof import proof_marks
from graphstep.errors import GraphstepError
from graphstep.lessons.format import Lesson, label
from graphstep.lessons.player import Player, Tutor
from graphstep.workshop.settings import workshop
from graphstep.workshop.stage_api import Stage


@dataclass
class _Course:
    lessons: tuple[Lesson, ...] | None = None
    error: GraphstepError | None = None
    player: Player | None = None


def _course(session: Session) -> _Course:
    course = session.kept(_Course)
    if course.lessons is None:
        try:
            course.lessons, course.error = session.workspace.service(Tutor).lessons(), None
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
        address=following and f"?{urlencode({'graph': following.graph, 'tab': TAB.name})}",
        tabs={tab.name: tab.title for tab in shown_tabs(session)},
        label=label,
        s=session,
    )


def _marks(session: Session) -> list[Mark]:
    player = _course(session).player
    return proof_marks(player.judgement.proof) if player and player.judgement else []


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
            session.workspace.service(Stage).reach(number, player.number, right)


def _meant_for(session: Session, event: Event) -> Player | None:
    """The player, unless this is a second click that was meant for an earlier stop."""
    player = _course(session).player
    return player if player and event.typed.get("stop") == str(player.number) else None


@on("lesson_begin", place="lesson")
def _begin(session: Session, event: Event) -> None:
    if lesson := _own(session).get(int(event.value)):
        player = _course(session).player = Player(session.workspace, lesson)
        _show(session, player)


@on("lesson_guess", place="lesson")
def _guess(session: Session, event: Event) -> None:
    if (player := _meant_for(session, event)) and not player.judgement:
        player.guess(int(event.value))
        _show(session, player)


@on("lesson_next", place="lesson")
def _next(session: Session, event: Event) -> None:
    if (player := _meant_for(session, event)) and player.judgement and not player.is_last:
        player.advance()
        _show(session, player)


@on("lesson_leave", place="lesson")
def _leave(session: Session, event: Event) -> None:
    """The files are read afresh, so that their author sees each change."""
    course = _course(session)
    course.player = course.lessons = None


TAB = Tab(
    "lesson",
    "Lesson",
    5,
    _render,
    shown=lambda session: bool(_own(session) or _course(session).error),
    marks=_marks,
)
