"""Rows of a table that come from a stored run's input, or from a model call's request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from graphstep.errors import InputError
from graphstep.features.experiments.cells import match_columns
from graphstep.features.experiments.views import MAX_ROWS, Table
from graphstep.views import GraphView, Json, Message, ModelCall


def run_row(input: Json, graph: GraphView) -> dict[str, Json] | None:
    """A run's input as a row for that graph, or None if the graph cannot take all of it."""
    if graph.input_fields is None:
        return {"input": input}
    names = {field.name for field in graph.input_fields}
    return input if isinstance(input, dict) and input and input.keys() <= names else None


def call_row(call: ModelCall, graph: GraphView) -> dict[str, Json] | None:
    """The conversation that a model was sent. The system prompt is the graph's own to add."""
    said = [message for message in call.request if message.type != "system"]
    if any(message.attachments for message in said):
        raise InputError("That call was sent an attachment. Add its whole run as a row.")
    chats = (field.name for field in graph.input_fields or () if field.kind == "messages")
    name = next(chats, None)
    return {name: [_as_input(message) for message in said]} if name and said else None


def _as_input(message: Message) -> dict[str, Json]:
    calls = [{"id": call.id, "name": call.name, "args": call.args} for call in message.tool_calls]
    extras = {
        "name": message.name,
        "tool_calls": calls,
        "tool_call_id": message.tool_call_id,
        "status": message.is_error and "error",
    }
    return {"role": message.type, "content": message.text} | {k: v for k, v in extras.items() if v}


def with_row(table: Table | None, row: Mapping[str, Json], graph: GraphView) -> Table:
    """The table with one more row, and with a column for each key that it had none for."""
    filled = {field.name: at for at, field in match_columns(table, graph).items()} if table else {}
    table = table or Table("Rows from runs", [], [], [], is_json=True)
    if len(table.rows) >= MAX_ROWS:
        raise InputError(f"{table.name} has reached the limit of {MAX_ROWS:,} rows.")
    new = [name for name in row if name not in filled]
    by_place = {at: row.get(name) for name, at in filled.items()}
    cells = [*map(by_place.get, range(len(table.columns))), *(row[name] for name in new)]
    return replace(
        table,
        columns=[*table.columns, *new],
        rows=[*([*each, *[None] * len(new)] for each in table.rows), cells],
        lines=[*table.lines, max(table.lines, default=0) + 1],
    )
