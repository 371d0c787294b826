"""Any valid draft compiles, runs, and survives saving, opening and renaming."""

import json
import subprocess
import sys
from contextlib import suppress
from itertools import combinations
from xml.etree import ElementTree

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from components.builder.layout import picture
from graphstep.errors import InputError
from graphstep.features.builder import outcome
from graphstep.features.builder.checks import flaws
from graphstep.features.builder.edits import edited
from graphstep.features.builder.field_checks import suits_a_class
from graphstep.features.builder.files import DRAFT, starters
from graphstep.features.builder.model import KINDS, read_draft
from graphstep.features.builder.outline import outline
from graphstep.features.builder.source import source
from graphstep.features.codegen.files import file_text
from graphstep.features.codegen.presets import PRESETS
from graphstep.views import END, START
from tests.builder.drafts import draft, edge, field, graph, sets

AWKWARD = ["class", "None", "state", "State", "build", "model", "str", "len", "sum", "END", "l"]
AWKWARD += [
    "检查 黑名单",
    "金额",
    "it's",
    '"""',
    "a\\",
    "ﬁ",
    "fi",
    "1",
    "a b",
    "a_b",
    "#",
    "😀",
    "match",
]
LETTERS = st.characters(categories=["L", "N", "P", "S"], exclude_characters=":|_{}")
NAMES = st.sampled_from(AWKWARD) | st.text(LETTERS, min_size=1, max_size=6)
TEXTS = st.lists(
    st.sampled_from([*AWKWARD, "\n", "\r", "\0", "{ }", "\u2028", "word " * 30]), max_size=4
).map("".join)
QUICK = {
    "derandomize": True,
    "deadline": None,
    "database": None,
    "suppress_health_check": list(HealthCheck),
}


@st.composite
def drafts(draw, nested=False):
    names = draw(st.lists(NAMES, min_size=2, max_size=4, unique=True))
    log, *texts = names
    fields = [field(log, "texts", reducer="add")]
    fields += [field(name, default=draw(TEXTS), input=draw(st.booleans())) for name in texts]
    some = st.sampled_from(texts)

    def read():
        return f"state[{draw(some)!r}]"

    def node(name):
        prompt = f"Say {draw(TEXTS)} {{{draw(some)}}}"
        kinds = [
            lambda: sets(name, {draw(some): f"{read()} + {draw(TEXTS)!r}", log: f"[{read()}]"}),
            lambda: sets(
                name, {log: f"[x for x in [{read()}, {draw(TEXTS)!r}] if x]"}, command=True
            ),
            lambda: {"kind": "model", "system": draw(TEXTS), "prompt": prompt, "into": draw(some)},
            lambda: {"kind": "model", "prompt": prompt, "outputs": [output()], "cache": {}},
            lambda: {"kind": "ask", "question": prompt, "choices": [draw(NAMES)], "into": log},
            lambda: {"kind": "agent", "stack": PRESETS["pii"], "prompt": prompt, "into": log},
        ]
        if not nested:
            kinds.append(lambda: {"kind": "subgraph", "draft": inner(), "retry": {}})
        return draw(st.sampled_from(kinds))() | {"name": name}

    def inner():
        # Its log is no field of ours, since a field of one name has one type.
        return draw(
            drafts(nested=True).filter(lambda d: not {f["name"] for f in d["fields"]} & {*names})
        )

    def output():
        return {
            "field": draw(some),
            "choices": draw(st.lists(NAMES, max_size=2)),
            "description": draw(TEXTS),
        }

    order = draw(st.lists(NAMES, min_size=1, max_size=2 if nested else 4, unique=True))
    edges = []
    for index, name in enumerate([START, *order]):
        later = [*order[index:], END]
        for _ in range(draw(st.integers(0, 2))):
            when = f"{draw(TEXTS)!r} in {read()}"
            edges.append(
                edge(name, draw(st.sampled_from(later)), when, label=draw(st.just("") | NAMES))
            )
        edges.append(edge(name, later[0]))
    styles = ["typeddict", *(["dataclass", "pydantic"] if all(map(suits_a_class, names)) else [])]
    style = draw(st.sampled_from(styles))
    return draft(
        fields, [*map(node, order)], edges, state=style, title=draw(NAMES), summary=draw(TEXTS)
    )


def drawn_boxes(read):
    svg = ElementTree.fromstring(json.loads(picture(outline(read)))["svg"])
    nodes = svg.findall(".//*[@class='node']")
    return [(*map(int, n.get("transform")[10:-1].split()), float(n[0].get("width"))) for n in nodes]


def test_any_valid_draft_compiles_and_survives(tmp_path):
    written = []

    @settings(max_examples=40, **QUICK)
    @given(drafts(), NAMES)
    def check(document, new):
        read = read_draft(document)
        assert not [flaw for flaw in flaws(read) if flaw.blocks]
        assert read_draft(json.loads(file_text(read.document()))).model_dump() == read.model_dump()
        assert DRAFT.from_link(DRAFT.to_link(read.document())) == read.document()
        written.append(source(read)[0])
        log, old = (each.name for each in read.fields[:2])
        visited, state, _ = outcome.run(graph(document), {each.name: "x" for each in read.inputs})
        assert set(visited) <= set(read.node_named)

        # The offline model answers by a field's name, so renaming it may change what is said.
        if read.state == "typeddict" and all(node.kind == "set" for node in read.nodes):
            with suppress(InputError):  # the name is taken
                renamed = read_draft(edited(read.model_dump(), "change_field", old, "name", new)[0])
                after = outcome.run(
                    graph(renamed.document()), {f.name: "x" for f in renamed.inputs}
                )
                assert (after[0], after[1].get(new), after[1].get(log)) == (
                    visited,
                    state.get(old),
                    state.get(log),
                )

    check()
    for number, text in enumerate(written):
        (tmp_path / f"graph_{number}.py").write_text(text, encoding="utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--no-cache", "--isolated", "--line-length=100"]
    done = subprocess.run([*ruff, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000]


@settings(max_examples=40, **QUICK)
@given(st.sampled_from(sorted(starters())), st.data())
def test_after_any_edits_a_draft_still_draws_and_runs_unless_it_says_why_not(name, data):
    read = read_draft(starters()[name])
    for _ in range(6):
        nodes = st.sampled_from([START, END, *read.node_named])
        fields = st.sampled_from(["none such", *read.field_named])
        kinds = st.sampled_from([kind for kind in KINDS if kind != "python"])
        place = st.sampled_from(
            [f"{n}.{i}.{k}" for i in range(3) for n, k in [("nodes", "command"), ("nodes", "join")]]
        )
        edges = st.sampled_from([f"edges.{i}.{key}" for i in range(4) for key in ("when", "each")])
        change = st.one_of(
            st.tuples(st.just("add_node"), kinds, st.none() | nodes),
            st.tuples(st.sampled_from(["connect", "disconnect"]), nodes, nodes),
            st.tuples(st.just("delete_node"), nodes),
            st.tuples(st.just("rename_node"), nodes, NAMES),
            st.tuples(st.just("delete_field"), fields),
            st.tuples(st.just("change_field"), fields, st.just("name"), NAMES),
            st.tuples(
                st.just("change_field"),
                fields,
                st.just("type"),
                st.sampled_from(["list", "messages", "boolean"]),
            ),
            st.tuples(
                st.just("change"), st.just("state"), st.sampled_from(["dataclass", "pydantic"])
            ),
            st.tuples(st.just("change"), place, st.just(True)),
            st.tuples(st.just("change"), edges, fields | st.just("[1]")),
        )
        try:
            changed, _ = edited(read.model_dump(), *data.draw(change))
        except (InputError, LookupError):
            continue
        read = read_draft(changed)
        boxes = drawn_boxes(read)
        assert len(boxes) == len(read.nodes) + 2
        for (x, y, width), (other_x, other_y, other_width) in combinations(boxes, 2):
            assert y != other_y or abs(x - other_x) > (width + other_width) / 2
        assert "def build(" in source(read)[0]
        if not any(flaw.blocks for flaw in flaws(read)):
            assert set(graph(changed).nodes) == {START, *read.node_named}
