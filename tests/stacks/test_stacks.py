"""Reading a stack, and its link."""

import base64
import re
import zlib

import pytest

from graphstep.errors import InputError
from graphstep.features.codegen.catalogue.patterns import checked_pattern
from graphstep.features.codegen.files import STACK
from graphstep.features.codegen.presets import PRESETS
from graphstep.features.codegen.stack import StackError, read_stack
from graphstep.features.codegen.stack_source import source
from tests.stacks.stacks import layer, stack


def output(name="Answer", *fields):
    return {"name": name, "fields": [{"name": each} for each in fields or ["text"]]}


@pytest.mark.parametrize(
    ("document", "place", "words"),
    [
        ([], "version", "JSON object"),
        ({"layers": []}, "version", '"version": 1'),
        (stack(version=2, novelty=1), "version", "format 2"),
        (stack(summary="x" * 200_000), "", "200 kB"),
        (stack(title="\ud800"), "", "half of a character"),
        (stack(system_prompt="x" * 20_001), "system_prompt", "at most 20000"),
        (stack(*[layer("timer", on=False)] * 41), "layers", "at most 40"),
        (stack(tools=["get_wether"]), "tools", "get_weather"),
        (stack("pii"), "layers.0", "object with a kind"),
        (stack({"kind": "tool_rety"}), "layers.0.kind", "tool_retry"),
        (stack(layer("timer"), layer("timer")), "layers.1.kind", "twice"),
        (stack(layer("pii"), layer("pii")), "layers.1.pii_type", "twice"),
        (stack({"kind": "pii"}), "layers.0.pii_type", "needs a value"),
        (stack(layer("pii", pii_type="phone")), "layers.0.detector", "needs a pattern"),
        (stack(layer("pii", pii_type="a:b")), "layers.0.pii_type", "not a usable name"),
        (stack(layer("pii", detector="(")), "layers.0.detector", "missing )"),
        (stack(layer("pii", detector="(a+)+$")), "layers.0.detector", "freeze"),
        (stack(layer("pii", strategy="hide")), "layers.0.strategy", "'redact'"),
        (stack({"kind": "model_call_limit"}), "layers.0.run_limit", "Give a limit"),
        (stack(layer("tool_call_limit", thread_limit=2)), "layers.0.run_limit", "whole thread"),
        (stack(layer("trimmer", keep="few")), "layers.0.keep", "whole number"),
        (stack(layer("trimmer", keep="")), "layers.0.keep", "needs a value"),
        (stack(layer("tool_retry", initial_delay="nan")), "layers.0.initial_delay", "finite"),
        (stack(layer("shell", startup_commands=["ls"])), "layers.0.startup_commands", "no such"),
        (stack(layer("human_in_the_loop", tools=[])), "layers.0.tools", "at least one"),
        (stack(layer("tool_selector", always_include=["x"])), "layers.0.always_include", "`x`"),
        (stack(output=output("Answer", "class")), "output.fields.0.name", "meaning in Python"),
        (stack(output=output("Answer", "a", "a")), "output.fields.1.name", "two fields"),
        (stack(output=output("A(b)")), "output.name", "not a usable name"),
        (stack(output=output("None")), "output.name", "another use"),
        (stack(output=output("BaseTool")), "output.name", "another use"),
        (stack(layer("timer"), output=output("TimerState")), "output.name", "another use"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_explained_at_its_field(document, place, words):
    with pytest.raises(StackError) as refused:
        source(read_stack(document))
    (problem,) = refused.value.problems
    assert problem.place == place
    assert words in problem.message


def test_a_twin_that_is_off_is_no_duplicate():
    assert len(read_stack(stack(layer("timer"), layer("timer", on=False))).active) == 1


@pytest.mark.parametrize(
    "pattern",
    [
        r"[\w.+-]+@[\w-]+(\.[\w-]+)+",
        r"\+?\d{1,4}?[-.\s]?\(?\d{1,3}?\)?[-.\s]?\d{1,4}[-.\s]?\d{1,4}[-.\s]?\d{1,9}",
        r"sk-[a-zA-Z0-9]{32,}",
        r"(?:\d[ -]*?){13,16}",
        r"(?i)\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}",
        r"(?<!\d)1[3-9]\d{9}(?!\d)",
        r"(\d)\1{3}",
        r"(<)?\w+(?(1)>|$)",
        r"身份证[:：]?\s*\d{17}[\dXx]",
    ],
)
def test_usual_patterns_are_accepted(pattern):
    assert checked_pattern(pattern) == pattern


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a+)+$",
        r"(a*)*b",
        r"key=(\w+\s?)+$",
        r"(ab|abab)+c",
        r"(?i)(ab|AB)+c",
        r"(数+)+据",
        r".*.*.*x",
        r"(a?){30}a{30}",
        r"(|a?){40}b",
        r"(?=(a+)+b)a",
        r"x{60}y{60}(z+)+!",
        r"(x{1,60}){1,60}y",
        r"((((){60}){60}){60}){60}a",
        "(" * 240 + "a" + ")+" * 240,
    ],
)
def test_catastrophic_patterns_are_refused(pattern):
    with pytest.raises(ValueError, match=r"freeze|intricate"):
        checked_pattern(pattern)


@pytest.mark.parametrize("name", PRESETS)
def test_a_stack_survives_its_link(name):
    whole = read_stack(PRESETS[name])
    token = STACK.to_link(whole.model_dump())
    assert re.fullmatch(r"[\w-]+", token)
    assert read_stack(STACK.from_link(token)) == whole


@pytest.mark.parametrize("damage", [lambda t: t[:-9], lambda t: t[3:], lambda t: "", lambda t: "é"])
def test_a_damaged_link_says_so(damage):
    with pytest.raises(InputError, match="damaged or cut short"):
        STACK.from_link(damage(STACK.to_link(PRESETS["guarded"])))


def test_links_have_limits_both_ways():
    with pytest.raises(InputError, match="200 kB"):
        STACK.from_link(base64.urlsafe_b64encode(zlib.compress(b" " * 5_000_000)).decode())
    with pytest.raises(InputError, match="Download it"):
        STACK.to_link(stack(system_prompt="".join(map(chr, range(0x4E00, 0x8E00)))))
