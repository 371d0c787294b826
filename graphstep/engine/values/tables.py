"""A DataFrame, a Series or an array as a table, a few rows at a time."""

from __future__ import annotations

from typing import Any

from graphstep.common.phrases import counted
from graphstep.engine.values import arrays
from graphstep.views import Table

MOST_COLUMNS = 200
_GLANCE_ROWS = 5
_GLANCE_COLUMNS = 12
_CELL_LENGTH = 500
_TEXT_ROWS = 1000


def is_table(value: Any) -> bool:
    is_grid = arrays.is_array(value) and value.ndim == 2
    return is_grid or arrays.is_frame(value) or arrays.is_series(value)


def table_of(value: Any, start: int, rows: int, columns: int = MOST_COLUMNS) -> Table:
    """For a value that `is_table`, or an array of one dimension."""
    end = min(start + rows, len(value))
    if arrays.is_array(value):
        part = value[start:end].reshape(end - start, value.shape[1] if value.ndim == 2 else 1)
        width, index = part.shape[1], range(start, end)
        heads = [(str(number), "") for number in range(min(width, columns))]
        cells = [[part[row, column] for column in range(len(heads))] for row in range(len(part))]
    else:
        frame = value if arrays.is_frame(value) else value.to_frame(value.name or "")
        part = frame.iloc[start:end, :columns]
        width, index = frame.shape[1], part.index
        heads = [(str(name), str(dtype)) for name, dtype in part.dtypes.items()]
        cells = [
            [part.iat[row, column] for column in range(len(heads))] for row in range(len(part))
        ]
    left = (len(value) - end, "more row"), (width - len(heads), "more column")
    rest = " and ".join(counted(number, what) for number, what in left if number)
    return Table(
        f"{'array' if arrays.is_array(value) else type(value).__name__} ({arrays.measure(value)})",
        tuple(name for name, _ in heads),
        tuple(dtype for _, dtype in heads),
        tuple(tuple(map(_cell, (name, *row))) for name, row in zip(index, cells, strict=True)),
        rest and f"… and {rest}",
    )


def first_rows(value: object) -> Table | None:
    """As much of a table as a glance takes in. None for any other value."""
    return table_of(value, 0, _GLANCE_ROWS, _GLANCE_COLUMNS) if is_table(value) else None


def table_as_text(value: object) -> str:
    """A table in aligned columns, for one that stands inside another value. Else empty."""
    if not is_table(value):
        return ""
    table = table_of(value, 0, _TEXT_ROWS)
    rows = [("", *table.columns), *table.rows]
    rows = [tuple(" ".join(cell.splitlines()) for cell in row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    return "\n".join([table.title, *lines, *filter(None, [table.rest])])


def _cell(value: object) -> str:
    text = str(value)
    return text if len(text) <= _CELL_LENGTH else text[: _CELL_LENGTH - 1] + "…"
