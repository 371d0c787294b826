import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstep.common.limits import check_limits, parse_json
from graphstep.errors import InputError

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_ordinary_json_comes_through_unchanged(value, encoding):
    assert parse_json(json.dumps(value, ensure_ascii=False).encode(encoding), "It") == value


def test_a_hundred_levels_are_the_limit():
    assert parse_json("[" * 100 + "1" + "]" * 100, "It")
    for depth in (101, 1_000_000):
        with pytest.raises(InputError, match="100 levels"):
            parse_json("[" * depth + "]" * depth, "It")


def test_twenty_megabytes_are_the_limit():
    check_limits({"text": "x" * 19_000_000}, "It")
    for value in ({"text": "x" * 20_000_001}, ["汉" * 1_000_000] * 7):
        with pytest.raises(InputError, match="20 MB"):
            check_limits(value, "It")


def test_a_value_that_holds_itself_is_refused():
    value = []
    value.append(value)
    with pytest.raises(InputError, match="100 levels"):
        check_limits(value, "It")


def test_an_error_gives_the_place_but_not_the_text():
    with pytest.raises(InputError, match="line 2, column 10") as caught:
        parse_json('{\n  "key": sk-secret}', "The context")
    assert "secret" not in str(caught.value)
