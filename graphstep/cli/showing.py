"""Printing a stored run. LangGraph is imported only for a state that takes the graph to read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from graphstep.analysis.stored_run import StoredRunReader
from graphstep.analysis.trace.printing import trace_json, trace_lines
from graphstep.analysis.trace.tree import read_trace
from graphstep.analysis.trace.views import TraceQuery
from graphstep.cli.output import Output, printable
from graphstep.cli.report import document, report
from graphstep.cli.stored_runs import open_database, open_stored_run
from graphstep.common.phrases import suggestion
from graphstep.errors import NotFoundError
from graphstep.storage.journal import Event
from graphstep.storage.runs import Runs
from graphstep.storage.values.as_json import NeedsClass
from graphstep.views import Json


@contextmanager
def showing(output: Output, start: str, at: str | None, db: Path | str) -> Iterator[Shown]:
    with ExitStack() as held:
        yield Shown(output, start, at, db, held)


class Shown:
    """Each public method prints one thing about the run whose id begins with `start`."""

    def __init__(
        self, output: Output, start: str, at: str | None, db: Path | str, held: ExitStack
    ) -> None:
        self._output, self._db, self._held = output, db, held
        self._database = database = held.enter_context(closing(open_database(db)))
        self._run = StoredRunReader(database, Runs(database).card_starting(start), at)

    def whole(self, only: Any) -> None:
        run, view = self._run, self._run.view()
        root, *inner = run.boundaries()
        path = [step["name"] for step in run.history.completed.values()]
        result = document(view, path, self._values(root))
        for boundary in inner:
            result["subgraph"] = {"path": boundary["path"], "values": self._values(boundary)}
        trace = read_trace(self._database, run.card.id, run.index)
        lines = (
            [] if self._output.as_json else trace_lines(trace, TraceQuery(only, others_open=True))
        )
        self._print(result | {"trace": trace_json(trace)}, report(view, result, lines), styled=True)

    def key(self, name: str) -> None:
        """Of the subgraph that the run is in, or else of the root graph."""
        known: dict[str, Json] = {}
        for boundary in self._run.boundaries():
            values = self._values(boundary)
            known |= values if isinstance(values, dict) else {"result": values}
        if name not in known:
            raise NotFoundError(f"`{name}` has no value there. {suggestion(name, list(known))}")
        self._print(known[name], [_in_full(known[name])])

    def calls(self) -> None:
        history = self._run.history
        numbered: list[tuple[Event, str, int]] = [
            (call, option, number)
            for option, calls in (("call", history.model_calls), ("tool", history.tool_calls))
            for number, call in enumerate(calls, 1)
        ]
        rows = [
            {
                option: number,
                "node": call["name"],
                "name": call.get("tool") or call["model"],
                "said": call.get("error") or call.get("said", ""),
            }
            for call, option, number in sorted(numbered, key=lambda each: each[0].seq)
        ]
        lines = (
            "--{} {:<4}".format(*next(iter(row.items()))) + "{node}  {name}  {said}".format(**row)
            for row in rows
        )
        self._print(rows, lines if rows else ["This run has called no model and no tool."])

    def model_call(self, number: int) -> None:
        call = self._run.model_call(number)
        lines = [f"Model call {number}, of {call['model']} in {call['node']}"]
        lines += ["", "Settings", _in_full(call["settings"])] if call["settings"] else []
        for message in call["messages"]:
            lines += ["", *_message(message.get("type") or message.get("role"), message)]
        lines += ["", *_message("reply", call["reply"])] if call["reply"] else []
        self._print(call, [*lines, *_error(call)])

    def tool_call(self, number: int) -> None:
        call = self._run.tool_call(number)
        lines = [f"Tool call {number}, of {call['tool']} in {call['node']}"]
        lines += ["", "Arguments", _in_full(call["arguments"])]
        result = call["result"]
        if isinstance(result, dict) and result.get("type") == "tool":
            lines += ["", *_message("Result", result)]
        elif result is not None:
            lines += ["", "Result", _in_full(result)]
        self._print(call, [*lines, *_error(call)])

    def _print(self, value: Json, lines: Iterable[str], *, styled: bool = False) -> None:
        if self._output.as_json:
            self._output.json(value)
        else:
            self._output.line("\n".join(lines if styled else map(printable, lines)))

    def _values(self, boundary: Event) -> Json:
        try:
            return self._run.values(boundary)
        except NeedsClass:
            states = self._states
        from graphstep.engine.values.plain import to_plain

        values = states.values(boundary, self._run.history.last_seq)
        return to_plain(states.layout(boundary).whole(values))

    @cached_property
    def _states(self) -> Any:
        stored = self._held.enter_context(
            open_stored_run(self._output, self._run.card.id, self._db)
        )
        from graphstep.engine.states import States

        return States(stored.resources(), self._run.history)


def _message(heading: str, message: Json) -> Iterator[str]:
    yield str(heading).capitalize()
    if message.get("content"):
        yield _in_full(message["content"])
    for call in message.get("tool_calls") or ():
        yield f"calls {call.get('name')} with {_in_full(call.get('args'))}"


def _error(call: Json) -> list[str]:
    return ["", "Error", call["error"]] if call["error"] else []


def _in_full(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
