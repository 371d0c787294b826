"""A stored run as JSON data, read from the database alone. This imports no LangGraph."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphstep import views
from graphstep.analysis.timeline import timeline
from graphstep.common.approvals import question
from graphstep.common.places import Places
from graphstep.engine.history import COMPLETED, History, last_by
from graphstep.errors import NotFoundError
from graphstep.storage.checkpoint_rows import CheckpointRows
from graphstep.storage.database import Database
from graphstep.storage.documents import Documents
from graphstep.storage.journal import Event, Journal
from graphstep.storage.kept_graphs import RECORDED, kept_graph_id
from graphstep.storage.lineage import lineage
from graphstep.storage.values.as_json import NeedsClass, as_json
from graphstep.views import Json, RunCard

# What a checkpoint holds for one of these is the key's value.
_PLAIN_CHANNELS = ("replace", "untracked", "ephemeral")


class StoredRunReader:
    """The run as it is, or as it was at the place that `at` names, such as `8` or `8.1`."""

    def __init__(self, database: Database, card: RunCard, at: str | None = None) -> None:
        self._database = database
        self._journal = journal = Journal(database)
        line = lineage(database, card.id)
        events = [event for member, upto in line for event in journal.events(member, upto)]
        self.history = History(events)
        self.index = None if at is None else Places(timeline(self.history, 0).moments).index(at)
        if self.index == len(self.history.snapshots) - 1:
            self.index = None
        if self.index is not None:
            last = self.history.snapshots[self.index].seq
            self.history = History(event for event in events if event.seq <= last)
        self.card = replace(card, status=self.history.status)

    def view(self) -> views.RunView:
        history, end = self.history, self.history.end
        failure = None
        if end and (fields := end.get("failure")):
            frames = tuple(views.CodeFrame(**frame) for frame in fields["frames"])
            failure = views.Failure(**{**fields, "frames": frames})
        asked = zip(end["asked"], self._value(end), strict=True) if end and end.get("asked") else ()
        return views.RunView(
            self.card,
            0,
            len(history.snapshots),
            waiting=tuple(views.Waiting(name, name) for name in history.upcoming()),
            questions=tuple(question(each["id"], each["node"], *told) for each, told in asked),
            failure=failure or None,
            notices=tuple(history.notices),
            model_calls=len(history.model_calls),
            input_tokens=history.totals["input_tokens"],
            output_tokens=history.totals["output_tokens"],
        )

    def boundaries(self) -> list[Event]:
        """The last boundary of the root graph, and of the subgraph that the run is in, if any."""
        history = self.history
        root = next(iter(history.boundaries.values()))[-1]
        snapshot = history.snapshots[-1]
        inner = last_by(history.boundaries[snapshot["frame"]], history.last_seq)
        is_inside = inner and inner.get("caller") and history.status != "finished"
        return [root, inner] if inner and is_inside else [root]

    def values(self, boundary: Event) -> Json:
        """One graph's state. Raises `NeedsClass` where that takes its classes or its reducers."""
        shape = (
            self.history.shapes[boundary["shape"]].data if boundary.get("shape") else self._shape()
        )
        keys: dict[str, Any] = dict(shape["keys"])
        ended = self.history.supersteps.get((boundary["frame"], boundary["checkpoint"]), ())
        is_plain = all(
            not key["delta"] and (key["function"] or key["reducer"] in _PLAIN_CHANNELS)
            for key in keys.values()
        )
        if not is_plain or any(
            s["wrote"] and s["outcome"] in (*COMPLETED, "handled") for s in ended
        ):
            raise NeedsClass
        rows = CheckpointRows(self._database, boundary.run_id)
        if (row := rows.get(boundary["ns"], boundary["checkpoint"])) is None:
            raise NeedsClass
        stored = rows.contents(row).values
        values = {key: as_json(stored[key], exact=True) for key in keys if key in stored}
        if boundary.has_value:
            values |= dict(as_json(self._journal.value(boundary), exact=True)["writes"])
        if any(keys[key]["function"] and key not in values for key in keys):
            raise NeedsClass  # A reducer's key may begin as an empty list, which is not stored.
        values = {key: values[key] for key in keys if key in values}
        return next(iter(values.values()), None) if shape["one_value"] else values

    def model_call(self, number: int) -> Json:
        event = _numbered(self.history.model_calls, number, "model call")
        value = self._value(event)
        settings, *messages = map(json.loads, self._journal.texts(event.run_id, value["texts"]))
        return {
            **_about(event, number),
            "model": event["model"],
            "tokens": event["tokens"],
            "settings": {k: v for k, v in settings.items() if v is not None and k[:1] != "_"},
            "messages": messages,
            "reply": next(iter(value["replies"]), None),
        }

    def tool_call(self, number: int) -> Json:
        event = _numbered(self.history.tool_calls, number, "tool call")
        value = self._value(event)
        told = {"tool": event["tool"], "arguments": value["arguments"]}
        return _about(event, number) | told | {"result": value.get("result")}

    def _value(self, event: Event) -> Json:
        return as_json(self._journal.value(event), exact=False)

    def _shape(self) -> Any:
        kept = kept_graph_id(self._database, self.card.id)
        return json.loads(Documents(self._database).get(RECORDED, kept))


def _numbered(calls: Sequence[Event], number: int, what: str) -> Event:
    if not 1 <= number <= len(calls):
        raise NotFoundError(f"This run has no {what} {number}: it has {len(calls)}.")
    return calls[number - 1]


def _about(call: Event, number: int) -> dict[str, Json]:
    facts = {"node": call["name"], "origin": call["origin"], "seconds": call["seconds"]}
    return {"number": number, **facts, "error": call.get("error")}
