"""What counts when today's values are compared with recorded ones, and how a difference reads."""

from __future__ import annotations

import difflib
import json
import operator
import re
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from graphstep.analysis.anonymous import UUID, is_clock_time, without_clock
from graphstep.common.secrets import Secrets
from graphstep.engine.values.plain import essence, to_json
from graphstep.errors import InputError
from graphstep.views import Json

Ignored = Iterable[str | re.Pattern[str]]

_ID = re.compile(
    rf"{UUID.pattern}|\b[0-9a-f]{{12}}4[0-9a-f]{{3}}[89ab][0-9a-f]{{15}}\b|(?<= at )0x[0-9a-f]+"
)
_TIMING = re.compile(
    r"(?i)(^|_)(seconds|secs|ms|millis\w*|elapsed|duration|latency|timings?|took)($|_)"
)
_MOST_LINES, _LINE_LENGTH = 60, 200


class Likeness:
    """Call it with a value, to get JSON data without ids, timings, secrets and ignored text.

    `given` holds the user's own ids, which do count. `span` is when the recorded run went on.
    """

    def __init__(
        self, ignore: Ignored, given: object, span: tuple[float, float], secrets: Secrets
    ) -> None:
        self._ignore = [
            _pattern(each) for each in ([ignore] if isinstance(ignore, str) else ignore)
        ]
        self._given = set(_ID.findall(to_json(essence(given))))
        self._span, self._began = span, time.time()
        self._secrets = secrets
        self.prose: set[str] = set()
        """Texts that a model wrote, where its wording is not to count."""

    def __call__(self, value: object) -> Json:
        return self.of_data(self._secrets.scrub_data(essence(value)))

    def of_data(self, value: Json, *, is_timing: bool = False) -> Json:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list):
            return [self.of_data(item, is_timing=is_timing) for item in value]
        if isinstance(value, dict):
            found: dict[str, Json] = {}
            for key, item in value.items():
                name = self._text(str(key))
                name += f" #{len(found)}" if name in found else ""
                found[name] = self.of_data(item, is_timing=is_timing or bool(_TIMING.search(name)))
            return found
        if isinstance(value, float) and (is_timing or is_clock_time(value, self._spans())):
            return "<time>"
        return value

    def of_message(self, sent: Json) -> Json:
        """A message of a request is stored with only the fields that are sent."""
        return self.of_data(
            essence({"id": None, **sent}) | ({"name": sent["name"]} if "name" in sent else {})
        )

    def _spans(self) -> list[tuple[float, float]]:
        return [self._span, (self._began, time.time())]

    def _text(self, text: str) -> str:
        if text in self.prose:
            return "<the model's words>"
        text = _ID.sub(lambda found: found[0] if found[0] in self._given else "<id>", text)
        text = without_clock(text, self._spans()) if ":" in text else text
        for pattern in self._ignore:
            # A time in another zone is not known for one, and its pattern must then make it alike.
            text = pattern.sub("<ignored>", text.replace("<time>", "<ignored>"))
        return text


def _pattern(given: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        pattern = re.compile(given)
    except (re.error, TypeError) as error:
        raise InputError(
            f"The text to ignore, {given!r}, is no regular expression: {error}."
        ) from None
    if pattern.match(""):
        raise InputError(f"The text to ignore, {pattern.pattern!r}, matches an empty text too.")
    return pattern


def as_key(data: Json) -> str:
    return json.dumps(data, sort_keys=True)


def diff(recorded: Json, now: Json) -> str:
    """Show the lines in which two values differ, with a little of what is round them."""
    old, new = list(_lines(recorded, "")), list(_lines(now, ""))
    lines = list(difflib.unified_diff(old, new, "recorded", "now", lineterm="", n=2))
    changed = {sign: [line for line in lines[2:] if line[0] == sign] for sign in "-+"}
    # A long line is shown from just before where it parts from its counterpart.
    starts = {
        line: len(list(takewhile(bool, map(operator.eq, pair[0][1:], pair[1][1:]))))
        for pair in zip(changed["-"], changed["+"], strict=False)
        for line in pair
    }
    shown = ["…" if line.startswith("@@") else _cut(line, starts.get(line, 0)) for line in lines]
    shown = shown[:2] + shown[3:]
    more = [f"… and {len(shown) - _MOST_LINES:,} more lines"] if len(shown) > _MOST_LINES else []
    return "\n".join(shown[:_MOST_LINES] + more)


def _cut(line: str, start: int) -> str:
    if len(line) > _LINE_LENGTH and start > _LINE_LENGTH // 2:
        line = f"{line[0]}…{line[start - 40 :]}"
    return line if len(line) <= _LINE_LENGTH else f"{line[:_LINE_LENGTH]}…"


def _lines(value: Any, indent: str, label: str = "") -> Iterator[str]:
    if isinstance(value, dict | list) and value:
        if label:
            yield indent + label
        items = sorted(value.items()) if isinstance(value, dict) else [(None, v) for v in value]
        for key, item in items:
            yield from _lines(item, indent + "  " * bool(label), "·" if key is None else f"{key}:")
    elif isinstance(value, str) and "\n" in value:
        yield indent + label
        yield from (f"{indent}  | {line}" for line in value.split("\n"))
    else:
        yield f"{indent}{label} {json.dumps(value, ensure_ascii=False)}"
