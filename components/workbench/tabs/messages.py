"""The messages in the state, as a conversation."""

from __future__ import annotations

from functools import partial

from components.markup import render
from components.workbench.inspector import Tab
from components.workbench.session import Session


def _render(session: Session) -> str:
    focus = session.focus
    fetch = partial(session.workspace.conversation, session.run_id, session.at, focus.level)
    conversation = fetch(None, focus.page)
    # The key may have been picked in another graph of the stack, which this one lacks.
    if conversation and focus.key != conversation.key and focus.key in conversation.keys:
        conversation = fetch(focus.key, focus.page)
    return render("messages", conversation=conversation, s=session)


TAB = Tab(
    "messages",
    "Messages",
    30,
    _render,
    before_start="Press Start to see the conversation as it grows.",
)
