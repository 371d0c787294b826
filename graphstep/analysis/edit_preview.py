"""Edits as a screen makes them: what to begin with, and what would come of them."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from graphstep.analysis import views
from graphstep.analysis.changes import changes
from graphstep.analysis.inspector import Inspector
from graphstep.analysis.messages import is_conversation
from graphstep.analysis.values import renamed
from graphstep.compat.graphs import routers
from graphstep.engine.forks.edit import CheckedEdit
from graphstep.engine.forks.fork import tools_run_again, upcoming
from graphstep.engine.forks.rerouting import last_routing, node_of
from graphstep.engine.values.plain import to_plain
from graphstep.errors import InputError, NotFoundError, SecretsNeededError
from graphstep.structure import forms

_CHANGE_LIMIT = 60
_KINDS: dict[type, Any] = {str: "text", bool: "boolean", int: "number", float: "number"}


def editable(inspector: Inspector, name: str, at: int, level: int | None) -> views.Editable:
    layout = inspector.states.layout(inspector.boundary(at, level))
    key, values = layout.key(name), inspector.values(at, level)
    if key not in layout.reducers:
        raise NotFoundError(f"The state has no key `{name}`.")
    spec, value = layout.specs.get(key), values.get(key)
    field = forms.field(name, Any if spec is None else spec.ValueType)
    # The value decides where it is not what the hint says, or where the hint says nothing.
    if layout.reducers[key] == "add_messages" or is_conversation(value):
        field = replace(field, kind="messages")
    elif key in values and field.kind != "choice":
        is_text = field.kind == "text" and isinstance(to_plain(value), str)  # such as a date
        kind: Any = "text" if is_text else _KINDS.get(type(value), "json")
        is_whole = field.kind == "integer" and type(value) is int
        field = replace(field, kind="integer" if is_whole else kind)
    return views.Editable(replace(field, secret=False), key in values, to_plain(value))


def preview(edit: CheckedEdit) -> views.Preview:
    rerouted, note = None, ""
    try:
        if rerouting := edit.rerouting:
            rerouted = tuple(sorted(rerouting.next))
        elif edit.keys:
            note = _chosen_by_command(edit)
    except (InputError, SecretsNeededError) as error:
        note = str(error)
    return views.Preview(
        *changes(renamed(edit.before), renamed(edit.after), _CHANGE_LIMIT),
        next=tuple(sorted(Counter(upcoming(edit, edit.own_next)).elements())),
        rerouted=rerouted,
        routing_note=note,
        tools=tuple(tools_run_again(edit)),
    )


def _chosen_by_command(edit: CheckedEdit) -> str:
    start, steps = last_routing(edit.past, edit.boundary, edit.states)
    known = edit.resources.topology.edges
    fixed = {(edge.source, edge.target) for edge in known if not edge.conditional}
    for step in steps:
        node = node_of(step, start)
        if (
            edit.graph
            and node in edit.graph.nodes
            and not routers(edit.graph, node)
            and step["outcome"] != "handled"
            and any((a, b) not in fixed for a, b in step.get("edges", ()))
            and any(edge.source == step["name"] for edge in known if edge.conditional)
        ):
            return (
                f"`{step['name']}` chose the way itself, with a Command, and that stays."
                " For it to choose again, make this edit before it runs."
            )
    return ""
