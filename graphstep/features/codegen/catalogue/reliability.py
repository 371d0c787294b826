"""Layers that bound a run, and that deal with failures."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from graphstep.features.codegen.catalogue.layer import FALLBACK_MODEL, Layer
from graphstep.features.codegen.forms import Positive, ToolName, ToolNames, refusal, setting
from graphstep.features.codegen.python import Call, Name


class _Limit(Layer):
    run_limit: Positive | None = setting(None, "Calls in a run", blank="no limit")
    thread_limit: Positive | None = setting(None, "Calls in a thread", blank="no limit")

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if self.run_limit is None and self.thread_limit is None:
            raise refusal("run_limit", "Give a limit for a run, for a thread, or for both.")
        return self


class ModelCallLimit(_Limit):
    """Ends the run after so many model calls."""

    class_name = "ModelCallLimitMiddleware"
    title = "ModelCallLimit"
    gist = "{run_limit} a run"
    fresh = ({"run_limit": 5},)

    kind: str = "model_call_limit"
    exit_behavior: Literal["end", "error"] = setting("end", "At the limit")


class ToolCallLimit(_Limit):
    """Refuses tool calls past a limit, for all tools or for one."""

    class_name = "ToolCallLimitMiddleware"
    title = "ToolCallLimit"
    gist = "{run_limit} a run"
    named_by = "tool_name"
    fresh = (
        {"run_limit": 5},
        {"run_limit": 1, "tool_name": "refund"},
        {"run_limit": 2, "tool_name": "get_weather"},
    )

    kind: str = "tool_call_limit"
    tool_name: ToolName | None = setting(None, "Tool", widget="tool", blank="all tools")
    exit_behavior: Literal["continue", "end", "error"] = setting("continue", "At the limit")

    @model_validator(mode="after")
    def _run_fits_thread(self) -> Self:
        if self.run_limit and self.thread_limit and self.run_limit > self.thread_limit:
            raise refusal("run_limit", "A run cannot be allowed more calls than its whole thread.")
        return self


class _Retry(Layer):
    max_retries: Annotated[int, Field(ge=0, le=20)] = setting(2, "Retries")
    on_failure: Literal["continue", "error"] = setting(
        "continue", "When all fail", "`continue` turns the failure into a message."
    )
    initial_delay: Annotated[float, Field(ge=0, le=60)] = setting(
        0.0, "First wait, in seconds", "It doubles with each retry."
    )


class ModelRetry(_Retry):
    """Tries a failed model call again."""

    class_name = "ModelRetryMiddleware"
    title = "ModelRetry"
    gist = "{max_retries} retries"

    kind: str = "model_retry"


class ModelFallback(Layer):
    """Turns to a second model when the first one fails."""

    class_name = "ModelFallbackMiddleware"
    title = "ModelFallback"

    kind: str = "model_fallback"

    def code(self) -> Call:
        return self.call(FALLBACK_MODEL)


class ModelRefusal(Layer):
    """Raises an error when the model refuses, so that a fallback outside it can take over."""

    class_name = "ModelRefusalMiddleware"
    title = "ModelRefusal"

    kind: str = "model_refusal"


class ToolRetry(_Retry):
    """Tries a failed tool call again."""

    class_name = "ToolRetryMiddleware"
    title = "ToolRetry"
    gist = "{max_retries} retries"

    kind: str = "tool_retry"
    tools: ToolNames = setting([], "Only for", blank="all tools")

    def code(self) -> Call:
        return self.call(tools=self.tools or None, **self.settings("tools"))


class ToolError(Layer):
    """Turns a tool's exception into a message that the model can read."""

    class_name = "ToolErrorMiddleware"
    title = "ToolError"
    helpers = ("tool_error",)

    kind: str = "tool_error"
    tools: ToolNames = setting([], "Only for", blank="all tools")

    def code(self) -> Call:
        return self.call(Name("describe_error"), tools=self.tools or None)


KINDS = (
    ModelCallLimit,
    ToolCallLimit,
    ModelRetry,
    ModelFallback,
    ModelRefusal,
    ToolRetry,
    ToolError,
)
