"""How a run ended, for a person at a terminal."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from graphstep.analysis.content import read_content
from graphstep.cli.output import printable
from graphstep.common.phrases import counted, size
from graphstep.views import Attachment, Failure, Json, Question, RunView

_WIDTH = 100
_ID_LENGTH = 8
_MAX_STOPS = 40
_MAX_CHARACTERS = 2000
_HEADLINES = {
    "finished": ("finished", "green"),
    "interrupted": ("waits for an answer", "yellow"),
    "failed": ("failed", "red"),
}


def document(view: RunView, path: Sequence[str], values: Json) -> dict[str, Json]:
    """What `--json` gives of a run."""
    error: Json = None
    if failure := view.failure:
        place = failure.frames[-1] if failure.frames else None
        error = {"type": failure.type, "message": failure.message, "node": failure.node}
        error |= {"file": place and place.file, "line": place and place.line}
    return {
        "run": view.card.id,
        "status": view.card.status,
        "path": list(path),
        "values": values,
        "interrupts": [{"id": asked.id, "value": asked.value} for asked in view.questions],
        "error": error,
        "notices": list(view.notices),
    }


def report(view: RunView, result: Json, trace: Sequence[str] = ()) -> Iterator[str]:
    """The lines to print. `result` is the document that `--json` would give."""
    run = view.card.id[:_ID_LENGTH]
    words, colour = _HEADLINES.get(view.card.status, (view.card.status, "yellow"))
    facts = [counted(len(result["path"]), "step")]
    if view.model_calls:
        tokens = view.input_tokens + view.output_tokens
        facts += [counted(view.model_calls, "model call"), counted(tokens, "token")]
    headline = click.style(f"{printable(view.card.graph)} {words}", fg=colour, bold=True)
    yield f"{headline} after {', '.join(facts)}"
    yield from _section("Trace", iter(trace)) if trace else _section("Path", _path(result["path"]))
    yield from _section("State", state_lines(result["values"]))
    if inner := result.get("subgraph"):
        yield from _section(f"State of {inner['path']}", state_lines(inner["values"]))
    for question in view.questions:
        yield from _section(f"Question from {question.node}", _question(question, run))
    if view.failure:
        place = f" in {view.failure.node}" if view.failure.node else ""
        yield from _section(f"Error{place}", _failure(view.failure))
    if view.card.status == "paused":
        waiting = ", ".join(dict.fromkeys(task.name for task in view.waiting))
        yield from _section(
            "Paused", iter([view.reason and f"Why: {view.reason}", f"Next: {waiting}"])
        )
    yield from _section("Checks", _checks(result.get("checks", ())))
    yield from _section("Notes", iter(view.notices))
    yield ""
    more = f"show {run} --calls" if trace else f"show {run}"
    yield click.style(f"Saved as run {view.card.id}. See more with: graphstep {more}", dim=True)


def _section(title: str, lines: Iterator[str]) -> Iterator[str]:
    if body := "\n".join(line for line in lines if line):
        yield ""
        yield click.style(printable(title), bold=True)
        yield textwrap.indent(printable(body), "  ")


def _checks(checks: Sequence[Json]) -> Iterator[str]:
    for check in checks:
        claim = f"{check['severity']} {check['code']}: {check['message']}"
        yield from textwrap.wrap(claim, _WIDTH, subsequent_indent="  ")
        if check["before"]:
            yield f"  written:   {check['before']}"
            yield f"  read back: {check['after']}"
        yield textwrap.indent(textwrap.fill(check["explanation"], _WIDTH - 2), "  ")


def _path(path: Sequence[str]) -> Iterator[str]:
    repeats = ((name, len(list(group))) for name, group in groupby(path))
    stops = [name if times == 1 else f"{name} (x{times})" for name, times in repeats]
    if len(stops) > _MAX_STOPS:
        half = _MAX_STOPS // 2
        stops[half:-half] = [f"... {len(stops) - _MAX_STOPS:,} more ..."]
    yield from textwrap.wrap(
        " -> ".join(stops), _WIDTH, break_long_words=False, break_on_hyphens=False
    )


def state_lines(values: Json) -> Iterator[str]:
    if not isinstance(values, dict):
        yield "" if values is None else _value(values)
        return
    for key, value in values.items():
        if isinstance(value, list) and value and all(map(_is_message, value)):
            yield f"{key}:"
            yield from (textwrap.indent(_message(message), "  ") for message in value)
        else:
            yield f"{key}: {_value(value)}"


def _is_message(value: Json) -> bool:
    return isinstance(value, dict) and {"type", "content"} <= value.keys()


def _message(message: Json) -> str:
    content = read_content(message["content"], {}, has_calls=bool(message.get("tool_calls")))
    parts = [f"(thinking) {_shortened(content.reasoning)}"] if content.reasoning else []
    parts += [_shortened(content.text), *map(_attachment, content.attachments)]
    parts += [
        f"calls {call.get('name')} with {_value(call.get('args'))}"
        for call in message.get("tool_calls") or ()
    ]
    text = "\n".join(part for part in parts if part)
    return f"{message['type']!s:<7}{text}".replace("\n", "\n" + " " * 7)


def _attachment(file: Attachment) -> str:
    facts = (file.kind, file.name, file.media_type, size(file.size) if file.base64 else file.url)
    return f"[{', '.join(filter(None, facts))}]"


def _value(value: Json) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _WIDTH:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return _shortened(text)


def _shortened(text: str) -> str:
    left = len(text) - _MAX_CHARACTERS
    mark = f"... ({left:,} more characters in --json, or in show --key)"
    return text if left <= 0 else f"{text[:_MAX_CHARACTERS]} {mark}"


def _question(question: Question, run: str) -> Iterator[str]:
    if not question.approvals:
        yield _value(question.value)
        yield f"To answer: graphstep answer {run} JSON"
        return
    for approval in question.approvals:
        yield f"{approval.tool} with {_value(approval.args)}: {', '.join(approval.decisions)}?"
    decisions = [{"type": approval.decisions[0]} for approval in question.approvals]
    answer = {"decisions": decisions} if question.batched else decisions[0]
    yield f"To answer: graphstep answer {run} '{json.dumps(answer)}'"


def _failure(failure: Failure) -> Iterator[str]:
    yield _shortened(f"{failure.type}: {failure.message}")
    for frame in failure.frames[-3:]:
        yield f"at {frame.file}:{frame.line}, in {frame.function}: {frame.code.strip()}"
    yield failure.hint
