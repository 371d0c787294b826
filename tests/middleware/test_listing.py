"""The list to paste, pasted where it says: the file must then build the stack that was tried."""

import ast
import random
import re
import runpy
from itertools import count

import pytest

from graphstep.common.findings import Add, Configure, Move, Reorder, Retarget
from graphstep.features.middleware.agents import agent_in
from graphstep.features.middleware.editing import edited
from graphstep.features.middleware.listing import listing

HEAD = """\
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware, PIIMiddleware, ToolRetryMiddleware, before_model
)
from graphstep.models.offline import OfflineModel

ON, OFF, model = True, False, OfflineModel()

@before_model
def greet(state, runtime):
    return None

# Pasted definitions go here.
"""
PARTS = {
    "R": "ToolRetryMiddleware(max_retries=4)",
    "P": 'PIIMiddleware("email", strategy="mask")',
    "H": 'HumanInTheLoopMiddleware({"größe": True, "refnd": True})',
}
RETRY, PII, ASK = "ToolRetryMiddleware", "PIIMiddleware[email]", "HumanInTheLoopMiddleware"
MAKE = "graph = create_agent(model, middleware={})".format
SHAPES = {
    "plain": MAKE("[greet, R, P, H]"),
    "variable": "layers: list = [greet, R, P, H]\n" + MAKE("layers"),
    "named layers": "again = R\nhide = P\n" + MAKE("(greet, again, hide, H)"),
    "common": "COMMON = [greet, R]\n" + MAKE("[*COMMON, P, H]"),
    "sum": "A = [greet, R]\nB = A + [P]\n" + MAKE("B + [H]"),
    "function": 'def mw():\n    "Ours."\n    return [greet, R, P, H]\n' + MAKE("mw()"),
    "function item": "def mw():\n    return R\n" + MAKE("[greet, mw(), P, H]"),
    "arguments": "def mw(n):\n    return [greet, R, P, H][:n]\n" + MAKE("mw(4)"),
    "condition": MAKE("[greet, *([R] if ON else []), P if ON else None, H]"),
    "conditions": MAKE("[*([greet, R] if ON else []), *([greet] if OFF else []), P, H]"),
    "filter": MAKE("[each for each in [greet, R, None, P, H] if each]"),
    "appended": "ours = [greet, R]\nif ON:\n    ours.append(P)\nours += [H]\n" + MAKE("ours"),
    "reversed": "ours = [H, P, R, greet]\nours.reverse()\n" + MAKE("[*ours]"),
    "set later": "again = R\nagain.max_retries = 7\n" + MAKE("[greet, again, P, H]"),
    "rebound": "n = 1\nA = [ToolRetryMiddleware(max_retries=n), P]\nn = 2\n"
    + MAKE("[greet, *A, H]"),
    "shadowed": "n = 1\nA = [ToolRetryMiddleware(max_retries=n), P]\ndef make(n):\n"
    "    return create_agent(model, middleware=[greet, *A, H])\ngraph = make(2)",
    "handed on": "def make(middleware):\n    return create_agent(model, middleware=middleware)\n"
    "graph = make(middleware=[greet, R, P, H])",
    "options": 'options = {"max_retries": 4}\n'
    + MAKE("[greet, ToolRetryMiddleware(**options), P, H]"),
    "many lines": '''
def make():
    return create_agent(
        create_agent(model, middleware=[]) and model,
        middleware=[
            greet,  # first
            ToolRetryMiddleware(
                max_retries=4,  # é
            ),
            PIIMiddleware("email", strategy="mask",),
            HumanInTheLoopMiddleware(
                interrupt_on={"refnd": True},
                description_prefix="""Two
                lines"""
            ),
        ],
    )
graph = make()''',
}
CHANGES = [
    Configure(RETRY, "on_failure", "error"),
    Configure(PII, "apply_to_tool_results", True),
    Add("ModelCallLimitMiddleware", {"run_limit": 5}),
]
_files = count()


@pytest.fixture
def load(tmp_path):
    def load(source):
        file = tmp_path / f"agent{next(_files)}.py"
        file.write_text(source, encoding="utf-8")
        return agent_in(runpy.run_path(str(file))["graph"])

    return load


def written(shape):
    return HEAD + re.sub(r"\b[RPH]\b", lambda found: PARTS[found[0]], shape) + "\n"


def pasted(source, made):
    """Do as the words above each part say."""
    *above, paste = made.pastes
    name, line = re.fullmatch(r"In place of `(\w+) ?= ?…` at \w+\.py:(\d+)", paste.where).groups()
    (node,) = (
        node
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.keyword | ast.Assign | ast.AnnAssign)
        and node.lineno == int(line)
        and re.match(rf"{name}\b", ast.get_source_segment(source, node))
    )
    lines = source.encode().splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    source = before.decode() + paste.code + after.decode()
    return source.replace("# Pasted definitions go here.", "".join(each.code for each in above))


def described(layers):
    def plain(layer):
        simple = str | int | float | dict | None
        settings = {name: each for name, each in vars(layer).items() if isinstance(each, simple)}
        return layer.name, settings, len(getattr(layer, "transformers", ()))

    return list(map(plain, layers))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_pasted_file_builds_the_stack_that_was_tried(shape, load):
    source, chance = written(SHAPES[shape]), random.Random(shape)
    agent = load(source)
    for _ in range(6):
        edits = chance.sample(CHANGES, chance.randint(0, 3))
        edits += [Retarget(ASK, "refnd", chance.choice(["refund", None]))] * chance.randint(0, 1)
        names = [layer.name for layer in edited(agent.layers, edits)]
        edits += [Reorder(tuple(chance.sample(names, len(names))))] * chance.randint(0, 1)
        made = listing(agent, edits or [Reorder(agent.names)])
        ast.parse(made.text)
        assert not made.note
        again = load(pasted(source, made))
        assert described(again.layers) == described(edited(agent.layers, edits)), made.text


def test_the_users_words_comments_and_conditions_are_kept(load):
    source = written("""
COMMON = [greet, P]
graph = create_agent(
    model,
    middleware=[
        *COMMON,
        *([greet] if OFF else []),
        # Flaky.
        R,
        H,  # for Ada
    ],
)""")
    made = listing(load(source), [Move(ASK, RETRY)])
    assert made.text.splitlines() == [
        "middleware = [",
        "    *COMMON,",
        "    *([greet] if OFF else []),",
        f"    {PARTS['H']},  # for Ada",
        "    # Flaky.",
        f"    {PARTS['R']},",
        "]",
    ]


def test_a_list_that_the_file_spells_out_elsewhere_needs_no_function(load):
    edits = [Move(ASK, RETRY), Retarget(ASK, "refnd", "refund")]
    for shape in ("common", "function", "sum", "named layers", "handed on"):
        (paste,) = listing(load(written(SHAPES[shape])), edits).pastes
        assert '    HumanInTheLoopMiddleware({"größe": True, "refund": True}),' in paste.code


def test_a_computed_list_still_works_when_it_comes_out_otherwise(load):
    source = written(SHAPES["appended"])
    made = listing(load(source), [Reorder((ASK, PII, RETRY, "greet"))])
    without = load(pasted(source, made).replace("if ON:", "if OFF:"))
    assert without.names == (ASK, RETRY, "greet")


def test_a_call_that_hides_its_list_gets_a_function(load):
    source = written('graph = create_agent(model, **{"middleware": [greet, R]})')
    made = listing(load(source), [Move(RETRY, "greet")])
    names = {"layers": load(source).layers}
    exec(made.text, names)
    assert [layer.name for layer in names["middleware"]] == [RETRY, "greet"]


def test_a_library_that_adds_layers_is_given_the_users_own(load, tmp_path, monkeypatch):
    library = tmp_path / "site-packages"
    library.mkdir()
    (library / "agent_kit.py").write_text(
        written(
            "def kit(middleware=()):\n    " + MAKE("[greet, *middleware]") + "\n    return graph"
        )
    )
    monkeypatch.syspath_prepend(library)
    source = written("from agent_kit import kit\ngraph = kit(middleware=[R, P])")
    made = listing(load(source), [Move(PII, RETRY)])
    assert (load(pasted(source, made)).names, made.note) == (("greet", PII, RETRY), "")
    assert "`kit` adds `greet` itself" in listing(load(source), [Move(PII, "greet")]).note
