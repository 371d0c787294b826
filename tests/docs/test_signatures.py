"""Each call that the manual spells out can be made as it is spelled."""

import ast
import inspect
import pkgutil
import re

import pytest

import graphstep
from bench.manual import PAGES

CALLS = sorted(
    {
        (page.name, name, arguments)
        for page in PAGES
        for name, arguments in re.findall(
            r"`(?:\w+=)?([\w.]+)\(([^`]*)\)`", page.read_text(encoding="utf-8")
        )
        if name.startswith("graphstep.") or (page.name == "python.md" and name != "invoke")
    }
)


def function_called(name):
    if name.startswith("graphstep."):
        return pkgutil.resolve_name(name)
    name = name.rpartition(".")[2]
    owner = next(o for o in (graphstep, graphstep.Run, graphstep.Debugger) if hasattr(o, name))
    found = getattr(owner, name)
    return found if owner is graphstep else found.__get__(object())


@pytest.mark.parametrize(("page", "name", "arguments"), CALLS)
def test_a_documented_call_fits_the_code(page, name, arguments):
    signature = inspect.signature(function_called(name))
    by_place = ast.parse(f"f({arguments.replace('*, ', '')})", mode="eval").body
    named = {each.arg: None for each in by_place.keywords}
    signature.bind(*by_place.args, **named)
    # The names, their order and what is keyword-only are as the page lists them.
    listed = [each.id for each in by_place.args if isinstance(each, ast.Name)]
    assert listed == list(signature.parameters)[: len(listed)]
    before_star = re.findall(r"(\w+)=", arguments.partition("*")[0]) if "*" in arguments else []
    assert listed + before_star == list(signature.parameters)[: len(listed + before_star)]
