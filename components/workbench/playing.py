"""Playing the model or a tool: pausing at its call, and replying in its place."""

from __future__ import annotations

from dataclasses import dataclass

from components.markup import render
from components.workbench.actions import send
from components.workbench.editor.reply import Reply
from components.workbench.events import Event, OutdatedError, on
from components.workbench.session import Session
from graphstep.worker.api import Command


@dataclass
class _Held:
    reply: Reply | None = None
    seen: tuple[str, int] = ("", 0)
    """The run, and its version."""


def held_reply(session: Session) -> Reply | None:
    """The reply being composed, while the run is paused at a model call."""
    held, run = session.kept(_Held), session.run
    if run is None or not run.at_model:
        held.reply = None
        return None
    if held.seen != (run.card.id, run.version):
        held.seen, request = (run.card.id, run.version), session.travel.held_model_call(run.card.id)
        key = f"{run.card.id}-{run.snapshots}-{run.model_calls}"
        # What is typed stays for as long as the call does.
        if not held.reply or (held.reply.key, held.reply.request) != (key, request):
            held.reply = Reply(key, request) if request else None
    return held.reply


def composer(session: Session) -> str:
    """Into stops at every model call, and there it shows only beside the request."""
    if (key := _held_tool(session)) and session.run and not session.busy:
        return render("travel/tool_result", where=session.run.where, key=key, s=session)
    is_wanted = session.tab == "model" or (session.run and session.run.reason)
    reply = held_reply(session) if is_wanted and not session.busy else None
    return render("travel/reply", reply=reply, s=session) if reply else ""


def _held_tool(session: Session) -> str:
    """Name the tool call that the run is paused at. A walk through layers has its own form."""
    run = session.run
    if not (run and run.where and run.where.kind == "tool") or (run.where.hook and not run.reason):
        return ""
    return f"{run.card.id}-{run.snapshots}-{run.where.detail}"


def _meant_for(session: Session, event: Event) -> Reply:
    """A second click, or another tab's, must not answer a call that it never saw."""
    session.refresh()
    reply = held_reply(session)
    if reply is None or reply.key != event.typed["call"]:
        raise OutdatedError
    return reply


@on("to_model")
def _run_to_model(session: Session, event: Event) -> None:
    session.tab = "model"
    send(session, Command("to_model"), event)


@on("fork_at_model")
def _fork_at_model(session: Session, event: Event) -> None:
    if session.run and session.run.at_model and event.typed["run"] != session.run_id:
        raise OutdatedError
    session.open(session.travel.fork_at_model(event.typed["run"], int(event.value)))


@on("reply", place="reply")
def _reply(session: Session, event: Event) -> None:
    if value := _meant_for(session, event).value(event.typed):
        send(session, Command("reply", value=value), event)


@on("give_result", place="reply")
def _give_result(session: Session, event: Event) -> None:
    session.refresh()
    if not (session.run and session.run.where and _held_tool(session) == event.typed["call"]):
        raise OutdatedError
    result = {"content": event.typed["content"], "error": event.value == "error"}
    send(session, Command("give_result", session.run.where.name, result), event)


@on("let_model", place="reply")
def _let_model_answer(session: Session, event: Event) -> None:
    send(session, Command("step", target=_meant_for(session, event).request.node), event)


@on("reply_call", place="reply")
def _change_calls(session: Session, event: Event) -> None:
    reply = _meant_for(session, event)
    verb, _, name = event.value.partition(" ")
    if verb == "add":
        reply.add_call(name)
    elif verb == "drop":
        reply.calls = [(tool, form) for tool, form in reply.calls if form.name != name]
    for _, form in reply.calls:
        form.take(event.typed)
        if (verb, name) == ("view", form.name):
            form.switch_view()
