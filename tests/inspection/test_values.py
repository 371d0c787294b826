"""Values show as what they are, and keep their kind through an edit."""

import enum
import json
import random
import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from graphstep.analysis.changes import changes
from graphstep.analysis.values import key_view, page_of
from graphstep.engine.forks.values import typed
from graphstep.engine.values.equality import alike, same
from graphstep.engine.values.plain import to_plain
from graphstep.engine.values.spelling import in_full, one_line
from graphstep.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")
Point = namedtuple("Point", "x y")


class Stage(enum.StrEnum):
    PAID = "paid"


@dataclass
class Ticket:
    tags: set


class Cart:
    def __init__(self, *items):
        self.items, self.api_key, self._cache = list(items), "sk-" + "a1B2" * 8, {}


def prices(*cents):
    return pd.DataFrame({"item": [f"i{n}" for n in range(len(cents))], "cents": cents})


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"a": [1, None, "x"], 2: (1,)}, '{"a": [1, null, "x"], 2: (1,)}'),
        ({2, 1}, "set {1, 2}"),
        (deque([1], maxlen=3), "deque (maxlen 3) [1]"),
        (Counter("aa"), 'Counter {"a": 2}'),
        (defaultdict(list, a=[]), 'defaultdict (list) {"a": []}'),
        (Point(1, 2), 'Point {"x": 1, "y": 2}'),
        (
            datetime(2027, 3, 1, 9, tzinfo=BERLIN),
            "datetime(2027-03-01 09:00:00+01:00 Europe/Berlin)",
        ),
        ([date(2027, 3, 1), timedelta(hours=1)], "[date(2027-03-01), timedelta(1:00:00)]"),
        (Decimal("1.50"), 'Decimal("1.50")'),
        (Stage.PAID, "Stage.PAID"),
        ([float("nan"), b"ab", bytes(2000)], "[NaN, b'ab', <2,000 bytes>]"),
        (Ticket({"x"}), 'Ticket {"tags": set {"x"}}'),
        (Cart(1), 'Cart {"items": [1], "api_key": "<secret>"}'),
        (np.array(["a"], dtype=object), 'array (1, object) ["a"]'),
        (np.array([[0.1, 2]], dtype="float32"), "array (1 × 2, float32) [[0.1, 2.0]]"),
        (np.array(["2027-03"], dtype="datetime64[M]"), 'array (1, datetime64[M]) ["2027-03"]'),
        ([np.int64(3), np.array(1.5), pd.NA], "[int64(3), array (float64) 1.5, <NA>]"),
        (prices(5), 'DataFrame (1 × 2) {"item": ["i0"], "cents": [5]}'),
        (pd.Series({"a": 1}), 'Series (1, int64) {"a": 1}'),
    ],
)
def test_a_value_on_one_line_names_its_type(value, text):
    assert one_line(value, 200) == (text, True)
    assert one_line([value] * 50, 30) == ("[" + ", ".join([text] * 50)[:28] + "…", False)


def random_json(rng, depth=3):
    items = [random_json(rng, depth - 1) for _ in range(rng.randrange(3) if depth else 0)]
    keyed = {f'k"{n}': item for n, item in enumerate(items)}
    return rng.choice([items, keyed, items, keyed, None, True, 1.5, -2, "é\n"])


def test_json_shows_as_json_also_beside_other_values():
    rng = random.Random(0)
    for value in (random_json(rng) for _ in range(200)):
        assert one_line(value, 10_000)[0] == json.dumps(value, ensure_ascii=False)
        beside = json.dumps([value, "HERE"], indent=2, ensure_ascii=False)
        assert in_full([value, Stage.PAID]) == beside.replace('"HERE"', "Stage.PAID")


def test_a_table_shows_its_first_rows_then_pages_and_inside_a_value_its_columns():
    frame = prices(*range(120))
    key = key_view("k", "replace", {"k": frame}, {"k": frame.copy()}, "")
    assert (key.changed, key.complete, key.table.rest) == (False, False, "… and 115 more rows")
    assert (key.table.columns, key.table.rows[4]) == (("item", "cents"), ("4", "i4", "4"))
    last = page_of(frame, 2)
    assert (last.pages, len(last.table.rows), last.table.rows[-1][0]) == (3, 20, "119")
    assert page_of(np.arange(60), 1).table.rows[0] == ("50", "50")
    assert page_of(np.zeros((0, 2)), 0).table.rows == ()
    assert in_full({"t": prices(5, 700), "v": np.arange(2)}).splitlines() == [
        "{",
        '  "t": DataFrame (2 × 2)',
        "       item  cents",
        "    0    i0      5",
        "    1    i1    700,",
        '  "v": array (2, int64) [0, 1]',
        "}",
    ]


@pytest.mark.parametrize(
    ("make", "other"),
    [
        (lambda: prices(1, 2), prices(1, 3)),
        (lambda: [pd.Series([1.0, None])], [pd.Series([1.0, 2.0])]),
        (lambda: np.array([np.nan, 1]), np.array([np.nan, 2])),
        (lambda: np.array([{"a": 1}]), np.array([{"a": 2}])),
        (lambda: Cart(1), Cart(2)),
    ],
)
def test_a_change_inside_such_a_value_is_a_change(make, other):
    assert (same(make(), make()), same(make(), other), alike(make(), other)) == (True, False, False)


def test_changes_name_a_cell_or_show_both_tables():
    (cell,), _ = changes({"k": prices(1, 2)}, {"k": prices(1, 3)}, 10)
    assert (cell.place, cell.before, cell.after) == (".loc[1, 'cents']", "2", "3")
    (whole,), _ = changes({"k": prices(1)}, {"k": prices(1, 2)}, 10)
    assert (len(whole.before.rows), len(whole.after.rows)) == (1, 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (prices(1, 2), prices(1, 3, 4)),
        (prices(1), prices(1.5)),
        (
            pd.Series([1], [pd.Timestamp("2027-01-01")]),
            pd.Series([2], [pd.Timestamp("2027-01-02")]),
        ),
        (np.array([1], dtype="float32"), np.array([1, 2], dtype="float32")),
        (np.array(["a"]), np.array(["longer"])),
        (deque([1], maxlen=2), deque([1, 2], maxlen=2)),
        (defaultdict(list, a=[1]), defaultdict(list, b=[2])),
        (Counter("a"), Counter("aab")),
        (OrderedDict(a=1), OrderedDict(b=1)),
        (datetime(2027, 3, 1, tzinfo=BERLIN), datetime(2027, 7, 1, tzinfo=BERLIN)),
        (Cart(1), Cart(1, 2)),
    ],
)
def test_an_edit_as_json_keeps_the_kind_of_value(old, new):
    before = in_full(old)
    edited = typed("k", old, json.loads(json.dumps(to_plain(new))), Any, "replace")
    assert (same(edited, new), in_full(edited), in_full(old)) == (True, in_full(new), before)
    assert getattr(edited, "api_key", None) == getattr(old, "api_key", None)


def test_an_edit_that_is_no_table_is_refused():
    with pytest.raises(InputError, match="`k` is a DataFrame, and must keep that form"):
        typed("k", prices(1), {"item": []}, Any, "replace")


def test_showing_a_value_imports_neither_numpy_nor_pandas():
    code = (
        "import sys; from graphstep.analysis.values import key_view, page_of;"
        "had = {'numpy', 'pandas'} & set(sys.modules); v = {'k': [{1}, object()]};"
        "key_view('k', '', v, {'k': []}, ''), page_of(v, 0);"
        "print({'numpy', 'pandas'} & set(sys.modules) - had, 'pandas' in had)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() False\n"
