"""Captions: the few words and times in the journal's events from which the trace is drawn.

They are plain JSON, so that a run can be read at a glance without decoding any of its values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, cast

from graphstep.common.secrets import Secrets
from graphstep.engine.stack import FrameScope, TaskScope
from graphstep.engine.titles import in_short, text_of, title_for
from graphstep.models.providers.replies import hit_token_limit
from graphstep.storage.events import Caption, Invocation, Placed, Said, drop_empty

_LENGTH = 160
_UNNAMED = "LangGraph"
_tool_call: ContextVar[tuple[str, int] | None] = ContextVar("graphstep_tool_call", default=None)


@contextmanager
def inside_tool(task: TaskScope, number: int) -> Iterator[None]:
    """Have the graphs and the calls that begin in this block listed under that call of the task."""
    token = _tool_call.set((task.key, number))
    try:
        yield
    finally:
        _tool_call.reset(token)


def first_words(content: object, secrets: Secrets) -> str:
    """The start of a message's content, or of any other value, on one line."""
    return in_short(text_of(content), secrets, _LENGTH)


def of_call(task: TaskScope) -> Placed:
    """For a model call or a tool call, as it begins."""
    placed: Placed = {"frame": task.frame.key, "at": round(task.seconds(), 6)}
    key, number = _tool_call.get() or ("", 0)
    return placed | {"within": number} if key == task.key else placed


def of_reply(replies: Sequence[Any], secrets: Secrets) -> Said:
    if not replies:
        return {}
    reply = replies[0]
    tools = dict.fromkeys(call["name"] for call in getattr(reply, "tool_calls", ()))
    words = first_words(reply.content, secrets)
    calls = first_words(f"calls {', '.join(tools)}", secrets) if tools else ""
    said: Said = {"said": " · ".join(filter(None, [calls, words]))}
    said["cut"] = hit_token_limit(reply.response_metadata)
    drop_empty(said, Said)
    return said


def of_task(task: TaskScope, secrets: Secrets) -> Caption:
    """For a task as it is made, before its code can change what it was given."""
    pregel, caller = task.pregel, task.parent
    caption: Caption
    if pregel.is_call and isinstance(caller, TaskScope):
        given = pregel.arguments_by_name()  # By name, so that a secret among them is known.
        detail = _described(given, task.frame, secrets) if given else ""
        caption = {"caller": caller.key, "called_at": round(caller.seconds(), 6)}
    elif pregel.is_send:
        call = _tool_call_in(pregel.input)
        detail = first_words(call.get("name"), secrets) if call else ""
        detail = detail or _described(pregel.input, task.frame, secrets)
        caption = {"send": cast(int, pregel.send_index)}
    else:
        return {}
    return caption | {"detail": detail} if detail else caption


def of_frame(frame: FrameScope, secrets: Secrets) -> Invocation:
    """For a graph's first boundary, as it is invoked."""
    loop, caller = frame.loop, frame.caller
    about: Invocation = {}
    if loop.input is not None:
        about["asked"] = _described(loop.input, frame, secrets)
    if caller:
        name, placed = str(loop.graph.name or _UNNAMED), of_call(caller)
        about["graph"] = secrets.scrub(name, words=False) if name != _UNNAMED else ""
        about |= {"at": placed["at"], "within": placed.get("within", 0)}
    drop_empty(about, Invocation)
    return about


def _described(given: object, frame: FrameScope, secrets: Secrets) -> str:
    """What a graph does not store stays out of its captions too."""
    with suppress(Exception):  # A user's value may be anything, and must not fail the run.
        frames = (scope for scope in frame.chain() if isinstance(scope, FrameScope))
        untracked = {key for each in frames for key in each.untracked_keys}
        return title_for(given, secrets, leaving_out=untracked, length=_LENGTH)
    return ""


def _tool_call_in(sent: object) -> Mapping[str, Any] | None:
    """An agent sends each tool call to its `tools` node in a list, or beside its whole state."""
    call = sent[0] if isinstance(sent, list) and len(sent) == 1 else sent
    call = call.get("tool_call", call) if isinstance(call, dict) else None
    return call if isinstance(call, dict) and call.get("type") == "tool_call" else None
