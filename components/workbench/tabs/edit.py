"""The editor: change the state at a snapshot, or write as a node. Either makes a fork."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from components.markup import render
from components.workbench.editor.draft import Draft, beside
from components.workbench.editor.messages import PAGE_MESSAGES
from components.workbench.events import Event, on
from components.workbench.forms import choices_of
from components.workbench.inspector import Tab
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.errors import InputError
from graphstep.views import END

_DraftHandler = Callable[[Session, Draft, Event], None]


@dataclass
class _Editing:
    draft: Draft | None = None
    came_from: str = "state"
    """The tab to return to."""


def _draft(session: Session) -> Draft | None:
    draft = session.kept(_Editing).draft
    return draft if draft and draft.run_id == session.run_id else None


def _render(session: Session) -> str:
    if (draft := _draft(session)) is None:
        return ""
    following = list(session.moments[draft.at].next)
    graph = draft.state.stack[-1].name or None
    own = (node.name for node in session.topology.nodes if node.parent == graph)
    stops = set(session.stops)
    return render(
        "travel/edit",
        draft=draft,
        following=following,
        nodes=list(dict.fromkeys([*following, *(name for name in own if name in stops)])),
        choices_of=choices_of,
        page_size=PAGE_MESSAGES,
        s=session,
    )


def _marks(session: Session) -> list[Mark]:
    draft = _draft(session)
    if not (draft and draft.reviewed and draft.stage == "review"):
        return []
    rerouted = draft.reviewed[1].rerouted
    return (
        [] if rerouted is None else [Mark(name, "ask", "new route") for name in rerouted or [END]]
    )


def _begin(session: Session, level: int | None) -> Draft:
    """A draft of the snapshot in view. One that is already there goes on."""
    editing, at = session.kept(_Editing), session.index
    state = session.workspace.state(session.run_id, at, level)
    draft = _draft(session)
    if draft is None or (draft.at, draft.state.level) != (at, state.level):
        draft = editing.draft = Draft(session.travel, session.run_id, at, state)
    if session.tab != TAB.name:
        editing.came_from, session.tab = session.tab, TAB.name
    session.errors.pop("edit", None)
    return draft


def _end(session: Session) -> None:
    editing = session.kept(_Editing)
    editing.draft, session.tab = None, editing.came_from


def _on_draft(action: str) -> Callable[[_DraftHandler], None]:
    """A click that comes after the draft has gone, as the second of two does, is dropped."""

    def register(handler: _DraftHandler) -> None:
        @on(action, place="edit")
        def handle(session: Session, event: Event) -> None:
            if draft := _draft(session):
                draft.take(event.typed)
                handler(session, draft, event)

    return register


# Ways in


@on("edit")
def _edit(session: Session, event: Event) -> None:
    draft = _begin(session, session.focus.level)
    draft.stage = "edit"
    if event.value:
        draft.open(event.value)


@on("fork_here")
def _fork_here(session: Session, event: Event) -> None:
    draft = _begin(session, session.focus.level)
    if not draft.keys:  # else the edit that was begun here is the fork
        draft.review()


@on("write_as")
def _write_as(session: Session, event: Event) -> None:
    session.kept(_Editing).draft = None
    draft = _begin(session, None)
    draft.review()
    draft.stage, draft.node = "write", event.value or ""


# Editing


@_on_draft("edit_level")
def _pick_level(session: Session, draft: Draft, event: Event) -> None:
    session.look_at(draft.at)
    _begin(session, int(event.value))


@_on_draft("edit_key")
def _change_key(session: Session, draft: Draft, event: Event) -> None:
    verb, name = event.value.split(" ", 1)
    if verb == "close":
        draft.keys.pop(name, None)
        return
    key = draft.open(name)
    key.unset = verb == "unset"
    if verb == "view":
        with beside(key):
            key.switch_view()


@_on_draft("edit_message")
def _change_message(session: Session, draft: Draft, event: Event) -> None:
    verb, number, name = event.value.split(" ", 2)
    if (key := draft.keys.get(name)) and key.messages:
        with beside(key):
            key.messages.act(verb, int(number))


@_on_draft("review")
def _review(session: Session, draft: Draft, event: Event) -> None:
    draft.review()


@_on_draft("edit_again")
def _edit_again(session: Session, draft: Draft, event: Event) -> None:
    draft.stage = "edit"


# Ways out


@_on_draft("edit_cancel")
def _cancel(session: Session, draft: Draft, event: Event) -> None:
    _end(session)


@_on_draft("fork")
def _fork(session: Session, draft: Draft, event: Event) -> None:
    if draft.reviewed is None or draft.stage != "review":
        raise InputError("Look at the difference first.")
    route, replay = bool(event.typed.get("route")), "afresh" not in event.typed
    fork = session.travel.fork(draft.run_id, draft.reviewed[0], route=route, replay=replay)
    _end(session)
    session.open(fork)


@_on_draft("write")
def _write(session: Session, draft: Draft, event: Event) -> None:
    fork = draft.write(replay="afresh" not in event.typed)
    _end(session)
    session.tab = "changes"
    session.open(fork)


TAB = Tab("edit", "Edit", 12, _render, shown=lambda s: bool(_draft(s)), marks=_marks, stays=True)
