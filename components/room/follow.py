"""The teacher's run in a visitor's browser: a workbench that only looks, and a way to fork."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import streamlit as st

from components.browser import component
from components.graph_picker import DEBUGGER, address
from components.markup import render
from components.room import pulse
from components.workbench import direct, inspector, mount
from components.workbench.events import Event, on, perform
from components.workbench.progress import tokens_so_far
from components.workbench.session import Session
from components.workbench.status import allowed, status
from graphstep.analysis.views import Branch
from graphstep.errors import NotFoundError
from graphstep.features.workshop.api import Teaching
from graphstep.features.workshop.audience import audience_of
from graphstep.project.project import Project
from graphstep.views import RunView
from graphstep.worker.workspaces import client, workspace

KEY = "follow"

_TABS = ("state", "changes", "messages", "model", "layers", "source", "steps")
_LOOKING = ("refresh", "look", "back", "forward", "fold", "tab", "page", "key", "history", "level")
_READING = ("exact_text", "whole_message", "whole_request", "copy_value")
_IN_TABS = (
    *direct.IN_TRACE,
    *_READING,
    "look_at_write",
    "call",
    "passage",
    "beat",
    "walk",
    "source",
)


@dataclass(kw_only=True)
class _FollowedSession(Session):
    project: Project

    @property
    def is_left(self) -> bool:
        """Whether the teacher has moved on. That is no error: the page is about to follow."""
        return not audience_of(client(self.project)).is_showing(self.run_id)

    def refresh(self) -> None:
        with suppress(NotFoundError):
            super().refresh()

    @property
    def only_shows(self) -> bool:
        return True

    def offers(self, tab: str) -> bool:
        return tab in _TABS

    def relatives(self) -> tuple[Branch, ...]:
        return ()


class _LinkedFollower(direct.LinkedSession):
    session: _FollowedSession
    actions: ClassVar = (*_LOOKING, *_IN_TABS)
    limiter: ClassVar = pulse.TURNS

    def carry_out(self, event: Event) -> None:
        # The worker would refuse the rest too. A click on a node is no cause for an error.
        if event.action in (*self.actions, "fork_shown"):
            super().carry_out(event)
        if self.session.is_left and event.action != "fork_shown":
            self.session.errors.clear()

    def stage(self, log: dict[str, Any] | None) -> dict[str, Any]:
        reply, session = super().stage(log), self.session
        said = replace(status(session), note="")
        reply["parts"] |= self.link.parts(
            toolbar=render("room/toolbar", s=session, allowed=allowed(session)),
            status=render("status", status=said, s=session),
            tools="",
        )
        return reply | {"busy": False, "pulse": pulse.of(None if session.is_left else session.run)}

    def panels(self) -> dict[str, object]:
        session = self.session
        tab = inspector.tab_in_view(session)
        prompt = tokens_so_far(session) + render("room/prompt", s=session, run=session.run).strip()
        panel = inspector.panel(session)
        parts = self.link.parts(
            tabs=inspector.strip(session),
            following=render("following", s=session),
            prompt=prompt,
            **({} if session.is_left else {"panel": panel}),
        )
        return {**self.link.receipt(), "tab": tab.name, "parts": parts}


def follow() -> None:
    """The page: it changes over by itself when the teacher shows another run, or none."""
    found = None
    try:
        found = pulse.on_show()
        if follower := found and _follower(*found):
            mount.live(follower, KEY, mount.WHOLE_PAGE)
        else:
            found = None
            st.html(render("room/waiting"))
    finally:  # After an error too, so that the page recovers.
        data = {"url": pulse.url(), "bench": KEY, "run": found[1].card.id if found else ""}
        data["cutOff"] = render("room/cut_off")
        component("following.js", key="follow-watcher", data=data, reports="moved")


def _follower(project: Project, run: RunView) -> _LinkedFollower | None:
    """None if the teacher has left the run meanwhile."""
    follower: _LinkedFollower | None = st.session_state.get(f"{KEY}-session")
    if follower is None or follower.session.run_id != run.card.id:
        audience = audience_of(client(project))
        try:
            session = _FollowedSession(audience, audience.graph(run.card.graph), project=project)
            session.tab = follower.session.tab if follower else session.tab
            session.open(run)
        except NotFoundError:
            if audience.is_showing(run.card.id):
                raise
            return None
        follower = st.session_state[f"{KEY}-session"] = _LinkedFollower(session)
    with follower.link.lock:
        perform(follower.session, Event("refresh"))
    return follower


@on("forward")
def _forward(session: Session, event: Event) -> None:
    session.look_beside(1)


@on("fork_shown")
def _fork(session: Session, event: Event) -> None:
    """Fork at the snapshot that was on the screen: the teacher may have stepped on since."""
    if isinstance(session, _FollowedSession):
        teaching = workspace(session.project).service(Teaching)
        card = teaching.fork(session.run_id, int(event.value)).card
        session.look_at(None)  # for whoever comes back to follow on
        session.leaves_for = DEBUGGER, {**address(session.project, card.graph), "run": card.id}
