"""All that a screen needs of a graph before it runs."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.channels import BaseChannel, EphemeralValue

from graphstep.compat.agents import layer_names
from graphstep.compat.annotations import signature_of
from graphstep.compat.graphs import ROOT_KEY, AnyBuilder, AnyGraph, builder_of
from graphstep.structure import code, forms
from graphstep.structure.reach import reach, reach_all, user_functions
from graphstep.structure.topology import topology
from graphstep.views import START, Field, GraphCard, GraphView


def describe(graph: AnyGraph, card: GraphCard) -> GraphView:
    """A graph's topology, forms, tools, layers and state keys."""
    builder = builder_of(graph)
    context = graph.context_schema
    reached = [graph, *reach_all(graph)]
    tools = (thing.name for thing in reached if isinstance(thing, BaseTool))
    keys = graph.stream_channels_asis
    return GraphView(
        card,
        topology(graph),
        input_fields=_state_fields(builder) if builder else _channel_fields(graph),
        context_fields=forms.schema_fields(context) if forms.has_keys(context) else (),
        tools=tuple(dict.fromkeys(tools)),
        state_keys=() if isinstance(keys, str) else tuple(keys),
        layers=tuple(layer_names(reached)),
    )


def _state_fields(builder: AnyBuilder) -> tuple[Field, ...] | None:
    channels = builder.schemas[builder.input_schema]
    if ROOT_KEY in channels:
        return None
    enforced = _enforced_keys(builder)
    fields = []
    for field in forms.schema_fields(builder.input_schema):
        channel = builder.channels.get(field.name)  # a managed value has none
        if channel is None or isinstance(channel, EphemeralValue):
            continue
        # A reducer's channel starts with an empty value, which satisfies the schema.
        needed = field.name in enforced and not channel.is_available()
        fields.append(
            replace(field, required=needed or (field.required and field.kind == "messages"))
        )
    if len(fields) == 1 and fields[0].kind == "messages":
        return (replace(fields[0], required=True),)
    return tuple(fields)


def _enforced_keys(builder: AnyBuilder) -> set[str]:
    """The keys without which the first node cannot be called.

    LangGraph checks no input as such. It builds each node's own schema from the state.
    """
    first = [target for source, target in builder.edges if source == START]
    schemas = [builder.nodes[name].input_schema for name in first if name in builder.nodes]
    routers = builder.branches.get(START, {}).values()
    schemas += [router.input_schema or builder.state_schema for router in routers]
    return {
        field.name
        for schema in filter(forms.has_keys, schemas)
        for field in forms.schema_fields(schema)
        if field.required
    }


def _channel_fields(graph: AnyGraph) -> tuple[Field, ...] | None:
    """The input of an `@entrypoint` or a bare `Pregel`."""
    if not isinstance(graph.input_channels, str):
        channels = ((name, graph.channels[name]) for name in graph.input_channels)
        return tuple(
            forms.field(name, channel.ValueType)
            for name, channel in channels
            if isinstance(channel, BaseChannel)
        )
    schema = _entrypoint_argument(graph)
    if not forms.has_keys(schema):
        return None
    # An entrypoint is handed its input as it comes.
    return tuple(replace(field, required=False) for field in forms.schema_fields(schema))


def _entrypoint_argument(graph: AnyGraph) -> Any:
    """Read from the function: its channel keeps a postponed annotation as a string."""
    for node in graph.nodes.values():
        if START in node.triggers and (function := next(user_functions(reach(node.bound)), None)):
            argument = next(iter(signature_of(function).parameters), "")
            return code.type_hints(inspect.unwrap(function)).get(argument)
    return None
