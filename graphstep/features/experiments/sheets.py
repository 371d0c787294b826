"""A file's bytes as rows of cells, before anything is known of its header."""

from __future__ import annotations

import csv
import datetime
import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

from graphstep.common.limits import MAX_BYTES
from graphstep.errors import GraphstepError, InputError
from graphstep.features.experiments import quotes
from graphstep.views import Json

# One column has no separator, and what looks like one there is text. So the first here, which
# no text holds, wins unless another finds more columns.
_SEPARATORS = "\x1f,;\t|"
MAX_COLUMNS = 1000
_MAX_UNPACKED = 10 * MAX_BYTES
_LAST_ROW = 1_048_576

Line: TypeAlias = tuple[int, list[Json]]
"""A row that is not blank, with its number in the file."""


@dataclass(frozen=True)
class Grid:
    """One way to read a file: by a separator, or one sheet of a workbook."""

    lines: Iterator[Line]
    separator: str = ""
    sheet: str = ""
    doubts: Sequence[str] = ()
    """Where quotes may not mean what they were taken for, in the lines read so far."""


def text_of(name: str, content: bytes) -> str:
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name} is not UTF-8 text (see line {line}). Save it as CSV UTF-8, or as xlsx."
        ) from None
    # Old programs end a file with Ctrl-Z, and pad cells with NUL.
    return text.rstrip("\x1a").replace("\0", "")


def delimited(name: str, text: str) -> list[Grid]:
    text, separators = io.StringIO(text, newline=None).read(), _SEPARATORS
    # Excel's own way to name the separator.
    if named := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', text, re.IGNORECASE):
        text, separators = text[named.end() :], named[1]
    notes: dict[str, list[str]] = {separator: [] for separator in separators}
    return [Grid(_split(name, text, each, notes[each]), each, "", notes[each]) for each in notes]


def _split(name: str, text: str, separator: str, notes: list[str]) -> Iterator[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    stream = io.StringIO(quotes.as_typed(text, separator))
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    number = 1
    for row in reader:
        if any(cell.startswith(quotes.UNCLOSED) for cell in row):
            raise InputError(
                f"{name}, line {number}: a quote (\") opens a cell, and is never closed at a cell's"
                ' end. To keep it, put the whole cell in quotes and double those inside: """a"" b".'
            )
        if doubt := quotes.doubt(row, separator, number):
            notes.append(doubt)
        if cells := _trimmed([_unguarded(cell.strip()) for cell in row]):
            yield number, cells
        number = reader.line_num + 1


def _unguarded(cell: str) -> str:
    """A cell without what keeps a spreadsheet from taking it for a number or a formula."""
    if as_formula := re.fullmatch(r'="([^"]*)"', cell):
        return as_formula[1]
    return cell[1:] if re.match(r"'(?:[=+@-]|0\d+$)", cell) else cell


def _trimmed(cells: list[Json]) -> list[Json]:
    cells = [None if cell == "" else cell for cell in cells]
    while cells and cells[-1] is None:
        cells.pop()
    return cells


def workbook(name: str, content: bytes) -> list[Grid]:
    """The visible sheets."""
    import openpyxl

    with _damage_explained(name):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED:
                raise InputError(f"{name} unpacks to over {_MAX_UNPACKED // 1_000_000} MB.")
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)
            for computed in (True, False)
        )
    return [
        Grid(_cells(name, sheet, formulas[sheet.title]), sheet=sheet.title)
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    ]


@contextmanager
def _damage_explained(name: str) -> Iterator[None]:
    try:
        yield
    except GraphstepError:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML parsers do
        raise InputError(
            f"{name} is damaged, or is no xlsx workbook. Save it as xlsx or CSV UTF-8."
        ) from error


def _cells(name: str, values: Any, formulas: Any) -> Iterator[Line]:
    # Many programs state a sheet's size wrongly.
    values.reset_dimensions()
    formulas.reset_dimensions()
    with _damage_explained(name):
        rows = zip(values.iter_rows(), formulas.iter_rows(), strict=True)
        for number, (row, written) in enumerate(islice(rows, _LAST_ROW), 1):
            for cell, source in zip(row, written, strict=True):
                if source.data_type == "f" and cell.value is None and cell.data_type != "str":
                    raise InputError(
                        f"{name}: the formula in {source.coordinate} has never been calculated."
                        " Open the file in a spreadsheet, and save it again."
                    )
            if cells := _trimmed([_value(cell) for cell in row]):
                yield number, cells


def _value(cell: Any) -> Json:
    value = cell.value
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if isinstance(value, float):
        value = float(f"{value:.15g}")  # all the digits that a spreadsheet keeps
        value = int(value) if value.is_integer() else value
    # An id that is a number, and gets its leading zeros from the cell's format.
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value
