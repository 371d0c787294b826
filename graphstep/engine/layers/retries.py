"""Why a retry layer made only one try at a call that failed. None of the user's code is called."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp

from graphstep.common.findings import Check
from graphstep.common.phrases import short_name
from graphstep.compat.agents import Middleware, tool_filter
from graphstep.views import Json

Cause: TypeAlias = Literal["tools", "retry_on", "caught", "reported"]

REASONS: dict[Cause, str] = {
    "tools": "its `tools` leave this one out",
    "retry_on": "its `retry_on` does not take this error",
    "caught": "a layer inside it had caught the error",
    "reported": "the tool returned its error instead of raising it",
}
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
        ' `{retry}`, and set `on_failure="error"` on `{retry}`.',
    ),
    "reported": (
        REASONS["reported"],
        "With `handle_tool_error`, a tool makes a message of its `ToolException`, and a retry"
        " sees only errors. Leave that out: the retry's `on_failure` can write the message.",
    ),
}


class Reported(ToolException):
    """Stands for the error that a tool with `handle_tool_error` has made into its result."""


def reported(request: Any, result: Any) -> Reported | None:
    handles = getattr(getattr(request, "tool", None), "handle_tool_error", False)
    return Reported() if handles and getattr(result, "status", None) == "error" else None


def why_not_retried(
    layer: Middleware, tool: str | None, failure: BaseException, *, raised: bool
) -> Cause | None:
    """`raised` says that the failure reached the layer as an error, and not as a result."""
    from graphstep.compat.middleware import ModelRetryMiddleware, ToolRetryMiddleware

    if not isinstance(layer, ToolRetryMiddleware | ModelRetryMiddleware) or not layer.max_retries:
        return None
    if isinstance(failure, GraphBubbleUp) or not isinstance(failure, Exception):
        return None
    only = tool_filter(layer)
    is_covered = only is None or tool in only
    if raised:
        return "retry_on" if is_covered else "tools"
    # What it was not meant to retry is not missed.
    if not is_covered or (
        isinstance(layer.retry_on, tuple) and not isinstance(failure, layer.retry_on)
    ):
        return None
    return "reported" if isinstance(failure, Reported) else "caught"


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
