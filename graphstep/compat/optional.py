"""What only some versions of LangGraph and LangChain have.

Each thing is asked for by its name, never by a version's number. Where a class is missing,
one stands for it that has no instances, so `isinstance` says no and callers need no branch.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

from langgraph.types import Interrupt, Send

from graphstep.compat.annotations import signature_of

__all__ = [
    "DeltaChannel",
    "DeltaSnapshot",
    "GraphDrained",
    "Overwrite",
    "TranscriptChannel",
    "answer_schema",
    "error_handlers",
    "has_timeout",
    "is_absent",
    "is_error_handler",
    "is_invalid_resume",
    "make_interrupt",
    "optional",
    "optional_class",
    "takes",
    "with_arg",
]


class _Absent(Exception):
    """The base of every stand-in. It is an exception so that `except` can name one too."""


def optional(module: str, name: str, default: Any = None) -> Any:
    """A module's attribute, or `default` where this version lacks either."""
    try:
        return getattr(import_module(module), name, default)
    except ImportError:
        return default


@functools.cache
def optional_class(module: str, name: str) -> Any:
    """A class, or one of that name that has no instances."""
    return optional(module, name) or type(name, (_Absent,), {})


def is_absent(kind: type) -> bool:
    """Whether `optional_class` did not find this one."""
    return issubclass(kind, _Absent)


def takes(function: Callable[..., Any], parameter: str) -> bool:
    """Whether this version of a function has a parameter."""
    return parameter in signature_of(function).parameters


if TYPE_CHECKING:
    from langgraph.channels import DeltaChannel
    from langgraph.channels.transcript import TranscriptChannel
    from langgraph.checkpoint.serde.types import _DeltaSnapshot as DeltaSnapshot
    from langgraph.errors import GraphDrained, is_invalid_resume
    from langgraph.types import Overwrite
else:
    DeltaChannel = optional_class("langgraph.channels", "DeltaChannel")
    TranscriptChannel = optional_class("langgraph.channels.transcript", "TranscriptChannel")
    DeltaSnapshot = optional_class("langgraph.checkpoint.serde.types", "_DeltaSnapshot")
    GraphDrained = optional_class("langgraph.errors", "GraphDrained")
    is_invalid_resume = optional("langgraph.errors", "is_invalid_resume", lambda error: False)
    Overwrite = optional_class("langgraph.types", "Overwrite")

_HAS_ANSWER_SCHEMAS = takes(Interrupt, "response_schema")


def with_arg(send: Send, arg: object) -> Send:
    """A `Send` with another argument, and all else that it has, such as a time-out."""
    changed = copy.copy(send)
    changed.arg = arg
    return changed


def answer_schema(interrupt: Interrupt) -> Any:
    """The `response_schema` of a question, if it has one."""
    return getattr(interrupt, "response_schema", None)


def make_interrupt(value: object, id: str, schema: Any) -> Interrupt:
    """A stored question, with its `response_schema` where this version has those."""
    options = {"response_schema": schema} if _HAS_ANSWER_SCHEMAS else {}
    return Interrupt(value, id, **options)


def error_handlers(graph: object) -> dict[str, str]:
    """The nodes of a graph that have an error handler, each with that handler's node."""
    return getattr(graph, "node_error_handler_map", None) or {}


def is_error_handler(node: object) -> bool:
    """Whether a node, compiled or still in its builder, is another's error handler."""
    return bool(getattr(node, "is_error_handler", False))


def has_timeout(node: object) -> bool:
    """Whether a compiled node has a time-out of its own."""
    return bool(getattr(node, "timeout", None))
