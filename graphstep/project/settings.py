"""A run's context and config, passed on as graphs written for LangGraph's server expect."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, NotRequired, Self, get_origin

from pydantic import BaseModel

from graphstep.common.phrases import listed
from graphstep.compat.graphs import AnyGraph, builder_of
from graphstep.engine.server_config import with_seed
from graphstep.engine.settings import check_config
from graphstep.errors import InputError
from graphstep.project.schemes import own_id
from graphstep.structure.code import type_hints
from graphstep.structure.forms import has_keys, read_texts, schema_fields
from graphstep.views import Json

# In `configurable` these would tell LangGraph which checkpoints to use.
RESERVED = frozenset({"thread_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"})


@dataclass(frozen=True)
class Settings:
    """Some graphs read a setting from the context, and others from `configurable`."""

    config: Json = None
    context: Json = None

    @classmethod
    def given(cls, config: Json, context: Json) -> Self:
        """Check what the user gave, and repeat the context in `configurable`."""
        _require_object(config, "The config")
        _require_object(context, "The context")
        configurable = (config or {}).get("configurable")
        _require_object(configurable, "`configurable` in the config")
        if context:
            shared = {key: value for key, value in context.items() if key not in RESERVED}
            config = {**(config or {}), "configurable": {**shared, **(configurable or {})}}
        return cls(config, context)

    def for_run_of(self, graph_id: str, thread_id: str | None = None) -> Self:
        """The settings of one new run, which has the ids that the server would give it."""
        config = with_seed(check_config(self.config), own_id(graph_id))
        if thread_id is not None:
            config["configurable"] = {"thread_id": thread_id, **(config.get("configurable") or {})}
        return replace(self, config=config)

    def context_for(self, schema: Any) -> Json:
        """The context, with the fields of the graph's schema that `configurable` supplies.

        With none given, a graph that has a schema still gets a context, of its defaults.
        """
        if not has_keys(schema):
            return self.context
        fields = schema_fields(schema)
        configurable = (self.config or {}).get("configurable") or {}
        context = {
            field.name: configurable[field.name] for field in fields if field.name in configurable
        }
        context.update(self.context or {})
        if self.context is None and any(f.required and f.name not in context for f in fields):
            return None
        return read_texts(schema, context)

    def complete_context(self, schema: Any) -> Json:
        """Like `context_for`, but a context that its schema would refuse raises `InputError` now.

        A thread that is copied in may need its context only steps later, in the user's code.
        """
        context = self.context_for(schema)
        if has_keys(schema):
            required = required_keys(schema)
            given = {**((self.config or {}).get("configurable") or {}), **(context or {})}
            if missing := [name for name in required if name not in given]:
                example = json.dumps(dict.fromkeys(missing, "…"), ensure_ascii=False)
                raise InputError(
                    f"This graph's context needs {listed(missing)}, and a thread does not store"
                    f" its context. Give it, as in {example}."
                )
            self.typed_context(schema)
        return context

    def typed_context(self, schema: Any) -> object:
        """The context as an instance of its schema, as a factory's `runtime` holds it."""
        context = self.context_for(schema)
        is_class = isinstance(schema, type) and (
            is_dataclass(schema) or issubclass(schema, BaseModel)
        )
        if context is None or not is_class:
            return context
        try:
            return schema(**context)
        except (TypeError, ValueError) as error:
            raise InputError(f"The context does not fit {schema.__name__}: {error}") from None


def typed_input(graph: AnyGraph, given: Json) -> Any:
    """An input that came as JSON, with its dates and their like as the objects that it declares."""
    builder = builder_of(graph)
    return read_texts(builder.input_schema, given) if builder else given


def required_keys(schema: Any) -> list[str]:
    """The fields of a context that have no default. A TypedDict lists its own."""
    kind = get_origin(schema) or schema
    hints = type_hints(kind)  # Python overlooks a `NotRequired` in an annotation that is text.
    insisted = {
        name
        for name in getattr(kind, "__required_keys__", ())
        if get_origin(hints[name]) is not NotRequired
    }
    return [each.name for each in schema_fields(schema) if each.required or each.name in insisted]


def secret_places(needed: Sequence[str]) -> dict[str, list[str]]:
    """The secrets to ask for, each with its places: one that is in both is asked for once."""
    places: dict[str, list[str]] = {}
    for name in needed:
        twin = name.replace("config.configurable.", "context.", 1)
        places.setdefault(twin if twin in needed else name, []).append(name)
    return places


def _require_object(value: Json, subject: str) -> None:
    if not isinstance(value, dict | None):
        raise InputError(f'{subject} should be a JSON object, such as {{"name": "value"}}.')
