"""Which field an experiment is counted by, and whether a value is the expected one."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.experiments.cells import folded, mark_of, truth_of
from graphstep.features.experiments.numbers import values_by_mark
from graphstep.features.experiments.outcomes import Outcome, shortened
from graphstep.features.experiments.tables import spelling
from graphstep.features.experiments.views import PATH, RAN, STATUS, Design, Query, Table, as_text
from graphstep.views import Json

_EXPECTED = "expected"


class Judge:
    """What a query leaves open is taken from the design, or else from the columns' names."""

    def __init__(
        self, design: Design, table: Table, outcomes: Collection[Outcome], query: Query
    ) -> None:
        self._table = table
        outputs = list(dict.fromkeys(name for outcome in outcomes for name in outcome.fields))
        ran = dict.fromkeys(name for each in outcomes for name in (*each.path, *each.tools))
        named = query.expected
        if named is None and query.field in ("", design.field):
            named = design.expected or None
        column = named and column_named(table, named)
        self.field = query.field or design.field or _likely_field(table, outputs, column)
        self.column = _column_for(table, self.field) if column is None else column
        names = [*outputs, STATUS, PATH, *(RAN + name for name in ran), self.field]
        self.fields = tuple(dict.fromkeys(names))
        self._place = table.columns.index(self.column) if self.column else None
        self._mark = table.decimal or (self.column and mark_of(table, [self._place or 0])) or "."

    def expected(self, row: int) -> Json:
        return None if self._place is None else self._table.rows[row][self._place]

    def agrees(self, row: int, outcome: Outcome) -> bool | None:
        """Whether a run gave the expected value. None if nothing is expected of its row."""
        expected = self.expected(row)
        return None if expected is None else self._same(expected, outcome.value(self.field))

    def _same(self, expected: Json, value: Json) -> bool:
        text = as_text(expected)
        if isinstance(value, bool):
            return truth_of(text) is value
        if isinstance(value, int | float):
            found = values_by_mark(text)
            number = found.get(
                self._mark if text is expected else ".", next(iter(found.values()), None)
            )
            is_huge = abs(value) > sys.float_info.max
            if number is None or is_huge or (isinstance(number, int) and isinstance(value, int)):
                return number == value
            return math.isclose(number, value, rel_tol=1e-12)
        value = as_text(value)
        if value.startswith(("[", "{")):
            with suppress(InputError):
                return bool(parse_json(text, "This") == parse_json(value, "This"))
        return shortened(text) == value or folded(text) == folded(value)


def _likely_field(table: Table, outputs: list[str], column: str | None) -> str:
    """The output that an expected column names, or else the first that is no input."""
    columns = [column] if column else [name for name in table.columns if is_expected(name)]
    subjects = {_subject(name) for name in columns}
    given = {spelling(name) for name in table.columns}
    named = [name for name in outputs if subjects.intersection(_spellings(name))]
    made = [name for name in outputs if spelling(name) not in given]
    return (*named, *made, *outputs, STATUS)[0]


def _column_for(table: Table, field: str) -> str:
    """Such as `expected_category` for `category`, or just `expected` for any output."""
    subjects = [*_spellings(field), *([] if field.startswith((STATUS, PATH, RAN)) else [""])]
    columns = {_subject(name): name for name in table.columns if is_expected(name)}
    return next((columns[subject] for subject in subjects if subject in columns), "")


def column_named(table: Table, name: str) -> str:
    for column in table.columns:
        if column == name or (name not in table.columns and spelling(column) == spelling(name)):
            return column
    raise InputError(f"{table.name} has no column `{name}`. It has {', '.join(table.columns)}.")


def is_expected(column: str) -> bool:
    return _EXPECTED in spelling(column)


def _subject(column: str) -> str:
    return spelling(column).replace(_EXPECTED, "")


def _spellings(field: str) -> Iterable[str]:
    return spelling(field), spelling(field.rpartition(".")[2])
