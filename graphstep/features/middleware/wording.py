"""Outcomes in plain words, and above all what tells one from another."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from graphstep.common.phrases import counted, short_name
from graphstep.features.middleware.observing import MOST_MODEL_CALLS, Observation, Request

_WORD = re.compile(r"\s*(?:[^\s<>]+(?<![.,])|\S)")
_QUOTE = 70
_WORDS_QUOTED = 8


def contrast(seen: Observation, other: Observation) -> str:
    """How one outcome went, in just those respects in which another differs."""
    aspects: Sequence[Callable[[Observation], str]] = (_tries, _model_calls, _asked, _result)
    told = [aspect(seen) for aspect in aspects if aspect(seen) != aspect(other)]
    return ", ".join(told) or _detail(seen, other)


def summaries(outcomes: Sequence[Observation]) -> list[str]:
    """A line for each, no two alike."""
    briefs = [_brief(seen) for seen in outcomes]
    alike: dict[str, list[Observation]] = {}
    for seen, brief in zip(outcomes, briefs, strict=True):
        alike.setdefault(brief, []).append(seen)
    lines: list[str] = []
    used: Counter[str] = Counter()
    for seen, line in zip(outcomes, briefs, strict=True):
        if other := next((each for each in alike[line] if each is not seen), None):
            line = f"{line}; {_detail(seen, other)}"
        used[line] += 1
        lines.append(line if used[line] == 1 else f"{line} (variant {used[line]})")
    return lines


def _brief(seen: Observation) -> str:
    parts = [_result(seen), _model_calls(seen), _tries(seen), _asked(seen) * bool(seen.questions)]
    # How the agent's answer reads is for the user to judge.
    text = ", ".join(filter(None, parts)).replace("success", "finished", parts[0] == "success")
    return text[0].upper() + text[1:]


def _tries(seen: Observation) -> str:
    runs: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    for (name, _), count in seen.tools:
        runs[name] += count
        calls[name] += 1
    if len(runs) != 1:
        each = ", ".join(f"{name} ×{runs[name]}" for name in sorted(runs))
        return f"{counted(runs.total(), 'tool run')} ({each})" if runs else "no tool ran"
    [(name, count)] = runs.items()
    return (
        f"{counted(count, 'try', 'tries') if calls[name] == 1 else counted(count, 'run')} of {name}"
    )


def _model_calls(seen: Observation) -> str:
    by_model = Counter(request.model for request in seen.sequence)
    total = counted(len(seen.sequence), "model call")
    if len(by_model) < 2:
        return total
    return f"{total} ({', '.join(f'{count} to {name}' for name, count in by_model.items())})"


def _asked(seen: Observation) -> str:
    return f"asked {counted(len(seen.questions), 'time')}" if seen.questions else "nobody was asked"


def _result(seen: Observation) -> str:
    if seen.status == "finished":
        return counted(seen.tool_errors, "tool failure") if seen.tool_errors else "success"
    return {
        "failed": f"failed with {seen.ending.partition(':')[0]}",
        "refused": "asked something that the answer does not fit",
        "waiting": "waits for an answer",
        "endless": f"cut off after {MOST_MODEL_CALLS} model calls",
    }[seen.status]


def _detail(seen: Observation, other: Observation) -> str:
    return next(_details(seen, other), "the same calls in other numbers")


def _details(seen: Observation, other: Observation) -> Iterator[str]:
    """The earliest difference comes first, since the others tend to follow from it."""
    for number, (ours, theirs) in enumerate(zip(seen.sequence, other.sequence, strict=False), 1):
        if ours != theirs:
            layer = ours.node.rpartition(".")[0]
            who = f"the model of {short_name(layer)}" if layer else f"model call {number}"
            yield f"{who} {_request_detail(ours, theirs)}"
    for (name, given), (_, instead) in zip(_calls(seen), _calls(other), strict=False):
        if given != instead:
            yield f"{name} was given {_excerpt(given, instead)}"
    for shown, instead in zip(seen.questions, other.questions, strict=False):
        if shown != instead:
            yield f"the approver saw {_excerpt(shown, instead)}"
    if seen.ending != other.ending:
        yield f"it ended with {_excerpt(seen.ending, other.ending)}"


def _calls(seen: Observation) -> list[tuple[str, str]]:
    return sorted(call for call, _ in seen.tools)


def _request_detail(ours: Request, theirs: Request) -> str:
    if ours.model != theirs.model:
        return f"went to {ours.model}"
    if len(ours.messages) != len(theirs.messages):
        return f"saw {counted(len(ours.messages), 'message')}"
    for (kind, text), (other_kind, instead) in zip(ours.messages, theirs.messages, strict=True):
        if text != instead:
            return f"saw {_excerpt(text, instead)}"
        if kind != other_kind:
            return f"saw a message of the kind {kind}"
    if ours.tools != theirs.tools:
        return f"was offered {_excerpt(', '.join(ours.tools), ', '.join(theirs.tools))}"
    return f"had settings of its own ({ours.settings[:4]})"


def _excerpt(text: str, other: str) -> str:
    """The words of a text from where it departs from another to where they meet again."""
    ours, theirs = _WORD.findall(text), _WORD.findall(other)
    start = _agreeing(ours, theirs)
    end = len(ours) - _agreeing(ours[start:][::-1], theirs[start:][::-1])
    if start == end and len(theirs) > len(ours):
        return f"no {_excerpt(other, text)}"
    shown = " ".join("".join(ours[start : min(end, start + _WORDS_QUOTED)]).split())
    cut = len(shown) > _QUOTE or end > start + _WORDS_QUOTED
    return f"“{shown[:_QUOTE]}{'…' * cut}”" if shown else "nothing"


def _agreeing(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
