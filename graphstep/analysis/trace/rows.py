"""The trace as lines to read: folded, filtered, and with repeats gathered."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from graphstep.analysis.trace.spans import Span, head_of, line_of
from graphstep.analysis.trace.tree import LOOP, Trace
from graphstep.analysis.trace.views import TracePage, TraceQuery, TraceRow

ROWS_A_PAGE = 60
_LONGEST_ROUND = 12
"""The most rows that one round of a loop may have, to be recognised."""
_WORST = 10
"""How many rows the filters for the slow and the costly keep."""
_SUMMED = (
    "model_calls",
    "tool_calls",
    "input_tokens",
    "output_tokens",
    "cost",
    "unpriced",
    "errors",
)


@dataclass(eq=False, slots=True)
class _Repeat:
    """Several rounds of the same lines."""

    id: str
    members: Sequence[Span]
    times: int


_Line = Span | _Repeat


def _gathered(spans: Sequence[Span]) -> list[_Line]:
    """Lines that differ in their arguments, their errors or what is inside them stay apart."""
    if len(spans) < LOOP:
        return list(spans)
    kinds: dict[object, int] = {}
    looks = [kinds.setdefault(_look(span), len(kinds)) for span in spans]
    lines: list[_Line] = []
    start = 0
    while start < len(spans):
        length, times = _rounds(looks, start)
        members = spans[start : start + length * times]
        lines.append(_Repeat(f"again-{members[0].id}", members, times) if times > 1 else members[0])
        start += len(members)
    return lines


def _look(span: Span) -> object:
    if not span.outcome or span.kind in ("turn", "mark"):
        return span
    head = head_of(span)
    what = head.said if head.kind == "model" else head.request or head.detail or span.detail
    inside = (span.model_calls, span.tool_calls, span.errors, len(head.children), len(span.retries))
    return span.name, head.name, what, span.outcome, head.error, span.tags, head.tags, inside


def _rounds(looks: list[int], start: int) -> tuple[int, int]:
    """The length and the number of the rounds that begin at a line, or else 1 and 1."""
    best = (1, 1)
    for length in range(1, min(_LONGEST_ROUND, (len(looks) - start) // LOOP) + 1):
        if looks[start + length] != looks[start] or (best[1] > 1 and length % best[0] == 0):
            continue
        once, times = looks[start : start + length], 1
        while looks[start + times * length : start + (times + 1) * length] == once:
            times += 1
        if times >= LOOP and length * times > best[0] * best[1]:
            best = (length, times)
    return best


class Outline:
    """Lays a trace out for one query after another, and does again only what has changed."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._version = -1
        self._inside: dict[Span, list[_Line]] = {}
        self._filtered: tuple[object, set[Span], set[Span]] | None = None

    def page(
        self, query: TraceQuery, running: Collection[Span] = (), otherwise: str = "unfinished"
    ) -> TracePage:
        """`otherwise` is the word for what has not ended, and is not among the `running`."""
        trace = self.trace
        followed = trace.spans.get(query.instance)
        chosen = trace.spans.get(query.selected) or trace.by_event.get(query.step or 0)
        chosen = chosen and line_of(chosen)
        lines, matches = self._lines(query, followed, chosen)
        pages = max(math.ceil(len(lines) / ROWS_A_PAGE), 1)
        page = query.page
        if page is None:
            place = next((n for n, (line, *_) in enumerate(lines) if line is chosen), None)
            is_over = [turn.outcome for turn in trace.root.children] == ["done"]
            from_top = place is not None or matches or is_over
            page = (place or 0) // ROWS_A_PAGE if from_top else pages - 1
        page = min(max(page, 0), pages - 1)
        busy = {around for span in running for around in span.chain()}
        rows = []
        for line, depth, is_open in lines[page * ROWS_A_PAGE : (page + 1) * ROWS_A_PAGE]:
            row = _row(line, depth, is_open, followed)
            if not row.outcome:
                row = replace(row, outcome="running" if line in busy else otherwise)
            rows.append(replace(row, is_context=True) if matches and line not in matches else row)
        return TracePage(
            tuple(rows),
            page,
            pages,
            chosen.id if chosen else "",
            tuple(sorted(trace.tools.items())),
            (followed or trace.root).errors,
            len(matches),
            trace.root.cost > 0,
        )

    def rows(self, query: TraceQuery | None = None) -> list[TraceRow]:
        """All pages at once. By default everything but the repeats is unfolded."""
        query = query or TraceQuery(others_open=True)
        followed = self.trace.spans.get(query.instance)
        return [_row(*each, followed) for each in self._lines(query, followed, None)[0]]

    def _lines(
        self, query: TraceQuery, followed: Span | None, chosen: Span | None
    ) -> tuple[list[tuple[_Line, int, bool | None]], set[Span]]:
        if self._version != self.trace.version:
            self._version, self._inside, self._filtered = self.trace.version, {}, None
        tops: list[_Line] = [line_of(followed)] if followed else [*self.trace.root.children]
        matches, shown = self._filter(query, followed) if query.is_filtered else (set(), set())
        around = set(chosen.chain()) - {chosen} if chosen else set()

        def inside(line: _Line) -> Sequence[_Line]:
            if isinstance(line, _Repeat):
                return line.members
            head = head_of(line)
            if query.is_filtered and not (line in matches and query.opened.get(line.id)):
                return (
                    [span for span in head.children if span in shown]
                    if line in shown
                    else (head.children)
                )
            if head not in self._inside:
                self._inside[head] = _gathered(head.children)
            return self._inside[head]

        levels = _levels_that_fit(tops, inside) if query.others_open is None else 0

        def is_open(line: _Line, depth: int) -> bool:
            if line.id in query.opened:
                return query.opened[line.id]
            if isinstance(line, _Repeat):
                return chosen is not None and any(m is chosen or m in around for m in line.members)
            if query.is_filtered:
                return any(span in shown for span in head_of(line).children)
            if query.others_open is not None:
                return query.others_open or (len(tops) == 1 and not depth)
            return depth < levels or line in around or line is tops[-1] or not line.outcome

        lines: list[tuple[_Line, int, bool | None]] = []
        pending = [(top, 0) for top in reversed(tops) if not query.is_filtered or top in shown]
        while pending:
            line, depth = pending.pop()
            has_parts = isinstance(line, _Repeat) or head_of(line).children
            lines.append((line, depth, is_open(line, depth) if has_parts else None))
            if lines[-1][2]:
                pending += [(inner, depth + 1) for inner in reversed(inside(line))]
        return lines, matches

    def _filter(self, query: TraceQuery, followed: Span | None) -> tuple[set[Span], set[Span]]:
        """The lines that pass, and with them all that they are inside of."""
        asked = (query.only, query.tool, query.text, followed)
        if not self._filtered or self._filtered[0] != asked:
            matches = {line_of(span) for span in _passing(self.trace, followed, query)}
            shown: set[Span] = set()
            for match in matches:
                for span in match.chain():
                    if span in shown:
                        break
                    shown.add(span)
            self._filtered = (asked, matches, shown)
        return self._filtered[1:]


def _levels_that_fit(tops: Sequence[_Line], inside: Callable[[_Line], Sequence[_Line]]) -> int:
    levels, rows, level = 0, len(tops), tops
    while level:
        spans = [line for line in level if isinstance(line, Span)]
        level = [inner for span in spans for inner in inside(span)]
        if (rows := rows + len(level)) > ROWS_A_PAGE:
            break
        levels += 1
    return levels


def _passing(trace: Trace, followed: Span | None, query: TraceQuery) -> Iterator[Span]:
    top = followed or trace.root
    spans: Iterator[Span] = (span for span in top.walk() if span.kind != "run")
    if query.tool:
        spans = (span for span in spans if span.kind == "tool" and span.name == query.tool)
    if words := query.text.casefold().split():
        spans = (span for span in spans if all(map(_text(span).__contains__, words)))
    if query.only == "errors":
        return (span for span in spans if span.error or span.retries)
    if query.only == "loops":
        equal = trace.equal_calls
        return (span for span in spans if span.request and equal[span.owner, span.request] >= LOOP)
    if query.only == "slow":
        innermost = (span for span in spans if not span.children and span.seconds)
        return iter(heapq.nlargest(_WORST, innermost, key=attrgetter("seconds")))
    if query.only == "costly":
        calls = (span for span in spans if span.kind == "model")
        return iter(heapq.nlargest(_WORST, calls, key=_expense))
    return spans


def _text(span: Span) -> str:
    name = span.name.rpartition("/")[2] if span.kind == "task" else span.name
    return " ".join((name, span.detail, span.said, span.error, *span.retries)).casefold()


def _expense(call: Span) -> tuple[float, int]:
    return call.cost, call.input_tokens + call.output_tokens


def _row(line: _Line, depth: int, is_open: bool | None, followed: Span | None) -> TraceRow:
    if isinstance(line, _Repeat):
        return _repeat_row(line, depth, is_open, followed)
    head, is_task = head_of(line), line.kind == "task"
    label = line.name.rpartition("/")[2] if is_task else line.name
    on_line = [span for span in head.chain() if span.kind != "run"][: _length(line, head)]
    return TraceRow(
        line.id,
        head.kind,
        depth,
        label if head is line else head.name,
        node=line.name if is_task else "",
        number=line.number if is_task else 0,
        step=line.seq if is_task and line.outcome else None,
        detail=next((span.detail for span in on_line if span.detail), ""),
        said=head.said if head.kind != "agent" else _last_words(head),
        error=next((span.error for span in on_line if span.error), ""),
        outcome="failed" if head.error and line.outcome == "done" else line.outcome,
        tags=tuple(tag for span in on_line for tag in span.tags),
        retries=line.retries,
        is_open=is_open,
        seconds=line.seconds,
        bar=_bar(line, line.seconds, followed),
        loop=head.loop if head.loop[0] else None,
        instance=head.id if head.kind == "agent" else "",
        **_totals([line]),
    )


def _length(line: Span, head: Span) -> int:
    """How many spans share a line."""
    return next(number for number, span in enumerate(head.chain(), 1) if span is line)


def _last_words(agent: Span) -> str:
    """A sub-agent's answer is its model's last reply."""
    heads = map(head_of, reversed(agent.children[-_LONGEST_ROUND:] if agent.outcome else ()))
    return next((head.said for head in heads if head.kind == "model"), "")


def _repeat_row(
    repeat: _Repeat, depth: int, is_open: bool | None, followed: Span | None
) -> TraceRow:
    members = repeat.members
    once = [_row(span, depth, None, followed) for span in members[: len(members) // repeat.times]]
    # Of a round with many hooks, the calls tell what it is about.
    told = [row for row in once if row.kind != "task"] or once
    main = next((row for row in reversed(told) if row.kind != "model"), told[-1])
    names = (row.node.rpartition("/")[2] if row.kind == "model" else row.name for row in told)
    first = min(members, key=attrgetter("at"))
    seconds = max(span.at + span.seconds for span in members) - first.at
    return TraceRow(
        repeat.id,
        "repeat",
        depth,
        " → ".join(name or "model" for name in names),
        number=once[0].number,
        detail=main.detail,
        error=next((row.error for row in once if row.error), ""),
        outcome="done",
        times=repeat.times,
        is_open=is_open,
        seconds=seconds,
        bar=_bar(first, seconds, followed),
        **_totals(members),
    )


def _totals(spans: Sequence[Span]) -> dict[str, Any]:
    return {name: sum(map(attrgetter(name), spans)) for name in _SUMMED}


def _bar(span: Span, seconds: float, followed: Span | None) -> tuple[float, float]:
    whole = line_of(followed) if followed else next(s for s in span.chain() if s.kind == "turn")
    if not whole.seconds:
        return 0.0, 0.0
    start = min(max((span.start - whole.start) / whole.seconds, 0.0), 1.0)
    return start, min(seconds / whole.seconds, 1.0 - start)
