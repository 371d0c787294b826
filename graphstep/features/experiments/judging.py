"""Which field an experiment is counted by, and whether a value is the expected one."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice

from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.experiments.cells import folded, mark_of, truth_of
from graphstep.features.experiments.numbers import values_by_mark
from graphstep.features.experiments.outcomes import Outcome, shortened
from graphstep.features.experiments.tables import spelling
from graphstep.features.experiments.views import PATH, RAN, STATUS, Design, Query, Table, as_text
from graphstep.views import Json

_EXPECTED = "expected"
_SAMPLE = 200
"""How many runs are looked at to tell which field a column is about."""


class Judge:
    """What a query leaves open is taken from the design, or else from the columns' names."""

    def __init__(
        self, design: Design, table: Table, outcomes: Collection[Outcome], query: Query
    ) -> None:
        self._design, self._table, self._outcomes = design, table, outcomes
        self._outputs = outputs = list(
            dict.fromkeys(name for outcome in outcomes for name in outcome.fields)
        )
        ran = dict.fromkeys(name for each in outcomes for name in (*each.path, *each.tools))
        named = query.expected
        if named is None and query.field in ("", design.field):
            named = design.expected or None
        column = named and column_named(table, named)
        self.field = query.field or design.field or self._likely_field(column)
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

    def with_column(self, column: str, *, field_was_chosen: bool) -> Query:
        """How to count once the user picks a column: by the field that the column is about."""
        if not column or (field_was_chosen and self._fits(self.field, column)):
            return Query(self.field if self._outputs else "", column)
        if not self._outputs:
            return Query("", column)
        return Query(self._field_for(column) or self.field, column)

    def with_field(self, field: str) -> Query:
        """How to count once the user picks a field. The column stays unless it is another's."""
        if own := _column_for(self._table, field):
            return Query(field, own)
        column = self.column
        is_anothers = column and not self._fits(field, column) and self._field_for(column)
        return Query(field, "" if is_anothers or field in (STATUS, PATH) else column)

    def _likely_field(self, column: str | None) -> str:
        """The output that an expected column is about, or else the first that is no input."""
        columns = [column] if column else filter(is_expected, self._table.columns)
        named = [name for each in columns for name in self._outputs if _names(each, name)]
        found = column and not named and self._field_for(column)
        return found or (*named, *self._made(), *self._outputs, STATUS)[0]

    def _made(self) -> list[str]:
        given = {spelling(name) for name in self._table.columns}
        return [name for name in self._outputs if spelling(name) not in given]

    def _field_for(self, column: str) -> str:
        """The output that a column names, or else the one that has its values most often."""
        if named := [name for name in self._outputs if _names(column, name)]:
            return named[0]
        hits = {name: self._hits(name, column) for name in self._made()}
        return max(filter(hits.get, hits), key=hits.__getitem__, default="")

    def _fits(self, field: str, column: str) -> bool:
        return _names(column, field) or self._hits(field, column) > 0

    def _hits(self, field: str, column: str) -> int:
        sample = list(islice(self._outcomes, _SAMPLE))
        judge = Judge(self._design, self._table, (), Query(field, column))
        return sum(bool(judge.agrees(self._design.place(each.index)[0], each)) for each in sample)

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


def _names(column: str, field: str) -> bool:
    return _subject(column) in _spellings(field)


def _column_for(table: Table, field: str) -> str:
    """Such as `expected_category` for `category`, or just `expected` for any output."""
    subjects = [*_spellings(field), *([] if field.startswith((STATUS, PATH, RAN)) else [""])]
    columns = {_subject(name): name for name in table.columns if is_expected(name)}
    return next((columns[subject] for subject in subjects if subject in columns), "")


def column_of_answers(table: Table, inputs: Collection[int], outputs: Iterable[str]) -> str:
    """A column that is no input and has an output's name, unless some column says `expected`."""
    if any(map(is_expected, table.columns)):
        return ""
    names = set(map(spelling, outputs))
    others = (name for place, name in enumerate(table.columns) if place not in inputs)
    return next((name for name in others if spelling(name) in names), "")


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
