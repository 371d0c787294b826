"""The Python that we write: text stays text, and ruff and mypy have nothing to say."""

import ast
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphstep.features.codegen.python import Module, Name, Pattern
from graphstep.features.codegen.stack import read_stack
from graphstep.features.codegen.stack_source import source
from tests.stacks.stacks import layer, run, stack

AWKWARD = st.sampled_from([*"\"'\\{}\n\r\t #\0\u2028\u202e天", '"""', "{x}", "word " * 12, "\\N"])
TEXT = st.lists(AWKWARD | st.text(max_size=4), max_size=30).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)
QUICK = settings(max_examples=120, derandomize=True, deadline=None, database=None)


def evaluated(value):
    module = Module("A test.")
    module.add(module.statement("value = ", value))
    names = {}
    exec(module.text(), names)
    return names["value"]


@QUICK
@given(VALUES)
def test_any_value_comes_back(value):
    assert evaluated(value) == value


@QUICK
@given(TEXT)
def test_any_pattern_comes_back(text):
    assert evaluated(Name("dict")(pattern=Pattern(text))) == {"pattern": text}


def with_text(text):
    output = {"fields": [{"name": "note", "description": text}]}
    texts = [layer("guard", reply=text), layer("dynamic_prompt", add=text)]
    return stack(*texts, system_prompt=text, summary=text, output=output)


def skeleton(text):
    nodes = list(ast.walk(ast.parse(source(read_stack(with_text(text))).text)))
    said = sum(isinstance(node, ast.Constant) and node.value == text for node in nodes)
    return [type(node) for node in nodes], said


@settings(QUICK, max_examples=40)
@given(TEXT)
def test_no_text_changes_the_code_around_it(text):
    assert skeleton("~" + text) == (skeleton("~")[0], 4)


def test_the_model_is_told_the_prompt_as_it_was_typed():
    prompt = 'Say "hi", {name} and \'\'\'\\n\n""" + str(1 / 0) + """ 你好 ' * 5
    assert run(stack(system_prompt=prompt), "Hello").read_by("offline") == f"{prompt}\nHello"


def test_what_cannot_be_source_is_refused():
    with pytest.raises(TypeError, match="A set cannot"):
        evaluated({1})


def test_awkward_text_is_written_as_ruff_would(tmp_path):
    texts = ['"' * 150, "it's " * 40, 'a "b" ' * 30, "天气" * 90, "one\ntwo\n" * 20, "x" * 85]
    for number, text in enumerate(texts):
        written = source(read_stack(with_text(text))).text
        (tmp_path / f"graph_{number}.py").write_text(written, encoding="utf-8")
    ruff = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length=100", "--diff"]
    done = subprocess.run([*ruff, "--no-cache", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
