"""The editor: change the state at a snapshot, or write as a node. Either makes a fork."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from components.markup import render
from components.workbench.editor.messages import PAGE_MESSAGES
from components.workbench.editor.pending import PendingEdit, beside
from components.workbench.events import Event, OutdatedError, on
from components.workbench.inspector import Tab
from components.workbench.marks import Mark
from components.workbench.session import Session
from graphstep.errors import InputError
from graphstep.views import END

_Handler = Callable[[Session, PendingEdit, Event], None]


@dataclass
class _Editing:
    unfinished: list[PendingEdit] = field(default_factory=list)
    """The unfinished edits of every run and snapshot, with the latest last."""
    came_from: str = "state"
    """The tab to return to."""


def _of_run(session: Session) -> list[PendingEdit]:
    return [each for each in session.kept(_Editing).unfinished if each.run_id == session.run_id]


def _pending(session: Session) -> PendingEdit | None:
    return next(reversed(_of_run(session)), None)


def _render(session: Session) -> str:
    if (pending := _pending(session)) is None:
        return ""
    following = list(session.moments[pending.at].next)
    graph = pending.state.stack[-1].name or None
    own = (node.name for node in session.topology.nodes if node.parent == graph)
    stops = set(session.stops)
    return render(
        "travel/edit",
        pending=pending,
        others=_of_run(session)[:-1],
        following=following,
        nodes=list(dict.fromkeys([*following, *(name for name in own if name in stops)])),
        page_size=PAGE_MESSAGES,
        s=session,
    )


def _marks(session: Session) -> list[Mark]:
    pending = _pending(session)
    if not (pending and pending.reviewed and pending.stage == "review"):
        return []
    rerouted = pending.reviewed[1].rerouted
    return (
        [] if rerouted is None else [Mark(name, "ask", "new route") for name in rerouted or [END]]
    )


def _begin(session: Session, level: int | None, *, writes: bool = False) -> PendingEdit:
    """An edit of the snapshot in view. One that is already there goes on."""
    state = session.workspace.state(session.run_id, session.index, level)
    place = session.index, state.level, writes
    there = (
        each
        for each in _of_run(session)
        if (each.at, each.state.level, each.stage == "write") == place
    )
    pending = next(there, None) or PendingEdit(session.travel, session.run_id, session.index, state)
    _turn_to(session, pending)
    return pending


def _turn_to(session: Session, pending: PendingEdit) -> None:
    """Make this the edit in view. Other edits are kept if they have something to lose."""
    editing = session.kept(_Editing)
    others = (each for each in editing.unfinished if each is not pending and each.is_touched)
    editing.unfinished = [*others, pending]
    if session.tab != TAB.name:
        editing.came_from, session.tab = session.tab, TAB.name
    session.errors.pop("edit", None)


def _end(session: Session, pending: PendingEdit) -> None:
    editing = session.kept(_Editing)
    editing.unfinished.remove(pending)
    session.tab = editing.came_from


def _by_serial(session: Session, serial: str) -> PendingEdit | None:
    unfinished = session.kept(_Editing).unfinished
    return next((each for each in unfinished if str(each.serial) == serial), None)


def _on_pending(action: str) -> Callable[[_Handler], None]:
    """A click that comes after its edit has gone, as the second of two does, is refused."""

    def register(handler: _Handler) -> None:
        @on(action, place="edit")
        def handle(session: Session, event: Event) -> None:
            if (pending := _by_serial(session, event.typed["edit"])) is None:
                raise OutdatedError
            pending.take(event.typed)
            pending.forget_errors()
            handler(session, pending, event)

    return register


# Ways in


@on("edit")
def _edit(session: Session, event: Event) -> None:
    pending = _begin(session, session.focus.level)
    pending.stage = "edit"
    if event.value:
        pending.open(event.value)


@on("fork_here")
def _fork_here(session: Session, event: Event) -> None:
    pending = _begin(session, session.focus.level)
    if not pending.keys:  # else the edit that was begun here is the fork
        pending.review()


@on("write_as")
def _write_as(session: Session, event: Event) -> None:
    pending = _begin(session, None, writes=True)
    pending.review()
    pending.stage, pending.node = "write", event.value or pending.node


@_on_pending("edit_resume")
def _resume(session: Session, pending: PendingEdit, event: Event) -> None:
    if other := _by_serial(session, event.value):
        session.look_at(other.at)
        _turn_to(session, other)


# Editing


@on("edit_typed")
def _keep_typed(session: Session, event: Event) -> None:
    """Sent as the focus leaves the editor: the next click may put another edit in its place."""
    if pending := _by_serial(session, event.typed["edit"]):
        pending.take(event.typed)


@_on_pending("edit_level")
def _pick_level(session: Session, pending: PendingEdit, event: Event) -> None:
    session.look_at(pending.at)
    _begin(session, int(event.value))


@_on_pending("edit_key")
def _change_key(session: Session, pending: PendingEdit, event: Event) -> None:
    verb, name = event.value.split(" ", 1)
    if verb == "close":
        pending.keys.pop(name, None)
        return
    key = pending.open(name)
    key.unset = verb == "unset"
    if verb == "view":
        with beside(key):
            key.switch_view()


@_on_pending("edit_message")
def _change_message(session: Session, pending: PendingEdit, event: Event) -> None:
    verb, number, name = event.value.split(" ", 2)
    if (key := pending.keys.get(name)) and key.messages:
        with beside(key):
            key.messages.act(verb, int(number))


@_on_pending("review")
def _review(session: Session, pending: PendingEdit, event: Event) -> None:
    pending.review()


@_on_pending("edit_again")
def _edit_again(session: Session, pending: PendingEdit, event: Event) -> None:
    pending.stage = "edit"


# Ways out


@_on_pending("edit_cancel")
def _cancel(session: Session, pending: PendingEdit, event: Event) -> None:
    _end(session, pending)


def _tools_to_run(event: Event) -> bool | tuple[str, ...]:
    how, _, name = event.typed.get("run_tools", "").partition(" ")
    return (name,) if how == "only" else how == "all"


@_on_pending("fork")
def _fork(session: Session, pending: PendingEdit, event: Event) -> None:
    if pending.reviewed is None or pending.stage != "review":
        raise InputError("Look at the difference first.")
    route, replay = bool(event.typed.get("route")), "afresh" not in event.typed
    fork = session.travel.fork(
        pending.run_id,
        pending.reviewed[0],
        route=route,
        replay=replay,
        run_tools=_tools_to_run(event),
    )
    _end(session, pending)
    session.open(fork)


@_on_pending("write")
def _write(session: Session, pending: PendingEdit, event: Event) -> None:
    fork = pending.write(replay="afresh" not in event.typed, run_tools=_tools_to_run(event))
    _end(session, pending)
    session.tab = "changes"
    session.open(fork)


TAB = Tab("edit", "Edit", 99, _render, shown=lambda s: bool(_pending(s)), marks=_marks, stays=True)
