"""Every action that a template or a script names has a handler on the screen that shows it."""

import re
from pathlib import Path

import pytest
from jinja2 import Environment, nodes

from components.builder import actions as builder
from components.compare import actions as compare
from components.experiments import actions as experiments
from components.lab import actions as lab
from components.lab import mount  # noqa: F401 (for the lab's other handlers)
from components.room import follow  # noqa: F401 (for all the workbench's handlers)
from components.runs import actions as runs
from components.server import WEB
from components.threads import actions as threads
from components.workbench import events as workbench

TEMPLATES = WEB.parent / "templates"
# By the folder of their templates. All other templates are the workbench's.
PAGES = {
    "builder": builder,
    "compare": compare,
    "experiments": experiments,
    "lab": lab,
    "runs": runs,
    "threads": threads,
}
# These only hold macros, whose actions belong to whoever calls them.
MACROS = {"composing.html", "fields.html", "inputs.html", "parts.html"}
ATTRIBUTE = r"data-(?:action|change|submits|on-leave)"


def parse(name):
    return Environment().parse((TEMPLATES / name).read_text(encoding="utf-8"))


def texts(expression):
    """The strings that an expression can give, as far as the template itself spells them out."""
    match expression:
        case nodes.Const(value=str(text)):
            return {text}
        case nodes.CondExpr():
            return texts(expression.expr1) | texts(expression.expr2)
        case nodes.Getitem(node=nodes.Dict(items=pairs)):
            return {text for pair in pairs for text in texts(pair.value)}
    return set()


def written_in(tree):
    """The actions in attributes, whether those are written as HTML or as a dict."""
    for output in tree.find_all(nodes.Output):
        for piece, following in zip(output.nodes, [*output.nodes[1:], None], strict=True):
            if isinstance(piece, nodes.TemplateData):
                yield from re.findall(ATTRIBUTE + r'="(\w+)"', piece.data)
                if re.search(ATTRIBUTE + '="$', piece.data):
                    yield from texts(following)
    for pair in tree.find_all(nodes.Pair):
        if any(re.fullmatch(ATTRIBUTE, key) for key in texts(pair.key)):
            yield from texts(pair.value)


def actions_of(tree):
    """A template's own actions, and those of the macros that it calls."""
    yield from written_in(tree)
    macros = {macro.name: macro for macro in tree.find_all(nodes.Macro)}
    for source in tree.find_all(nodes.FromImport):
        theirs = parse(source.template.value).find_all(nodes.Macro)
        macros |= {macro.name: macro for macro in theirs if macro.name in source.names}
    for call in tree.find_all(nodes.Call):
        if macro := macros.get(getattr(call.node, "name", None)):
            yield from written_in(macro)
            names = [each.name for each in macro.args]
            given = dict(zip(reversed(names), reversed(macro.defaults), strict=False))
            given |= dict(zip(names, call.args, strict=False))
            given |= {each.key: each.value for each in call.kwargs}
            yield from texts(given.get("action"))


def names_of_templates():
    names = (file.relative_to(TEMPLATES).as_posix() for file in TEMPLATES.rglob("*.html"))
    return sorted(set(names) - MACROS)


@pytest.mark.parametrize("screen", [*PAGES, "workbench"])
def test_each_action_in_a_template_has_a_handler(screen):
    module = PAGES.get(screen, workbench)
    used = {
        (name, action)
        for name in names_of_templates()
        if PAGES.get(Path(name).parts[0], workbench) is module
        for action in actions_of(parse(name))
    }
    assert used
    assert {
        (name, action) for name, action in used if action not in module.handlers.places
    } == set()


def test_each_action_that_a_script_sends_has_a_handler():
    handled = {action for each in (*PAGES.values(), workbench) for action in each.handlers.places}
    scripts = "".join(file.read_text(encoding="utf-8") for file in WEB.glob("*.js"))
    sent = set(re.findall(r'\bsend\("(\w+)"', scripts))
    assert "connect" in sent
    assert sent - handled == set()


def test_actions_are_found_however_a_template_spells_them():
    tree = Environment().parse("""
        {% from "parts.html" import pager %}{% from "composing.html" import question %}
        <button data-action="plain"> <form data-action="{{ 'one' if x else 'other' }}">
        {{ box({"data-change": "in_a_dict"}) }} {{ pager(0, 2) }} {{ pager(0, 2, action="named") }}
        {{ question("Sure?", "Yes", "No", "by_place", 1) }}
    """)
    expected = {"plain", "one", "other", "in_a_dict", "page", "named", "by_place", "dismiss"}
    assert set(actions_of(tree)) == expected
