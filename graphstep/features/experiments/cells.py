"""From a table's rows to a graph's inputs. A cell takes the type of its field."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from graphstep.common.limits import parse_json
from graphstep.errors import InputError
from graphstep.features.experiments.numbers import decimal_mark, values_by_mark
from graphstep.features.experiments.tables import no_column, spelling
from graphstep.features.experiments.views import Table, as_text
from graphstep.views import Field, GraphView, Json

_WHOLE_INPUT = Field("input", "json")
_NUMERIC = ("integer", "number")
# With the words that spreadsheets write in other languages.
_YES = ("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "vero", "是")
_NO = ("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "否")
_TRUTH = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
_TAKES_TEXT = re.compile(r"(^|\| )(str|Decimal|date)($| \|)")
_COLLECTION = re.compile(r"(list|dict|set|tuple|Sequence|Mapping)\b[^|]*(\| None)?")


class AmbiguousNumberError(InputError):
    """The user has to name the table's decimal mark."""


@dataclass(frozen=True)
class Case:
    """A row's input for one graph, or why it has none."""

    input: Json
    problem: str = ""


def _input_fields(graph: GraphView) -> tuple[Field, ...]:
    """A graph that takes one value, and no keys, reads it from a column called `input`."""
    return (_WHOLE_INPUT,) if graph.input_fields is None else graph.input_fields


def field_names(graphs: Iterable[GraphView]) -> list[str]:
    return list(dict.fromkeys(field.name for graph in graphs for field in _input_fields(graph)))


def match_columns(table: Table, graph: GraphView) -> dict[int, Field]:
    """The field that each column fills, by the column's place."""
    fields = _input_fields(graph)
    alike = {spelling(field.name): field for field in fields}
    exact = {field.name: field for field in fields}
    matched = {
        place: field
        for place, column in enumerate(table.columns)
        if (field := exact.get(column) or alike.get(spelling(column)))
    }
    if not matched:
        raise no_column(table.name, table.columns, exact, graph.card.id)
    return matched


def cases_for(table: Table, graph: GraphView) -> list[Case]:
    """A cell that does not fit its field costs only its row. An ambiguous one stops all."""
    fields = match_columns(table, graph)
    numeric = [place for place, field in fields.items() if field.kind in _NUMERIC]
    mark = table.decimal or mark_of(table, numeric)
    cases = [_case(table, number, fields, mark) for number in range(len(table.rows))]
    if graph.input_fields is None:
        return [Case(case.input.get(_WHOLE_INPUT.name, {}), case.problem) for case in cases]
    return cases


def mark_of(table: Table, places: Iterable[int]) -> str:
    cells = {cell for place in places for row in table.rows if isinstance(cell := row[place], str)}
    return decimal_mark(cells)


def _case(table: Table, number: int, fields: Mapping[int, Field], mark: str) -> Case:
    values: dict[str, Json] = {}
    problems = []
    for place, field in fields.items():
        if (cell := table.rows[number][place]) is None:
            continue
        where = f"{table.name}, line {table.lines[number]}, `{table.columns[place]}`"
        if field.name in values:
            raise InputError(f"{where}: two columns give `{field.name}`. Rename or remove one.")
        try:
            values[field.name] = _typed(cell, field, mark, table)
        except AmbiguousNumberError as error:
            raise AmbiguousNumberError(f"{where}: {error}") from None
        except InputError as error:
            values[field.name] = cell
            problems.append(f"{where}: {error}")
    return Case(values, " ".join(problems))


def _typed(cell: Json, field: Field, mark: str, table: Table) -> Json:
    if isinstance(cell, list | dict):
        return cell
    text = as_text(cell)
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise InputError(f"{text} is a spreadsheet's error, and no value.")
    match field.kind:
        case "text":
            return text
        case "messages":
            return _messages(text)
        case "integer" | "number":
            whole = field.kind == "integer"
            return _number(text, mark if cell is text else ".", table.separator, whole=whole)
        case "boolean":
            return _one_of(text, _TRUTH, "true or false")
        case "choice":
            choices = {as_text(choice): choice for choice in field.choices}
            return _one_of(text, choices, f"one of {', '.join(choices)}")
    return _json(text, field) if cell is text and not table.is_json else cell


def _messages(text: str) -> Json:
    with suppress(InputError):
        if re.match(r"\[\s*[\[{]", text):
            return parse_json(text, "This")
    return [{"role": "user", "content": text}]


def _number(text: str, mark: str, separator: str, *, whole: bool) -> int | float:
    found = values_by_mark(text)
    if len(set(found.values())) > 1:
        # Only where the comma is the decimal mark do spreadsheets separate by semicolons.
        usual = separator != ";" and ("," in text) == whole
        if not mark and not usual:
            raise AmbiguousNumberError(
                f"{text} could be {found['.']} or {found[',']}. Say which the decimal mark is."
            )
        found = {"": found[mark or "."]}
    for number in found.values():
        if not whole or isinstance(number, int):
            return number
    raise InputError(f"{_quoted(text)} is not {'a whole' if whole else 'a'} number.")


def _one_of(text: str, choices: Mapping[str, Json], wanted: str) -> Json:
    if text in choices:
        return choices[text]
    alike = [value for name, value in choices.items() if folded(name) == folded(text)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"{_quoted(text)} is not {wanted}.")


def _json(text: str, field: Field) -> Json:
    """A type that has no box of its own, such as a date, is given the text if that is no JSON."""
    if _COLLECTION.fullmatch(field.type_name):
        with suppress(InputError):
            if isinstance(value := parse_json(text, "This"), list | dict):
                return value
        raise InputError(f'{_quoted(text)} is no {field.type_name}. Write JSON, as in ["a", "b"].')
    with suppress(InputError):
        value = parse_json(text, "This")
        if isinstance(value, list | dict) or not _TAKES_TEXT.search(field.type_name):
            return value
    return text


def folded(label: str) -> str:
    """A label without its case, its width, its spacing and a full stop at its end."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def truth_of(text: str) -> bool | None:
    return _TRUTH.get(folded(text))


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:39]}…")
