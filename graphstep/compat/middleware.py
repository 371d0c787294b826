"""LangChain's middleware: its classes, to tell layers by, and settings that it has respelt.

A class that this version lacks has no instances.
"""

from __future__ import annotations

import functools
import inspect
from typing import TYPE_CHECKING, Any

from langchain_core.messages import HumanMessage
from langgraph.runtime import Runtime

from graphstep.compat.optional import optional_class

if TYPE_CHECKING:
    from langchain.agents.middleware import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if not name.endswith("Middleware"):
            raise AttributeError(name)
        return optional_class("langchain.agents.middleware", name)


_EARLY_ON_FAILURE = {"error": "raise", "continue": "return_message"}


def summary_trigger(layer: Any) -> Any:
    """When a summarization layer begins to summarise, as today's `trigger` says it."""
    if hasattr(layer, "trigger"):
        return layer.trigger
    return layer.max_tokens_before_summary and ("tokens", layer.max_tokens_before_summary)


def summary_keep(layer: Any) -> tuple[str, Any]:
    """What a summarization layer leaves as it is, as today's `keep` says it."""
    keep: tuple[str, Any] = getattr(layer, "keep", None) or ("messages", layer.messages_to_keep)
    return keep


@functools.cache
def pii_reads_history() -> bool:
    """Whether a PII layer redacts earlier messages too. Older ones read only the newest."""
    layer = optional_class("langchain.agents.middleware", "PIIMiddleware")("email")
    messages = [HumanMessage("a@example.com", id="1"), HumanMessage("Hello.", id="2")]
    return "REDACTED" in str(layer.before_model({"messages": messages}, Runtime()))


def set_option(layer: Any, name: str, value: object) -> None:
    """Give a layer a setting, as its constructor would have taken it."""
    if name == "on_failure":
        default = inspect.signature(_stock_class(layer)).parameters[name].default
        value = _EARLY_ON_FAILURE[str(value)] if default == "return_message" else value
    setattr(layer, name, value)
    if name == "apply_to_tool_results" and value:
        options = {"strategy": layer.strategy, "detector": layer.detector, name: True}
        made = _stock_class(layer)(layer.pii_type, **options)
        if hasattr(made, "transformers"):
            layer.transformers = made.transformers


def _stock_class(layer: object) -> Any:
    return next(kind for kind in type(layer).__mro__ if kind.__module__.startswith("langchain."))
