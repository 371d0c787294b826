"""Tables as spreadsheets save them, and cells typed by their field."""

import csv
import datetime
import io
import json
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstep.errors import InputError
from graphstep.features.experiments.cells import cases_for, field_names
from graphstep.features.experiments.downloads import inert
from graphstep.features.experiments.judging import Judge
from graphstep.features.experiments.numbers import values_by_mark
from graphstep.features.experiments.outcomes import Outcome
from graphstep.features.experiments.tables import read_table
from graphstep.features.experiments.views import Design, Query, Variant
from graphstep.views import Field, GraphCard, GraphView, Topology

FIELDS = (
    Field("user_id", "text"),
    Field("price", "number"),
    Field("count", "integer"),
    Field("gift", "boolean"),
    Field("speed", "choice", choices=("slow", "fast")),
    Field("tags", "json", "list[str]"),
    Field("messages", "messages"),
)
GRAPH = GraphView(GraphCard("shop", "Shop"), Topology((), ()), FIELDS)
CLEAN = "user_id,price,gift\n007,12.5,true\n李雷,1234.56,false\n"
INPUTS = [
    {"user_id": "007", "price": 12.5, "gift": True},
    {"user_id": "李雷", "price": 1234.56, "gift": False},
]
quickly = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def table(content, name="t.csv", graph=GRAPH):
    content = content.encode() if isinstance(content, str) else content
    return read_table(name, content, field_names([graph]))


def inputs(content, name="t.csv", graph=GRAPH, decimal=""):
    cases = cases_for(replace(table(content, name, graph), decimal=decimal), graph)
    assert [case.problem for case in cases if case.problem] == []
    return [case.input for case in cases]


def xlsx(*sheets, formats=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "german": "user_id;price;gift\n007;12,5;WAHR\n李雷;1.234,56;FALSCH\n",
    "named separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "title": "Orders, by price; March\nExported today,,\n\n" + CLEAN,
    "headers": CLEAN.replace("user_id,price,gift", "User ID , PRICE,Gift?"),
    "spare columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "typed": 'user_id, price, gift\n="007", $12.50, Yes\n 李雷 ,"1,234.56", no.\n',
    "total": CLEAN + "Total,1247.06,\n",
    "joined": CLEAN.replace("true\n", "true\nuser_id,price,gift\n"),
    "from a chat": f"```csv\n{CLEAN}```\n",
    "json lines": "\r\n\r\n".join(map(json.dumps, INPUTS)).encode("utf-8-sig"),
    "json as text": '{"UserId": "007", "price": "12.5", "gift": "TRUE"}\n' + json.dumps(INPUTS[1]),
    "workbook": xlsx(
        [["Read me"]],
        [["Orders"], [], ["User id", "price", "gift"], [7, 12.5, True], ["李雷", "1 234,56", 0]],
        formats=[("A4", "000")],
    ),
}


@pytest.mark.parametrize("kind", SAVED)
def test_a_table_as_it_is_really_saved_gives_the_clean_inputs(kind):
    assert inputs(SAVED[kind]) == INPUTS


def test_what_is_passed_over_is_said_and_lines_keep_their_numbers():
    found = table("Orders\n\n" + CLEAN + "Total,1247.06,\n")
    assert found.lines == [4, 5]
    assert found.notes == (
        "Line 1 is above the header, and is left out.",
        "Line 6 is a total, and is left out.",
    )


def test_each_kind_of_field_types_its_cell():
    row = '1E3,"1,500", FAST ,"[""a""]","Hi,\nyou"'
    assert inputs(f"user_id,count,speed,tags,messages\n{row}\n,(2.0)\n") == [
        {
            "user_id": "1E3",
            "count": 1500,
            "speed": "fast",
            "tags": ["a"],
            "messages": [{"role": "user", "content": "Hi,\nyou"}],
        },
        {"count": -2},
    ]


def test_a_workbooks_numbers_and_dates_become_text_as_they_show():
    rows = [["user_id"], [12345.0], [datetime.datetime(2024, 2, 1)], [0.1 + 0.2]]
    assert [each["user_id"] for each in inputs(xlsx(rows))] == ["12345", "2024-02-01", "0.3"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "typed", ['"Export" does nothing', '"Export" or "Import"', 'It says "no"', 'A 27" screen']
)
def test_quotes_that_were_typed_into_a_cell_stay(typed, separator):
    lines = [["user_id", "tags"], [typed, '"a, ""b""" '], ["next", typed]]
    found = table("\n".join(map(separator.join, lines)))
    assert (found.rows, found.notes) == ([[typed, 'a, "b"'], ["next", typed]], ())
    assert table(f"user_id\n{typed}\nnext").rows == [[typed], ["next"]]


@pytest.mark.parametrize(
    "rows", ['"Broken,1\nTwice,2\nIt says "no",3', '"He said "no, thanks" to me",1', '"a" "b,1']
)
def test_a_quote_that_cannot_be_paired_is_refused_with_its_line(rows):
    with pytest.raises(InputError, match="line 3: a quote"):
        table(f"user_id,price\nfine,0\n{rows}\n")


def test_quotes_that_may_have_merged_rows_or_split_a_cell_are_pointed_out():
    found = table('user_id,tags\n"Broken,a\nIt is 27",b\nHe said "no, thanks"\n"Hi\nthere",c\n')
    assert [note.partition(",")[0] for note in found.notes] == [
        "Lines 2 to 3 are read as one row",
        "Line 4 is split into cells inside a quotation",
    ]


@quickly
@given(st.lists(st.text('ab ,"\n', max_size=6), min_size=1, max_size=4), st.booleans())
def test_any_cell_that_a_program_has_quoted_is_read_as_it_was(cells, quotes_all):
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL)
    writer.writerows([["tags", "user_id"], *([cell, "x"] for cell in cells)])
    assert table(file.getvalue()).rows == [[cell.strip() or None, "x"] for cell in cells]


def test_a_single_column_keeps_its_commas():
    found = inputs('user_id\nHello, you; there\n"Quoted, too"\n')
    assert found == [{"user_id": "Hello, you; there"}, {"user_id": "Quoted, too"}]


def test_a_graph_that_takes_one_value_reads_the_column_called_input():
    assert inputs("Input\nhello\n[1]\n", graph=replace(GRAPH, input_fields=None)) == ["hello", [1]]


def test_text_stays_text_where_its_field_or_its_file_allows():
    graph = replace(
        GRAPH, input_fields=(Field("id", "json", "int | str"), Field("x", "json", "Any"))
    )
    assert inputs("id,x\n12,12\n", graph=graph) == [{"id": "12", "x": 12}]
    assert inputs('{"id": 12, "x": "12"}', graph=graph) == [{"id": 12, "x": "12"}]


def test_an_ambiguous_number_needs_the_tables_evidence_or_the_users_word():
    unclear = "user_id;price\na;1.234\n"
    with pytest.raises(InputError, match=r"line 2, `price`: 1\.234 could be 1\.234 or 1234"):
        inputs(unclear)
    assert inputs(unclear, decimal=".")[0]["price"] == 1.234
    assert inputs(unclear + "b;2,5\n")[0]["price"] == 1234
    assert inputs("user_id,price\na,1.234\n")[0]["price"] == 1.234


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        ("price", "ten", "'ten' is not a number"),
        ("price", "NaN", "'NaN' is not a number"),
        ("price", "1e999", "is not a number"),
        ("price", "50%", "is not a number"),
        ("count", "2.5", "is not a whole number"),
        ("user_id", "#N/A", "a spreadsheet's error"),
        ("gift", "maybe", "is not true or false"),
        ("speed", "warp", "is not one of slow, fast"),
        ("tags", "a b", "is no list[str]"),
    ],
)
def test_a_cell_that_does_not_fit_costs_only_its_row(column, cell, words):
    bad, good = cases_for(table(f"{column},messages\n{cell},a\n,b\n"), GRAPH)
    assert bad.problem.startswith(f"t.csv, line 2, `{column}`: ")
    assert words in bad.problem
    assert not good.problem


REFUSED = {
    "is empty": "",
    "no rows under it": "user_id\n\n",
    "should name some of `user_id`.* but has `007`": "007,12.5\n008,3\n",
    "line 2: there are 3 cells, but the header has 2": "user_id,price\na,12,5\n",
    "line 2: a quote .* is never closed": 'user_id,price\n"a,1\nb,2\n',
    "two columns called `price`": "price,price\n1,2\n",
    "two columns give `price`": "price,Price\n1,2\n",
    r"not UTF-8 text \(see line 2\)": "user_id\nMüller\n".encode("cp1252"),
    "not valid JSON: Expecting value at line 2": '{"price": 1}\n{"price": \n',
    "line 2: a row should be like": '{"price": 1}\n3\n',
    "is damaged": xlsx([["price"], [1]])[:-40],
    "old xls": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "formula in A2 has never been calculated": xlsx([["price"], ["=1+1"]]),
    "limit of 10,000 rows": "price\n" + "1\n" * 10_001,
    "more than the limit of 10,000": '{"price": 1}\n' * 10_001,
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_table_that_cannot_be_read_is_refused_with_its_cause(words):
    with pytest.raises(InputError, match=words):
        inputs(REFUSED[words])


def test_ten_thousand_rows_are_taken():
    assert len(inputs("price\n" + "1\n" * 10_000)) == 10_000


@quickly
@given(
    st.lists(st.text('ab,;\t|"\n é', min_size=1).map(str.strip).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_any_separator(texts, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(
        [("user_id", "count"), *((t, 1) for t in texts)]
    )
    assert inputs(file.getvalue()) == [{"user_id": text, "count": 1} for text in texts]


@quickly
@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_the_same_in_any_grouping(number, marks):
    text = f"{number:,}".translate(str.maketrans(",.", marks))
    assert set(values_by_mark(text).values()) == {float(number)}


@quickly
@given(st.text('=+-@1a;,\t\r\n "'), st.sampled_from(",;\t"))
def test_no_separator_finds_a_formula_in_a_download(text, separator):
    file = io.StringIO(newline="")
    csv.writer(file).writerow(["first", inert(text)])
    rows = csv.reader(io.StringIO(file.getvalue(), newline=""), delimiter=separator)
    live = [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    assert live == []


def test_a_download_leaves_numbers_and_lists_alone():
    assert [inert(each) for each in (-5, "-5+1", "Do:\n- this one")] == [
        "-5",
        "'-5+1",
        "Do:\n- this one",
    ]


def test_an_output_too_large_for_a_float_is_judged_like_any_other():
    table = read_table("t.csv", b"n,expected\n400,1.5", ["n"])
    outcome = Outcome(0, "finished", fields={"power": 10**400})
    assert Judge(Design((Variant("g"),)), table, [outcome], Query()).agrees(0, outcome) is False
