"""A pause among layers, described for a screen. Looking changes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from graphstep.common.layer_views import Action, LayerPause, RequestMessage
from graphstep.common.secrets import Secrets
from graphstep.engine.failures import summary
from graphstep.engine.layers import request_summary as sights
from graphstep.engine.layers.trace import harmlessly
from graphstep.engine.layers.walk import LayerStop
from graphstep.engine.values.plain import to_plain

_MOST_MESSAGES = 20
_LONGEST_MESSAGE = 4000


def actions_at(stop: LayerStop) -> tuple[Action, ...]:
    """A hook that is a node is given the state, which is edited as any state is."""
    unfit = {"request": stop.is_in_node_hook, "skip": not stop.point.layer}
    every: tuple[Action, ...] = ("request", "result", "skip", "raise")
    return tuple(action for action in every if not unfit.get(action))


def describe(stop: LayerStop, secrets: Secrets) -> LayerPause:
    parts: dict[str, Any] = {}
    for read in (_request, _result):
        parts = parts | harmlessly(partial(read, stop, secrets), parts)
    return LayerPause(stop.where, stop.point, actions_at(stop), **parts)


def _request(stop: LayerStop, secrets: Secrets) -> dict[str, Any]:
    request = stop.request
    if stop.is_in_node_hook:
        return {"messages": _messages(request.get("messages", ()), secrets)}
    if sights.is_tool_request(request):
        return {"args": secrets.scrub_data(to_plain(request.tool_call["args"]))}
    return {
        "prompt": secrets.scrub(sights.system_prompt(request)),
        "tools": tuple(sights.tool_names(request)),
        "messages": _messages(request.messages, secrets),
    }


def _result(stop: LayerStop, secrets: Secrets) -> dict[str, Any]:
    if stop.error is not None:
        return {"error": summary(stop.error, secrets.scrub)}
    for message in sights.result_messages(stop.result)[:1]:
        calls = [
            {"name": call["name"], "args": to_plain(call["args"])}
            for call in getattr(message, "tool_calls", ())
        ]
        return {"result": secrets.scrub(str(message.text)), "tool_calls": secrets.scrub_data(calls)}
    return {}


def _messages(messages: Sequence[Any], secrets: Secrets) -> tuple[RequestMessage, ...]:
    shown = []
    for place in range(max(0, len(messages) - _MOST_MESSAGES), len(messages)):
        kind, words = sights.said(messages[place])
        text = secrets.scrub(words[: _LONGEST_MESSAGE * 2])[:_LONGEST_MESSAGE]
        is_whole = text == getattr(messages[place], "content", None)
        shown.append(RequestMessage(place, kind, text, is_whole))
    return tuple(shown)
