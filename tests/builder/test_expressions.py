"""Expressions mean what Python means, reach nothing, and cannot hold the worker."""

import pytest
from langchain_core.messages import AIMessage

from graphstep.features.builder.expressions import ExpressionError, parse
from graphstep.features.builder.metering import TooMuchWork
from tests.builder.drafts import draft, edge, evaluate, field, graph, sets

STATE = {"n": 7, "price": 2.5, "text": 'It\'s "二"\n', "items": ["b", "a"], "table": {"a": 1}}


@pytest.mark.parametrize(
    "expression",
    [
        "n * price + n % 4 - n // 2 / 2 ** n",
        "(n > 3 and not items) or text.upper() if n != 0 else None",
        "f'{price:.2f} {{braces}} {text!r:>20} \"{n:03d}\"'",
        "f\"{text.replace('#', '')}|{table['a']}\"",
        "f'''{ {'a': n}['a'] } {\"it's\" * 2} {f\"{n}\"}'''",
        "[each * 2 for each in sorted(items, reverse=True) if each not in table]",
        "{'total': sum(len(a) + i for i, a in enumerate(items)), text: items[::-1]}",
        "'-'.join(str(k) for k in range(n))[1:-1].split('-')",
        "[n for n in [n, n + 1]] + [max([], default=n), round(price * 1.005, 2), 1e309]",
        " + ".join(["(text if n > 1 else '')"] * 9),
        "(n > 1) + " * 12 + "(not n)",
        "f'" + "a long line with {n} in it, and a break\\n" * 6 + "'",
    ],
)
def test_an_expression_gives_what_python_gives(expression):
    assert evaluate(expression, **STATE) == eval(expression, dict(STATE))


def test_fields_with_any_name_and_messages_can_be_read():
    state = {"class": 1, "金额": 2, "a \"b\" 'c'\\": 3, "len": [AIMessage("Hi")]}
    odd = "state['a \"b\" \\'c\\'\\\\']"
    assert evaluate(f"[state['class'], 金额, {odd}, len(len), len[0].text]", **state) == [
        1,
        2,
        3,
        1,
        "Hi",
    ]


@pytest.mark.parametrize(
    ("expression", "why"),
    [
        ("__import__('os')", "not available"),
        ("open('file').read()", "not available"),
        ("text.__class__", "not available"),
        ("state.__class__", "Name a field"),
        ("__builtins__", "not available"),
        ("getattr(text, 'x')", "not available"),
        ("(x for x in items).gi_frame", "not available"),
        ("'{0.__class__}'.format(text)", "To fill in text"),
        ("'{a.__class__}'.format_map(table)", "To fill in text"),
        ("f'{text.__class__}'", "not available"),
        ("f'{text:{text.__class__}}'", "A format is written out"),
        ("f'{text:>{n}}'", "A format is written out"),
        ("f'{n:9999999999}'", "A format is written out"),
        ("format(n, text)", "A format is written out"),
        ("sorted(items, key=text)", "takes no `key`"),
        ("items.append(1)", "not available"),
        ("[1 for table['a'] in items]", "After `for` comes a name"),
        ("[len(text) for len in items]", "another name"),
        ("items[0]()", "by its name"),
        ("lambda: 1", "not part of expressions"),
        ("(n := 1)", "not part of expressions"),
        ("1 << n", "The operators are"),
        ("sum(items, [])", "one list of numbers"),
        ("9**9**9", "thousand digits"),
        ("'a' * 10**10", "more work"),
        ("n + 1 / 0", "division by zero"),
        ("-" * 1500 + "n", "nested"),
        ("(" * 900 + ")" * 900, "not an expression"),
        ("n + " * 600 + "n", "at most 2,000"),
        ("n) * (n", "not an expression"),
        ("[getattr.tool_calls for getattr in items]", "another name"),
        ("n = 1", "write `==`"),
        ("text == “billing”", "straight quotes"),
        ("We will write to you.", "Text goes in quotes"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_in_the_subset_is_refused_with_a_reason(expression, why):
    with pytest.raises(ExpressionError, match=why):
        parse(expression)


@pytest.mark.parametrize(
    "expression",
    [
        "word * huge",
        "huge * [word]",
        "huge ** huge",
        "((((huge ** 9) ** 9) ** 9) ** 9) ** 9",
        "round(1, -huge)",
        "sum(range(huge))",
        "list(range(huge * huge))",
        "-1.5 in range(huge)",
        "long.replace('a', long)",
        "long.join(long)",
        "long.join(x for x in long)",
        "long.strip('b' * 1000 + long)",
        "[long for x in long]",
        "str([many] * 10000)",
        "[1 for a in many for b in many if not a]",
        "[a for a in many if -a in many]",
        "[1 for a in many if not long[1:]]",
        "[1 for a in many if not f'{long}{a}']",
    ],
)
def test_no_state_lets_an_expression_hold_the_worker(expression):
    state = {"word": "a", "huge": 10**12, "long": "a" * 200_000, "many": list(range(1, 20_000))}
    with pytest.raises(TooMuchWork):
        evaluate(expression, **state)


def test_percent_never_formats_text_from_the_state():
    with pytest.raises(TypeError, match="for numbers"):
        evaluate("text % 1", text="%9999999999d")


@pytest.mark.parametrize(
    ("start", "value"), [("ab", "x + x"), (3, "x * x"), (["a" * 5000], "[x, x]")]
)
def test_a_loop_cannot_double_a_value_for_ever(start, value):
    edges = [edge("__start__", "grow"), edge("grow", "grow")]
    with pytest.raises(TooMuchWork):
        graph(draft([field("x")], [sets("grow", {"x": value})], edges)).invoke({"x": start})


def test_large_values_that_users_really_bring_are_within_the_limit():
    rows = [{"id": number, "total": number / 2} for number in range(20_000)]
    assert evaluate("sum(row['total'] for row in rows if row['id'] % 2)", rows=rows) == 50_000_000
    assert evaluate("'end' in text.lower()", text="word " * 2_000_000 + "END") is True


def test_a_list_cannot_send_tasks_without_end():
    edges = [edge("__start__", "one", each="range(n)")]
    with pytest.raises(TooMuchWork):
        graph(draft([field("n", "integer")], [sets("one", {})], edges)).invoke({"n": 10**9})
