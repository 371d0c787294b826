"""Tool calls that are already on their way, and must follow an edit of their message.

An agent hands each call to its `tools` node in a `Send`, as a copy. A reviewer's edit of a call
is another.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Send

from graphstep.compat.agents import has_context
from graphstep.compat.approvals import EDITED_CALLS, reviewers_edits
from graphstep.compat.optional import with_arg

# Tasks are known by their place among the Sends. LangGraph passes over an unknown node.
_GAP = Send("__removed_tool_call__", None)


def follow_edit(
    sends: Sequence[Send], before: Mapping[str, Any], edits: Mapping[str, Any], *, keep_places: bool
) -> list[Send]:
    """The Sends with their calls changed, dropped or added as the conversation's were."""
    followed = list(sends)
    for key, messages in edits.items():
        was, now = _open_calls(before.get(key)), _open_calls(messages)
        sent = {call["id"]: send for send in followed if (call := _call_of(send))}
        if not was.keys() & sent.keys():
            continue
        template = sent[next(name for name in was if name in sent)]
        followed = [_updated(send, was, now) for send in followed]
        followed += [_carrying(template, now[name]) for name in now if name not in was]
    return [_with_state(send, edits) for send in followed if keep_places or send is not _GAP]


def overruled(before: Mapping[str, Any], edits: Mapping[str, Any]) -> dict[str, Any]:
    """What else must be set for a changed call to run as it now reads.

    A reviewer's earlier edit of that call would take its place, and so is dropped.
    """
    earlier, reviewed = reviewers_edits(before), reviewers_edits({**before, **edits})
    stale = set()
    for key, messages in edits.items():
        was, now = _open_calls(before.get(key)), _open_calls(messages)
        stale |= {name for name in was if name in now and now[name] != was[name]}
    kept = {
        name: call
        for name, call in reviewed.items()
        if name not in stale or call != earlier.get(name)
    }
    return {EDITED_CALLS: kept} if len(kept) < len(reviewed) else {}


def names(sends: Sequence[Send]) -> list[str]:
    return [send.node for send in sends if send.node != _GAP.node]


def _open_calls(messages: object) -> dict[str | None, Any]:
    """The calls of the last reply that have no result yet."""
    answered = set()
    for message in reversed(messages) if isinstance(messages, list) else ():
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            return {call["id"]: call for call in message.tool_calls if call["id"] not in answered}
    return {}


def _call_of(send: Send) -> Any:
    arg = send.arg
    call = arg["tool_call"] if has_context(arg) else arg[0] if _is_single(arg) else arg
    return call if isinstance(call, dict) and {"id", "name", "args"} <= call.keys() else None


def _is_single(arg: object) -> bool:
    return isinstance(arg, list) and len(arg) == 1


def _carrying(send: Send, call: Any) -> Send:
    arg = send.arg
    arg = {**arg, "tool_call": call} if has_context(arg) else [call] if _is_single(arg) else call
    return with_arg(send, arg)


def _updated(send: Send, was: Mapping[str | None, Any], now: Mapping[str | None, Any]) -> Send:
    call = _call_of(send)
    if call is None or call["id"] not in was:
        return send
    if call["id"] not in now:
        return _GAP
    return send if now[call["id"]] == was[call["id"]] else _carrying(send, now[call["id"]])


def _with_state(send: Send, edits: Mapping[str, Any]) -> Send:
    if not (has_context(send.arg) and isinstance(send.arg.get("state"), dict)):
        return send
    return with_arg(send, {**send.arg, "state": {**send.arg["state"], **edits}})
