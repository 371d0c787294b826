"""Reading a table of inputs: CSV, TSV, JSON Lines or xlsx, as spreadsheets save them."""

from __future__ import annotations

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from graphstep.common.limits import MAX_BYTES, parse_json
from graphstep.common.phrases import counted, listed
from graphstep.errors import InputError
from graphstep.features.experiments import sheets
from graphstep.features.experiments.numbers import values_by_mark
from graphstep.features.experiments.sheets import MAX_COLUMNS, Grid, Line
from graphstep.features.experiments.views import MAX_ROWS, Table, as_text
from graphstep.views import Json

_HEADER_WITHIN = 30
_DOUBTS_SHOWN = 3
_TOTALS = ("total", "totals", "grandtotal", "sum", "summe", "gesamt", "合计", "总计")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def spelling(name: str) -> str:
    """What `User ID`, `user-id` and `userId` have in common."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def read_table(name: str, content: bytes, wanted: Collection[str]) -> Table:
    """The table whose header names some of the `wanted` fields. Raises `InputError`."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    if content.startswith(_OLD_EXCEL):
        raise InputError(f"{name} is an old xls file, or has a password. Save it as plain xlsx.")
    if content.startswith(b"PK\x03\x04"):
        return _under_header(name, sheets.workbook(name, content), wanted)
    text = _unfenced(sheets.text_of(name, content))
    if name.lower().endswith((".jsonl", ".ndjson", ".json")) or text.lstrip().startswith("{"):
        return _from_objects(name, _objects(name, text))
    return _under_header(name, sheets.delimited(name, text), wanted)


def _unfenced(text: str) -> str:
    """A table that was copied from a chat comes as a block of code."""
    fenced = re.fullmatch(r"\s*```\w*[ \t]*([\r\n].*[\r\n])```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


@dataclass(frozen=True)
class _Header:
    """A line that may be the header, in one of the ways to read the file."""

    grid: Grid
    above: list[Line]
    line: Line
    below: list[Line]
    named: int
    error: InputError | None
    """An error in the grid, which counts only if that turns out to be the right one."""

    @property
    def rank(self) -> tuple[int, int, bool]:
        """Among sheets that name as many fields, the first wins."""
        cells = self.line[1] if self.grid.separator else []
        return self.named, len(cells), not any(re.search("[,;|]", cell or "") for cell in cells)


def _under_header(name: str, grids: list[Grid], wanted: Collection[str]) -> Table:
    spellings = {spelling(field) for field in wanted}
    headers = [header for each in grids if (header := _find_header(each, spellings))]
    if not headers:
        raise InputError(f"{name} is empty. It needs a header, and a row for each input.")
    best = max(headers, key=lambda header: header.rank)
    if best.error:
        raise best.error
    if not best.named:
        raise no_column(name, [as_text(cell) for cell in best.line[1] if cell], wanted)
    notes = [f"Line {number} is above the header, and is left out." for number, _ in best.above]
    if len(notes) > 1:
        notes = [f"The {len(notes)} lines above the header are left out."]
    if best.grid.sheet and len(headers) > 1:
        notes.append(f"Only the sheet `{best.grid.sheet}` is read.")
    table = _table(name, best.line[1], chain(best.below, best.grid.lines))
    notes += best.grid.doubts[:_DOUBTS_SHOWN]
    if more := len(best.grid.doubts[_DOUBTS_SHOWN:]):
        notes.append(f"Quotes are as doubtful in {counted(more, 'more row')}.")
    if len(table.rows) > 1 and _is_total(table.rows[-1]):
        table.rows.pop()
        notes.append(f"Line {table.lines.pop()} is a total, and is left out.")
    return replace(table, separator=best.grid.separator, notes=tuple(notes))


def _is_total(row: list[Json]) -> bool:
    label, *rest = (as_text(cell) for cell in row if cell is not None)
    return spelling(label) in _TOTALS and bool(rest) and all(map(values_by_mark, rest))


def _find_header(grid: Grid, spellings: set[str]) -> _Header | None:
    top: list[Line] = []
    error = None
    try:
        top.extend(islice(grid.lines, _HEADER_WITHIN))
    except InputError as found:
        error = found
    if not top:
        return _Header(grid, [], (0, []), [], 0, error) if error else None
    named = [
        len(spellings & {spelling(cell) for cell in cells if isinstance(cell, str)})
        for _, cells in top
    ]
    at = named.index(max(named))
    return _Header(grid, top[:at], top[at], top[at + 1 :], named[at], error)


def no_column(
    name: str, columns: Iterable[str], wanted: Iterable[str], graph: str = "the graph"
) -> InputError:
    should, has = (listed((each[:40] for each in names), most=12) for names in (wanted, columns))
    return InputError(
        f"No column of {name} is an input of {graph}. Its header should name some of"
        f" {should}, but has {has}."
    )


def _table(name: str, header: list[Json], lines: Iterable[Line]) -> Table:
    kept = [place for place, cell in enumerate(header) if cell is not None]
    columns = [" ".join(as_text(header[place]).split()) for place in kept]
    _check_columns(name, columns)
    rows, numbers = [], []
    for number, cells in lines:
        if len(cells) > len(header):
            raise InputError(
                f"{name}, line {number}: there are {len(cells)} cells, but the header has"
                f" {len(header)}. Give each column a name, and quote a cell that holds a separator."
            )
        row = [cells[place] if place < len(cells) else None for place in kept]
        # Files that were joined repeat their header.
        if (cells != header or len(header) == 1) and any(cell is not None for cell in row):
            rows.append(row)
            numbers.append(number)
            _check_length(name, rows)
    if not rows:
        raise InputError(f"{name} has a header, but no rows under it.")
    return Table(name, columns, rows, numbers)


def _check_columns(name: str, columns: Collection[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns.")
    if twice := [column for column, times in Counter(list(columns)).items() if times > 1]:
        raise InputError(f"{name} has two columns called `{twice[0]}`. Rename or remove one.")


def _check_length(name: str, rows: Collection[object]) -> None:
    if len(rows) > MAX_ROWS:
        raise InputError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Split it up.")


def _objects(name: str, text: str) -> Iterator[tuple[int, Json]]:
    if text.lstrip().startswith("["):
        yield from enumerate(parse_json(text, name), 1)
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield number, parse_json(line, name)
            except InputError as error:
                raise InputError(str(error).replace("at line 1,", f"at line {number},")) from None


def _from_objects(name: str, objects: Iterable[tuple[int, Json]]) -> Table:
    columns: dict[str, None] = {}
    found: dict[int, dict[str, Json]] = {}
    for number, value in objects:
        if not isinstance(value, dict):
            raise InputError(f'{name}, line {number}: a row should be like {{"name": "value"}}.')
        found[number] = value
        _check_length(name, found)
        if value.keys() - columns.keys():
            columns |= dict.fromkeys(value)
            _check_columns(name, columns)
    if not found:
        raise InputError(f"{name} is empty. It needs a line for each input.")
    rows = [[value.get(column) for column in columns] for value in found.values()]
    return Table(name, list(columns), rows, list(found), is_json=True)
