"""An experiment's runs, one a line, as JSON Lines or as CSV that holds no live formula."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from graphstep.engine.values.plain import to_plain
from graphstep.features.experiments.judging import Judge
from graphstep.features.experiments.outcomes import Outcome, fields_in, route
from graphstep.features.experiments.views import LETTERS, Design, Table, as_text
from graphstep.views import Json

_SIGN = "=+\\-@＝＋－＠"
# A spreadsheet that splits at semicolons or tabs, as many do, begins a cell after those too,
# and then after each line break. A dash with a space after it is left alone: it is a list's.
_FORMULA = re.compile(
    rf"^(?=[\t\r]|\s*[{_SIGN}])|(?<=[;\t\r\n])(?=[ \"]{{0,20}}(?!- \w+[ \r\n])[{_SIGN}])"
)
_MEASURES = ("model_calls", "input_tokens", "output_tokens", "seconds")
_VARIANT = ("variant", "label", "graph", "context", "config")
_COLUMNS = ("row", "repeat", *_VARIANT, "status", "agrees", *_MEASURES)


def inert(value: Json) -> str:
    """A cell's text, with an apostrophe wherever a spreadsheet might begin a formula."""
    if value is None:
        return ""
    text = as_text(value)
    return text if isinstance(value, int | float) else _FORMULA.sub("'", text)


def entry(
    design: Design, judge: Judge, outcome: Outcome, input: Json, values: Json
) -> dict[str, Json]:
    """A run as `--json` and JSON Lines give it."""
    row, repeat, variant = design.place(outcome.index)
    return {
        "input": to_plain(input),
        "status": outcome.status,
        "values": values,
        "error": outcome.error,
        "row": row + 1,
        "repeat": repeat + 1,
        "variant": LETTERS[variant],
        "label": design.labels[variant],
        "graph": design.variants[variant].graph,
        "context": design.variants[variant].context,
        "config": design.variants[variant].config,
        "run": outcome.run,
        "path": outcome.path,
        "expected": to_plain(judge.expected(row)),
        "agrees": judge.agrees(row, outcome),
        **{name: getattr(outcome, name) for name in _MEASURES},
    }


def json_lines(entries: Iterable[Json]) -> bytes:
    lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in entries)
    # Half a surrogate pair comes out as the escape that JSON has for it.
    return b"".join(line.encode(errors="backslashreplace") for line in lines)


def csv_file(
    design: Design, table: Table, outcomes: Sequence[Outcome], entries: Iterable[Json]
) -> bytes:
    """The runs as CSV, with the byte-order mark that Excel needs to take it for UTF-8."""
    stream = io.StringIO()
    rows = _rows(design, table, outcomes, entries)
    csv.writer(stream).writerows([inert(cell) for cell in row] for row in rows)
    return stream.getvalue().encode("utf-8-sig", errors="replace")


def _rows(
    design: Design, table: Table, outcomes: Sequence[Outcome], entries: Iterable[Json]
) -> Iterator[list[Json]]:
    outputs = list(dict.fromkeys(name for outcome in outcomes for name in outcome.fields))
    ours = [f"run.{name}" for name in (*_COLUMNS, "path", "error")]
    yield [*table.columns, *(f"output.{name}" for name in outputs), *ours]
    for outcome, found in zip(outcomes, entries, strict=True):
        whole = fields_in(found["values"], whole=True) if outcome.fields else {}
        yield [
            *table.rows[design.place(outcome.index)[0]],
            *(whole.get(name, outcome.fields.get(name)) for name in outputs),
            *(found[name] for name in _COLUMNS),
            route(outcome.path),
            outcome.error_text,
        ]
