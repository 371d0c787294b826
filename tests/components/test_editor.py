"""The editor's boxes, and the tree of forks, against simple models of them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from components.workbench.editor.messages import MessageList
from components.workbench.editor.reply import offered_tools
from components.workbench.editor.values import KeyEdit
from components.workbench.forks import lanes
from graphstep.analysis.views import Branch, Editable
from graphstep.errors import InputError
from graphstep.views import Field, RunCard

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
texts = st.text("a\r\n\0é ")
scalars = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6
)
kinds = st.sampled_from(["text", "integer", "number", "boolean", "choice", "messages", "json"])


def through_a_browser(text):
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


@quick
@given(kinds, values, st.integers(0, 3))
def test_a_value_that_is_only_looked_at_stays_exact(kind, value, switches):
    key = KeyEdit(Editable(Field("k", kind, choices=(1, "a")), True, value), "box")
    for _ in range(switches):
        key.take({"box": through_a_browser(key.text)})
        try:
            key.switch_view()
        except InputError:
            assert key.as_json
    key.take({"box": through_a_browser(key.text)})
    assert json.dumps(key.value()) == json.dumps(value)


@quick
@given(st.lists(texts, max_size=45), st.data())
def test_the_message_editor_does_what_a_list_would(contents, data):
    expected = [{"type": "ai", "content": text, "id": str(n)} for n, text in enumerate(contents)]
    editor = MessageList.of("box", list(expected))
    for turn in range(8):
        rows = [row for row in editor.rows if not row.deleted]
        if not rows:
            break
        index = data.draw(st.integers(0, len(rows) - 1))
        verb = data.draw(st.sampled_from(["look", "change", "insert", "delete"]))
        editor.act(verb if verb in ("insert", "delete") else "open", rows[index].number)
        if verb == "delete":
            del expected[index]
            continue
        assert editor.opened in dict(editor.shown).values()
        text = through_a_browser(editor.texts["content"]) if verb == "look" else f"turn {turn}"
        editor.take({editor.name_of("content"): text})
        if verb == "change":
            expected[index] = expected[index] | {"content": text}
        elif verb == "insert":
            expected.insert(index, {"type": "human", "content": text})
    assert editor.value() == expected


@quick
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 5)), max_size=30))
def test_no_lines_cross_in_the_tree_of_forks(forks):
    def branch(number, parent, start):
        card = RunCard(str(number), "p", "g", "t", "paused", 0, number, 0, parent=parent)
        return Branch(card, parent, start, 1000)

    family = [branch(0, None, 0)]
    for number, (pick, later) in enumerate(forks, 1):
        parent = family[pick % number]
        family.append(branch(number, parent.card.id, parent.start + later))
    tree = lanes(family)
    assert len(tree) == len(family)
    for row, lane in enumerate(tree[1:], 1):
        top = row - lane.below_parent
        assert tree[top].branch.card.id == lane.branch.parent
        assert all(other.branch.start >= lane.branch.start for other in tree[top + 1 : row])


SCHEMA = {
    "properties": {
        "city": {"type": "string"},
        "days": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "unit": {"enum": ["C", "F"]},
        "more": {"type": ["array", "null"]},
    },
    "required": ["city"],
}


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "function", "function": {"name": "forecast", "parameters": SCHEMA}},
        {"type": "function", "name": "forecast", "parameters": SCHEMA},
        {"name": "forecast", "input_schema": SCHEMA},
        {"function_declarations": [{"name": "forecast", "parameters": SCHEMA}]},
        {"toolSpec": {"name": "forecast", "inputSchema": {"json": SCHEMA}}},
    ],
)
def test_a_tool_gets_a_form_however_its_schema_is_wrapped(tool):
    [(name, fields)] = offered_tools([{"type": "web_search"}, tool])
    assert name == "forecast"
    assert [(each.kind, each.required) for each in fields] == [
        ("text", True),
        ("integer", False),
        ("choice", False),
        ("json", False),
    ]


def test_a_value_too_long_for_a_box_stays_unless_another_is_typed():
    records = [{"n": n} for n in range(50_000)]
    key = KeyEdit(Editable(Field("k", "json"), True, records), "box")
    assert (key.text, key.is_touched, key.value()) == ("", False, records)
    key.take({"box": "[1]"})
    assert key.value() == [1]
