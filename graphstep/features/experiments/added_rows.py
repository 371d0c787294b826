"""Rows of a table that come from a stored run's input, or from a model call's request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from graphstep.errors import InputError
from graphstep.features.experiments.cells import match_columns
from graphstep.features.experiments.views import MAX_ROWS, Table
from graphstep.views import END, START, Attachment, GraphView, Json, Message, ModelCall

MODEL_ALONE: Json = {
    "version": 1,
    "title": "The model alone",
    "fields": [{"name": "messages", "type": "messages", "reducer": "messages", "input": True}],
    "nodes": [{"kind": "model", "name": "model", "history": "messages", "into": "messages"}],
    "edges": [{"source": START, "target": "model"}, {"source": "model", "target": END}],
}
"""The draft that takes a model call whose own graph takes no messages."""


def run_row(input: Json, source: str, graph: GraphView) -> dict[str, Json] | None:
    """The input of a run of `source` as a row for that graph, or None if it cannot take that."""
    if graph.input_fields is None:
        return {"input": input}
    if not isinstance(input, dict):
        return None
    names = dict.fromkeys(field.name for field in graph.input_fields)
    if graph.card.id == source:  # It drops other keys itself, and may need none at all.
        return {name: input[name] for name in names if name in input} or names
    return input if input and input.keys() <= names.keys() else None


def call_row(call: ModelCall, graph: GraphView) -> dict[str, Json] | None:
    """The conversation that a model was sent. A graph with a system prompt adds its own."""
    is_alone = graph.card.title == MODEL_ALONE["title"]
    said = [message for message in call.request if is_alone or message.type != "system"]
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
    content: Json = message.text
    if message.attachments:
        typed = [{"type": "text", "text": message.text}] if message.text else []
        content = [*typed, *map(_as_block, message.attachments)]
    return {"role": message.type, "content": content} | {k: v for k, v in extras.items() if v}


def _as_block(attachment: Attachment) -> dict[str, Json]:
    if not (attachment.base64 or attachment.url):
        raise InputError("That call names a file that its provider keeps. Add its run as a row.")
    block = {
        "type": attachment.kind,
        "base64": attachment.base64,
        "url": attachment.url,
        "mime_type": attachment.media_type,
        "extras": attachment.name and {"filename": attachment.name},
    }
    return {key: value for key, value in block.items() if value}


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
