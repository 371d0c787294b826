"""What makes a message readable, and the labels of Compare's pickers."""

import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from components.compare.labels import labels
from components.messages.exchanges import exchanges
from components.messages.json_tree import json_tree
from components.messages.markdown import markdown
from graphstep.views import Message, RunCard, ToolCall

quick = settings(max_examples=100, derandomize=True, deadline=None)
PIECES = [
    *("<script>", "<img src=x onerror=y>", "[a](", "![a](", "javascript:x", "http://h/", "/runs"),
    *(")", '"', "```", "html", "\n", "|a|\n|-|\n", "<http://h/>", "# ", "\ud800", " onclick="),
]


def attributes_in(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, pairs: found.extend((tag, *pair) for pair in pairs)
    parser.feed(html)
    return found


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_runs_nothing_and_fetches_nothing(text):
    html = markdown(text)
    assert "<script" not in html
    for _, name, value in attributes_in(html):
        assert not re.match("on|src", name)
        assert name != "href" or value.startswith("http://")


def test_a_remote_image_is_a_link_and_code_has_colours():
    html = markdown("![a <b>](https://h/a.png)\n```python\nreturn 1\n```\n[x](/runs)")
    assert 'rel="noopener noreferrer">Image: a &lt;b&gt;</a>' in html
    assert '<span class="k">return</span>' in html
    assert "[x](/runs)" in html


def test_a_tree_keeps_numbers_and_repeated_keys_as_written():
    text = f'{{"a": 1.10, "a": [null, "1", {{}}], "long": {"9" * 5000}}}'
    assert json_tree(text).json == text


@pytest.mark.parametrize("text", ['{"a": 1}', "[" * 5000 + "]" * 5000, json.dumps([1] * 99)[:-1]])
def test_json_that_is_short_deep_or_cut_stays_text(text):
    assert json_tree(text) is None


def test_a_result_stands_with_its_call_only_if_it_follows_that():
    asks = Message("ai", "", tool_calls=(ToolCall("a", "f", {}), ToolCall("b", "f", {})))
    a, b = (Message("tool", "", tool_call_id=name) for name in "ab")
    found = exchanges(enumerate([asks, b, Message("human", "Wait"), a]))
    assert [(each.index, list(each.results)) for each in found] == [(0, ["b"]), (2, []), (3, [])]


def test_runs_are_labelled_by_what_differs():
    def card(run_id, title, status="finished"):
        return RunCard(run_id, "p", "g", title, status, 3, 0, 0)

    ask = "Please write a short report on the weather in "
    cards = [card("1", ask + "Oslo"), card("2", ask + "Lima"), *(card(n, "Hi") for n in "3456")]
    given = {n: {"context": {"tone": "warm" if n == "3" else "dry", "id": 1}} for n in "3456"}
    given["7"] = given["6"]
    assert list(labels([*cards[:-1], card("7", "Hi", "failed")], given).values()) == [
        "…Oslo",
        "…Lima",
        "Hi · tone warm",
        "Hi · tone dry · finished · 4",
        "Hi · tone dry · finished · 5",
        "Hi · tone dry · failed",
    ]
