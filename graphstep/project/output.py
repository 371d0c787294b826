"""Keeping what a task prints and logs with its step. It all still goes where it would have."""

from __future__ import annotations

import logging
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TextIO

from graphstep.analysis.views import OUTPUT_TOPIC, Printed
from graphstep.engine.notes import current_task, note, notes_of
from graphstep.engine.run import Run
from graphstep.project.sources import is_users
from graphstep.views import Json

MAX_CHARACTERS = 100_000
"""How much of one step's output is kept. The rest is only counted."""

_LONGEST_SECRET = 10_000

# A handler's copy of a record, written to stderr, must not be kept a second time.
_logging: ContextVar[bool] = ContextVar("graphstep_logging", default=False)
_formatter = logging.Formatter("%(name)s: %(message)s")


def capture_output() -> None:
    """Begin to keep output. Call it once, before the project's log handlers take the streams."""
    sys.stdout, sys.stderr = _Tee(sys.stdout, "stdout"), _Tee(sys.stderr, "stderr")
    # A handler of ours on the root logger would make the project's `basicConfig` do nothing.
    call_handlers, info = logging.Logger.callHandlers, logging.Logger.info

    def keep_and_handle(self: logging.Logger, record: logging.LogRecord) -> None:
        _keep_record(record)
        token = _logging.set(True)
        try:
            call_handlers(self, record)
        finally:
            _logging.reset(token)

    def keep_info(self: logging.Logger, msg: object, *args: Any, **options: Any) -> None:
        """LangGraph's server shows INFO, so projects seldom turn that on themselves."""
        if self.isEnabledFor(logging.INFO):
            info(self, msg, *args, **options | {"stacklevel": options.get("stacklevel", 1) + 1})
        elif current_task() and is_users(self.findCaller(stacklevel=2)[0]):
            _keep_record(logging.LogRecord(self.name, logging.INFO, "", 0, msg, args, None))

    logging.Logger.callHandlers = keep_and_handle  # type: ignore[method-assign]
    logging.Logger.info = keep_info  # type: ignore[method-assign]


def output_of(run: Run, steps: Collection[int]) -> dict[int, tuple[Printed, ...]]:
    with run.reader:
        found = [step for step in run.reader.history.steps if step.seq in steps]
    return {step.seq: printed(notes_of(run.reader.resources, step, OUTPUT_TOPIC)) for step in found}


def printed(notes: Iterable[Json]) -> tuple[Printed, ...]:
    """A step's notes as a screen shows them."""
    lines: list[Printed] = []
    for kept in notes:
        lines += (Printed(source, text) for source, text in kept["parts"] if text.strip())
        if (omitted := kept["size"] - MAX_CHARACTERS) > 0:
            lines.append(Printed("omitted", f"… and {omitted:,} more characters, not kept."))
    return tuple(lines)


def _keep_record(record: logging.LogRecord) -> None:
    if current_task():
        # A record that cannot be formatted is for its handlers to complain of.
        with suppress(Exception):
            _keep(record.levelname, _formatter.format(logging.makeLogRecord(vars(record))) + "\n")


def _keep(source: str, text: str) -> None:
    if (task := current_task()) is None:
        return
    if OUTPUT_TOPIC not in task.notes:
        note(OUTPUT_TOPIC, {"parts": [], "size": 0})
    for kept in task.notes.get(OUTPUT_TOPIC, ())[:1]:
        parts, room = kept["parts"], MAX_CHARACTERS - kept["size"]
        kept["size"] += len(text)
        if room > 0:
            if len(text) > room:  # Half a secret would not be found later.
                text = task.execution.settings.scrub(text[: room + _LONGEST_SECRET])
            text = text[:room].encode(errors="backslashreplace").decode()
            if parts and parts[-1][0] == source:
                parts[-1][1] += text
            else:
                parts.append([source, text])


class _Tee:
    def __init__(self, stream: TextIO, source: str) -> None:
        self._stream = stream
        self._source = source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        written = self._stream.write(text)
        if text and not _logging.get():
            _keep(self._source, text)
        return written

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)
