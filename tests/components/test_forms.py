import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from components.workbench.forms import Form
from graphstep.views import Field

FIELDS = (
    Field("text", "text"),
    Field("whole", "integer"),
    Field("number", "number"),
    Field("flag", "boolean"),
    Field("size", "choice", choices=("S", 1, None)),
    Field("data", "json"),
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))
keys = st.sampled_from([entry.name for entry in FIELDS] + ["unknown"])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(keys, scalars) | st.dictionaries(keys, values, max_size=2) | values)
def test_a_value_comes_back_exactly_in_either_view(value):
    form = Form("input", FIELDS)
    form.fill(value)
    for _ in range(3):
        expected = {} if value is None else value
        found = form.value()
        assert found == expected
        if isinstance(found, dict):
            assert {k: type(v) for k, v in found.items()} == {
                k: type(v) for k, v in expected.items()
            }
        form.switch_view()


def test_blank_fields_are_left_out():
    form = Form("input", FIELDS)
    form.take({"input.text": "  ", "input.whole": " 7 ", "input.flag": "false"})
    assert form.value() == {"whole": 7, "flag": False}


@pytest.mark.parametrize(
    ("box", "text"),
    [("whole", "1.5"), ("number", "1,5"), ("number", "nan"), ("size", "XL"), ("data", "{'a': 1}")],
)
def test_a_mistake_is_kept_with_its_box(box, text):
    form = Form("input", FIELDS)
    form.take({f"input.{box}": text})
    form.switch_view()
    assert list(form.errors) == [f"input.{box}"]
    assert form.texts[f"input.{box}"] == text


@pytest.mark.parametrize(
    "messages", ["Hi", [["user", "Hi"]], [{"type": "human", "content": "Hi"}]], ids=str
)
def test_one_user_message_goes_in_the_chat_box(messages):
    form = Form("input", [Field("messages", "messages")])
    form.fill({"messages": messages})
    assert form.texts == {"input.messages": "Hi"}
    assert form.value() == {"messages": [{"role": "user", "content": "Hi"}]}


def test_a_longer_conversation_stays_json():
    value = {"messages": [["system", "Be brief"], ["user", "Hi"]]}
    form = Form("input", [Field("messages", "messages")])
    form.fill(value)
    assert form.as_json
    assert form.value() == value
