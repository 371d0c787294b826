"""What the form of a change among layers holds, as the value that the worker takes."""

from __future__ import annotations

from collections.abc import Mapping

from components.workbench.forms import arguments_of, same_text
from graphstep.common.layer_views import Action, LayerPause
from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.views import Json


def typed_change(action: Action, pause: LayerPause, texts: Mapping[str, str]) -> Json:
    if action == "request":
        if parts := _request(pause, texts):
            return parts
        raise InputError("Nothing is changed yet.")
    if action == "result":
        return _result(texts)
    return texts.get("error")


def _request(pause: LayerPause, texts: Mapping[str, str]) -> dict[str, Json]:
    """Only the parts that differ, so that the rest stay the very objects that they are."""
    if pause.args is not None:
        args = arguments_of(texts["args"])
        return {"args": args} if args != pause.args else {}
    parts: dict[str, Json] = {}
    if not same_text(pause.prompt or "", texts["prompt"]):
        parts["system_prompt"] = texts["prompt"]
    if (tools := [name for name in pause.tools if f"tool {name}" in texts]) != list(pause.tools):
        parts["tools"] = tools
    shown = {each.place: each.text for each in pause.messages if each.is_whole}
    messages = {place: texts.get(f"message {place}", text) for place, text in shown.items()}
    if changed := {
        n: text or None for n, text in messages.items() if not same_text(shown[n], text)
    }:
        parts["messages"] = changed
    return parts


def _result(texts: Mapping[str, str]) -> Json:
    if "update" in texts:
        return parse_json(texts["update"], "The update")
    if "tool_calls" not in texts:
        return {"content": texts["content"], "status": "error" if "failed" in texts else "success"}
    calls = texts["tool_calls"].strip() or "[]"
    return {"content": texts["content"], "tool_calls": parse_json(calls, "The list of tool calls")}
