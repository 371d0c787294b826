"""The playground's form: the boxes of a request, and the edit that they add up to."""

from __future__ import annotations

import json
from collections.abc import Mapping

from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.playground.views import Board, Part, RequestEdit
from graphstep.views import Json

_FIRST, _LAST = 10, 40


def editable_messages(board: Board) -> tuple[Part, ...]:
    """Of a long conversation, the beginning and the end."""
    messages = board.messages
    return messages if len(messages) <= _FIRST + _LAST else messages[:_FIRST] + messages[-_LAST:]


def boxes_of(board: Board, edit: RequestEdit) -> dict[str, str]:
    """What each box holds for a variant."""
    settings = {**board.settings, **edit.settings}
    defined = [tool for tool in edit.tools.values() if isinstance(tool, Mapping)]
    role, added = edit.added[0] if edit.added else ("human", "")
    boxes = {
        "prompt": board.system_prompt if edit.system_prompt is None else edit.system_prompt,
        "added role": role,
        "added": added,
        "definitions": _pretty(defined) if defined else "",
        "settings": _pretty({name: each for name, each in settings.items() if each is not None}),
        "model name": edit.model_name or board.model,
    }
    for part in editable_messages(board):
        text = edit.messages.get(str(part.index), part.text)
        boxes[f"message {part.index}"] = part.text if text is None else text
        boxes[f"keep message {part.index}"] = "" if text is None else "on"
    for name, tool in board.tools.items():
        given = edit.tools.get(name, tool)
        boxes[f"tool {name}"] = given if isinstance(given, str) else _description(tool)
        boxes[f"keep tool {name}"] = "" if given is None else "on"
    return boxes


def edit_of(board: Board, boxes: Mapping[str, str]) -> RequestEdit:
    def changed(box: str, was: str) -> str | None:
        """A browser gives every line break as a line feed."""
        text = boxes.get(box, was)
        return None if text in (was, was.replace("\r\n", "\n").replace("\r", "\n")) else text

    def edits(kind: str, texts: Mapping[str, str]) -> dict[str, str | None]:
        found = {name: changed(f"{kind} {name}", was) for name, was in texts.items()}
        dropped = dict.fromkeys(name for name in texts if not boxes.get(f"keep {kind} {name}"))
        return {name: text for name, text in found.items() if text is not None} | dropped

    added = boxes.get("added", "")
    descriptions = {name: _description(tool) for name, tool in board.tools.items()}
    return RequestEdit(
        changed("prompt", board.system_prompt),
        edits("message", {str(part.index): part.text for part in editable_messages(board)}),
        ((boxes.get("added role", "human"), added),) if added.strip() else (),
        {**edits("tool", descriptions), **_definitions(boxes.get("definitions", ""))},
        _settings(board.settings, boxes.get("settings", "")),
        (changed("model name", board.model) or "").strip(),
    )


def _definitions(text: str) -> dict[str, Json]:
    given = parse_json(text, "The tools' definitions") if text.strip() else []
    tools = given if isinstance(given, list) else [given]
    if not all(isinstance(tool, dict) and isinstance(tool.get("name"), str) for tool in tools):
        raise InputError("Define each tool as an object with a `name`, as the box's example does.")
    return {tool["name"]: tool for tool in tools}


def _settings(before: Mapping[str, Json], text: str) -> dict[str, Json]:
    after = parse_json(text, "The settings") if text.strip() else {}
    if not isinstance(after, dict):
        raise InputError('The settings are a JSON object, such as {"temperature": 0.7}.')
    names = {**before, **after}
    return {name: after.get(name) for name in names if after.get(name) != before.get(name)}


def _description(tool: Mapping[str, Json]) -> str:
    return str(tool.get("description") or "")


def _pretty(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
