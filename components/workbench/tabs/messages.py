"""The messages in the state, as a conversation."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

from components.markup import render
from components.workbench.attached import block_of
from components.workbench.events import Event, on
from components.workbench.forms import Form
from components.workbench.inspector import Tab
from components.workbench.session import Session
from graphstep.errors import InputError
from graphstep.views import Conversation
from graphstep.worker.reading.api import KeyAt, WholeValues


@dataclass
class _Reading:
    is_exact: bool = False


@dataclass
class _Whole:
    """The long messages that the user asked to see all of."""

    indexes: set[int] = field(default_factory=set)


def _render(session: Session) -> str:
    focus, conversation_at = session.focus, session.workspace.conversation
    fetch = partial(conversation_at, session.run_id, session.at, focus.level, frame=session.frame)
    conversation = fetch(None, focus.page)
    # The key may have been picked in another graph of the stack, which this one lacks.
    if conversation and focus.key != conversation.key and focus.key in conversation.keys:
        conversation = fetch(focus.key, focus.page)
    conversation = conversation and _with_whole_messages(session, conversation)
    return render("messages", conversation=conversation, reading=session.kept(_Reading), s=session)


def _with_whole_messages(session: Session, conversation: Conversation) -> Conversation:
    wanted, whole = session.picked(_Whole).indexes, session.workspace.service(WholeValues)
    place = KeyAt(conversation.key, session.at, session.focus.level, session.frame)
    messages = (
        whole.message(session.run_id, place, index) if each.omitted and index in wanted else each
        for index, each in enumerate(conversation.messages, conversation.first)
    )
    return replace(conversation, messages=tuple(messages))


@on("exact_text")
def _switch_exact_text(session: Session, event: Event) -> None:
    session.kept(_Reading).is_exact ^= True


@on("whole_message")
def _load_whole_message(session: Session, event: Event) -> None:
    session.picked(_Whole).indexes.add(int(event.value))


@on("attach")
def _attach(session: Session, event: Event) -> None:
    box, name, encoded = event.value
    form = _form_of(session, box, event)
    try:
        form.attached[box] = [*form.attached.get(box, ()), block_of(name, encoded)]
    except InputError as error:
        form.errors[box] = str(error)


@on("detach")
def _detach(session: Session, event: Event) -> None:
    index, _, box = event.value.partition(" ")
    del _form_of(session, box, event).attached.get(box, [])[int(index) : int(index) + 1]


def _form_of(session: Session, box: str, event: Event) -> Form:
    form = session.input if box.startswith(f"{session.input.name}.") else session.follow_up
    form.take(event.typed)
    form.errors.pop(box, None)
    return form


TAB = Tab(
    "messages",
    "Messages",
    30,
    _render,
    before_start="Press Start to see the conversation as it grows.",
)
