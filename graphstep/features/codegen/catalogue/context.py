"""Layers that decide what the model sees, and which model sees it."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import model_validator

from graphstep.features.codegen.catalogue.layer import (
    CLASSIFIER,
    HELPER_MODEL,
    LIBRARY,
    MODEL,
    Layer,
)
from graphstep.features.codegen.forms import Count, Line, Positive, ToolNames, refusal, setting
from graphstep.features.codegen.python import Call, Name


class Summarization(Layer):
    """Replaces the older messages with a summary, which a second model writes."""

    class_name = "SummarizationMiddleware"
    title = "Summarization"
    gist = "at {trigger} {unit}"

    kind: str = "summarization"
    trigger: Positive = setting(6, "Summarize at")
    unit: Literal["messages", "tokens", "percent"] = setting(
        "messages", "Counted in", "`percent` is of the model's window, and needs its profile."
    )
    keep: Positive = setting(2, "Messages to keep")

    @model_validator(mode="after")
    def _fits_window(self) -> Self:
        if self.unit == "percent" and self.trigger > 100:
            raise refusal("trigger", "A share of the model's window is at most 100 percent.")
        return self

    def code(self) -> Call:
        is_share = self.unit == "percent"
        trigger = ("fraction", self.trigger / 100) if is_share else (self.unit, self.trigger)
        return self.call(HELPER_MODEL, trigger=trigger, keep=("messages", self.keep))


class ContextEditing(Layer):
    """Hides old tool results from the model. The state keeps them."""

    class_name = "ContextEditingMiddleware"
    title = "ContextEditing"
    gist = "at {trigger} tokens"

    kind: str = "context_editing"
    trigger: Count = setting(50, "Clear past so many tokens")
    keep: Count = setting(1, "Latest results to keep")
    clear_tool_inputs: bool = setting(False, "Clear the arguments too")
    exclude_tools: ToolNames = setting([], "Never clear")

    def code(self) -> Call:
        options = {key: value for key, value in self.settings("trigger", "keep").items() if value}
        edit = Name("ClearToolUsesEdit", LIBRARY)(trigger=self.trigger, keep=self.keep, **options)
        return self.call(edits=[edit])


class TodoList(Layer):
    """Gives the model a `write_todos` tool, and tells it to plan longer tasks."""

    class_name = "TodoListMiddleware"
    title = "TodoList"

    kind: str = "todo_list"


class ModelRouter(Layer):
    """Has a classifier send each request to the main model or to a cheaper one."""

    class_name = "ModelRouterMiddleware"
    title = "ModelRouter"

    kind: str = "model_router"
    main: Line = setting("Refunds, orders and complaints", "The main model takes")
    helper: Line = setting(
        "Greetings and the weather",
        "The helper model takes",
        "The rule-based classifier counts the words that a request shares with each.",
    )

    def code(self) -> Call:
        choice = Name("ModelChoice", LIBRARY)
        return self.call(
            choices={"main": choice(MODEL, self.main), "helper": choice(HELPER_MODEL, self.helper)},
            instructions="Which model should answer this request?",
            classifier=CLASSIFIER,
        )


KINDS = (Summarization, ContextEditing, TodoList, ModelRouter)
