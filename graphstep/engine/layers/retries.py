"""Why a retry layer made only one try at a call that failed. None of the user's code is called."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

from langchain_core.tools import ToolException
from langgraph.errors import GraphBubbleUp

from graphstep.compat.agents import Middleware, tool_filter

Cause: TypeAlias = Literal["tools", "retry_on", "caught", "reported"]

REASONS: dict[Cause, str] = {
    "tools": "its `tools` leave this one out",
    "retry_on": "its `retry_on` does not take this error",
    "caught": "a layer inside it had caught the error",
    "reported": "the tool returned its error instead of raising it",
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
