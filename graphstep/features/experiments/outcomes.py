"""What an experiment keeps of each run, and the fields that it can be counted by."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice

from graphstep.features.experiments.views import PATH, RAN, STATUS, as_text
from graphstep.views import Json, Status

NOT_SET = "(not set)"
LIMIT = "Limit"
_UNFINISHED = {
    "interrupted": "(waits for an answer)",
    "paused": "(hit a limit)",
    "stopped": "(timed out)",
}
_LONGEST = 400
_DEEPEST = 3
_MOST_FIELDS = 200


@dataclass(frozen=True)
class Outcome:
    index: int
    status: Status
    run: str | None = None
    error: Json = None
    fields: dict[str, Json] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    edges: list[list[str]] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    """The tools that returned a result."""
    models: list[str] = field(default_factory=list)
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0

    @property
    def error_text(self) -> str:
        if not self.error:
            return ""
        kind, message, node = (self.error[key] for key in ("type", "message", "node"))
        is_ours = kind in (LIMIT, "InputError")
        return message if is_ours else f"{kind}{f' in {node}' if node else ''}: {message}"

    def value(self, name: str) -> Json:
        """A run that did not finish has no output, so its status stands in for that."""
        if name == STATUS:
            return self.status
        if name == PATH:
            return shortened(route(self.path))
        if name.startswith(RAN) and name not in self.fields and self.run:
            ran = name.removeprefix(RAN) in (*self.path, *self.tools)
            if ran or self.status == "finished":
                return ran
        if self.status != "finished":
            return _UNFINISHED.get(self.status, "(failed)")
        return self.fields.get(name, NOT_SET)


def failures(outcomes: Iterable[Outcome]) -> list[int]:
    """The indexes of the runs that raised or timed out, which another try might mend."""
    return [
        each.index
        for each in outcomes
        if each.status == "stopped" or (each.status == "failed" and each.run)
    ]


def route(path: list[str]) -> str:
    words = []
    for name, repeats in groupby(path):
        times = len(list(repeats))
        words.append(f"{name} \N{MULTIPLICATION SIGN}{times}" if times > 1 else name)
    return " → ".join(words) or "(no node)"


def shortened(text: str) -> str:
    """Two long texts that differ still do so afterwards."""
    if len(text) <= _LONGEST:
        return text
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=4).hexdigest()
    return f"{text[:_LONGEST]}… #{digest}"


def fields_in(output: Json, *, whole: bool = False) -> dict[str, Json]:
    """An output's values by name, as `order.city`. A conversation counts as its last message."""
    named = output if isinstance(output, dict) else {"result": output}
    found = (leaf for name, value in named.items() for leaf in _leaves(name, value, 1))
    return {
        name: shortened(value) if isinstance(value, str) and not whole else value
        for name, value in islice(found, _MOST_FIELDS)
    }


def _leaves(name: str, value: Json, depth: int) -> Iterator[tuple[str, Json]]:
    match value:
        case [*_, {"type": str(), "content": content}] | [*_, {"role": str(), "content": content}]:
            yield name, _said(content)
        case dict() if value and depth < _DEEPEST:
            for key, item in value.items():
                yield from _leaves(f"{name}.{key}", item, depth + 1)
        case dict() | list() | str():
            yield name, as_text(value)
        case _:
            yield name, value


def _said(content: Json) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "".join(
        as_text(part.get("text", "") if isinstance(part, dict) else part) for part in content
    )
