"""Failed calls that a retry layer did not try again, as the layer trace has them."""

from __future__ import annotations

from collections.abc import Iterator

from graphstep.common.findings import Check
from graphstep.common.phrases import short_name
from graphstep.engine.layers.retries import REASONS, Cause
from graphstep.views import Json

_TOLD: dict[Cause, tuple[str, str]] = {
    "tools": (
        "`{callee}` is not among its `tools`",
        "Given `tools`, it retries only those, and the names are never checked. If `{callee}` is"
        " safe to run twice, add it, or leave `tools` out.",
    ),
    "retry_on": (
        "its `retry_on` does not take {error}",
        "Any other error goes straight through, without even `on_failure`. If this one is worth"
        " another try, have `retry_on` take it.",
    ),
    "caught": (
        "`{catcher}` is inside it, and had turned {error} into a result",
        "A retry sees only errors, and the first layer is outermost. Move `{catcher}` before"
        ' `{retry}`, and give that `on_failure="error"`.',
    ),
    "reported": (
        REASONS["reported"],
        "With `handle_tool_error`, a tool makes a message of its `ToolException`, and a retry"
        " sees only errors. Leave that out: the retry's `on_failure` can write the message.",
    ),
}


def missed_retries(note: Json) -> Iterator[Check]:
    """For the layer note of one step."""
    layers = [name for name, _ in note["layers"]]
    facts = {"callee": "", "error": "", "catcher": ""}
    for event in note["events"]:
        name = "" if event["layer"] is None else layers[event["layer"]]
        if event["kind"] == "centre":
            facts["callee"] = event.get("name", "")
        if error := event.get("error"):
            facts["error"] = error.partition(":")[0]
        if cause := event.get("unretried"):
            facts["retry"] = short_name(name)
            reason, explanation = (text.format_map(facts) for text in _TOLD[cause])
            call = f"`{facts['callee']}`" if facts["callee"] else "a call"
            message = f"`{facts['retry']}` did not try {call} again: {reason}."
            yield Check("retry-missed", "advice", message, (name, facts["callee"]), explanation)
        if event.get("swallowed"):
            facts["catcher"] = short_name(name)
