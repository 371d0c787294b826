"""The trace: the run as a tree of turns, tasks, sub-agents and calls."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import cast, get_args

from components.markup import render
from components.workbench.events import Event, on
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.analysis.trace.views import Only, TraceQuery
from graphstep.common.phrases import money
from graphstep.worker.trace.api import Traces


@dataclass
class _Asked:
    query: TraceQuery = field(default_factory=TraceQuery)
    page: int = 0
    """The page in view, which stays while rows on it are folded or picked."""
    pinned_at: tuple[int | None, int] | None = None
    """Where the view and the run were when the page was picked. Once they move, it follows."""
    picked: str = ""
    """The row that was last clicked here."""
    resets: int = 0


def _position(session: Session) -> tuple[int | None, int]:
    return session.at, len(session.moments) if session.at is None and not session.place else 0


def _render(session: Session) -> str:
    asked, followed = session.of_run(_Asked), session.followed
    if session.place and session.place.row != asked.picked:  # Another tab points at a row.
        asked.query, asked.picked, asked.pinned_at = TraceQuery(), session.place.row, None
        asked.resets += 1
    passed = session.moments[session.at].steps[-1:] if session.at is not None else ()
    query = replace(
        asked.query,
        instance=followed.id if followed else "",
        selected=session.place.row if session.place else "",
        step=session.step or next((step.id for step in passed), None),
        page=asked.page if asked.pinned_at == _position(session) else None,
    )
    trace = session.workspace.service(Traces).page(session.run_id, query)
    asked.page = trace.page
    return render("trace", trace=trace, query=query, resets=asked.resets, money=money, s=session)


def _ask(session: Session, *, stay: bool, **changes: object) -> None:
    asked = session.of_run(_Asked)
    asked.query = replace(asked.query, **changes)  # type: ignore[arg-type]
    asked.pinned_at = _position(session) if stay else None


@on("trace_pick")
def _pick(session: Session, event: Event) -> None:
    session.select(event.value)
    session.of_run(_Asked).picked = event.value
    _ask(session, stay=True)


@on("trace_fold")
def _fold(session: Session, event: Event) -> None:
    """The value is `+` to unfold or `-` to fold, and then the row's id."""
    opened = {**session.of_run(_Asked).query.opened, event.value[1:]: event.value[0] == "+"}
    _ask(session, stay=True, opened=opened)


@on("trace_fold_all")
def _fold_all(session: Session, event: Event) -> None:
    _ask(session, stay=False, opened={}, others_open=event.value == "+")


@on("trace_filter")
def _filter(session: Session, event: Event) -> None:
    """The value of the one choice is a kind of row, or `tool:` and a tool's name."""
    choice = event.typed.get("only", "")
    only = cast(Only, choice if choice in get_args(Only) else "")
    tool = choice.removeprefix("tool:") if choice.startswith("tool:") else ""
    _ask(session, stay=False, only=only, tool=tool, text=event.typed.get("text", ""), opened={})


@on("trace_page")
def _turn_page(session: Session, event: Event) -> None:
    session.of_run(_Asked).page = int(event.value)
    _ask(session, stay=True)


@on("follow")
def _follow(session: Session, event: Event) -> None:
    """The value is a sub-agent's id, or blank to follow none."""
    session.keep_to(event.value)
    _ask(session, stay=False)


# Lessons and addresses know this tab as `steps`.
TAB = Tab(
    "steps",
    "Trace",
    35,
    _render,
    before_start="Press Start, then Continue, to see every step and call as a tree.",
)
