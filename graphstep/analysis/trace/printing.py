"""The trace for a terminal, and as JSON."""

from __future__ import annotations

from graphstep.analysis.trace.rows import Outline
from graphstep.analysis.trace.spans import Span
from graphstep.analysis.trace.tree import Trace
from graphstep.analysis.trace.views import TraceQuery, TraceRow
from graphstep.common.phrases import counted, duration, money
from graphstep.views import Json

_TOLD = (
    *("detail", "said", "error", "tags", "retries", "call_id"),
    *("model_calls", "tool_calls", "input_tokens", "output_tokens", "cost", "errors"),
)


def trace_json(trace: Trace) -> list[Json]:
    """The turns, each with its `children`. Nothing is folded, and what is empty is left out."""
    made: dict[Span | None, Json] = {}
    for span in trace.root.walk():
        made[span] = fields = {
            "id": span.id,
            "kind": span.kind,
            "name": span.name,
            "outcome": span.outcome or "unfinished",
            "start": round(span.start, 6),
            "seconds": round(span.seconds, 6),
            "snapshot": trace.place(span).at,
            **({"number": span.number} if span.number else {}),
            **{name: value for name in _TOLD if (value := getattr(span, name))},
            "children": [],
        }
        if span.parent:
            made[span.parent]["children"].append(fields)
    turns: list[Json] = made[trace.root]["children"]
    return turns


def trace_lines(trace: Trace, query: TraceQuery | None = None) -> list[str]:
    """A line for each row. The texts are a model's or a user's: escape control characters."""
    return [_line(row) for row in Outline(trace).rows(query)]


def _line(row: TraceRow) -> str:
    node = row.node.rpartition("/")[2]
    name = f"{node} › {row.name}" if node and node != row.name else row.name
    words = [f"×{row.times} {name}" if row.times > 1 else name, row.detail]
    words.append(f"✗ {row.error}" if row.error else row.said and f"→ {row.said}")
    facts = [row.outcome or "unfinished"] if row.outcome not in ("done", "failed") else []
    facts += [*row.tags, *([f"{len(row.retries) + 1} tries"] if row.retries else [])]
    if row.loop:
        facts.append(f"{row.loop[1]} ×{row.loop[0]}")
    if row.kind != "mark":
        facts.append(duration(row.seconds))
    if tokens := row.input_tokens + row.output_tokens:
        facts.append(counted(tokens, "token"))
    if row.cost:
        facts.append(f"cost {'≥ ' if row.unpriced else ''}{money(row.cost)}")
    text = "  ".join(filter(None, [*words, (facts and f"[{', '.join(facts)}]") or ""]))
    return f"{row.number or '':>4} {'  ' * row.depth}{' '.join(text.splitlines())}"
