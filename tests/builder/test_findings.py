"""A draft that is "Ready to run" runs: what the builder infers, and what its checks find."""

import random
from contextlib import suppress

import pytest

from graphstep.features.builder.checks import flaws
from graphstep.features.builder.files import starters
from graphstep.features.builder.model import read_draft
from graphstep.features.builder.source import source
from graphstep.features.codegen.versions import digest
from graphstep.views import END, START
from tests.builder.drafts import after, draft, edge, field, graph, messages_of, sets

FIELD, VALUE = "nodes.0.sets.0.field", "nodes.0.sets.0.value"
ONE_STEP = after(starters()["blank"], ("add_node", "set"))
X = field("x", input=True)
ASK = {"kind": "ask", "name": "a", "question": "Well?", "choices": ["Approve", "Reject"]}


def findings(document):
    return [flaw for flaw in flaws(read_draft(document)) if flaw.fails or flaw.blocks]


def fixed(document):
    fix = findings(document)[0].fix
    return after(document, (fix.edit, *fix.arguments))


def test_the_starting_drafts_have_no_flaw():
    assert [name for name, each in starters().items() if messages_of(each)] == ["blank"]


@pytest.mark.parametrize(
    "edits",
    [
        [("name_field", FIELD, "rounds"), ("assign", VALUE, "rounds + 1")],
        [("assign", VALUE, "rounds + 1"), ("name_field", FIELD, "rounds")],
        [("name_field", FIELD, "rounds"), *(("assign", VALUE, v) for v in ("rounds", "rounds+1"))],
        [("add_field", "rounds"), ("name_field", FIELD, "rounds"), ("assign", VALUE, "rounds + 1")],
    ],
)
def test_a_counter_is_an_integer_that_starts_at_nought(edits):
    built = after(ONE_STEP, *edits)
    assert not findings(built)
    assert graph(built).invoke({}) == {"rounds": 1}


@pytest.mark.parametrize(
    ("use", "kind"),
    [
        ("given > 100", "number"),
        ("given == 3", "number"),
        ("str(given * 2)", "number"),
        ("f'{given:.2f}'", "number"),
        ("len(range(given))", "integer"),
        ("given.lower()", "text"),
        ("'a' if given else 'b'", "boolean"),
        ("', '.join(given)", "texts"),
        ("sum(given)", "list"),
        ("given['a']", "object"),
        ("given[-1].content", "list"),
    ],
)
def test_an_input_is_added_with_the_type_of_its_use(use, kind):
    built = fixed(after(ONE_STEP, ("name_field", FIELD, "out"), ("assign", VALUE, use)))
    assert (built["fields"][1]["type"], built["fields"][1]["input"]) == (kind, True)
    assert not findings(built)


def test_a_field_made_or_changed_by_hand_outlives_the_box_that_named_it():
    retyping = [("name_field", FIELD, "priority"), ("name_field", FIELD, "team")]
    by_hand = after(ONE_STEP, ("add_field", "priority"), *retyping)
    changed = after(
        ONE_STEP, retyping[0], ("change_field", "priority", "type", "list"), retyping[1]
    )
    for each in (by_hand, changed):
        assert [one["name"] for one in each["fields"]] == ["priority", "team"]


def test_a_node_at_the_end_follows_every_branch_once():
    coupon = after(starters()["coupon"], ("add_node", "set"), ("remove", "nodes.3.sets.0"))
    forks = [edge(START, "a"), edge(START, "b"), edge("b", "c"), edge("a", END)]
    parallel = draft([field("user_id", input=True)], [sets(name, {}) for name in "abc"], forks)
    parallel = after(parallel, ("add_node", "set"), ("remove", "nodes.3.sets.0"))
    for built, user in ((coupon, "U001"), (coupon, "U666"), (parallel, "")):
        ran = [n for update in graph(built).stream({"user_id": user, "amount": 1}) for n in update]
        assert (ran[-1], ran.count("step"), messages_of(built)) == ("step", 1, [])


def asking(rule):
    edges = [edge(START, "a"), edge("a", "b", rule), edge("a", END), edge("b", END)]
    return draft([X, field("verdict")], [ASK | {"into": "verdict"}, sets("b", {})], edges)


def python(code, **more):
    return draft([X, field("y")], [{"kind": "python", "name": "a", "code": code}], **more)


SKIPPING = [edge(START, "a", "x"), edge(START, "b"), edge("a", "b"), edge("b", END)]
UNEVEN = [edge(*pair) for pair in [(START, "a"), (START, "b"), "ab", "bc", ("c", END)]]
COUNTING = draft([X, field("n", "integer")], [sets("a", {"n": "n + 1"})])


@pytest.mark.parametrize(
    ("document", "said"),
    [
        (COUNTING, "`n` can be read here before anything has set it"),
        (draft([X, field("y")], [sets("a", {"y": "x"}), sets("b", {"x": "y"})], SKIPPING), "`y`"),
        (
            draft(
                [X, field("big", "boolean")],
                [sets("a", {"big": "x > 100"})],
                examples=[{"title": "Much", "input": {"x": "150"}}],
            ),
            "does not work on text and integer",
        ),
        (draft([X], [sets("a", {}), *(sets(n, {"x": "x"}) for n in "bc")], UNEVEN), "both set `x`"),
        (asking("x == 1"), "never equal"),
        (asking('verdict == "reject"'), '"reject" matches no value of `verdict`: "Approve", "Rej'),
        (asking("verdict not in ['Approve', 'Rejected']"), '"Rejected" matches no value'),
        (asking("verdict.lower() == 'Reject'"), '"approve", "reject"'),
        (asking("verdict"), '`verdict` is true for each of its values: "Approve", "Reject"'),
        (asking("x and not verdict") | {"state": "dataclass"}, "`verdict` is true for each"),
        (asking("(1 if verdict else 0) > 0"), "`verdict` is true for each"),
        (asking("verdict == 'Approve' or 'Reject'"), '"Reject" by itself is always true'),
        (asking("verdict and x") | {"state": "pydantic"}, "`verdict` is true for each"),
        (asking('x!="a" or "b" or "c"'), '"b" by itself is always true'),
        (python("return {'total': 1}"), "returns `total`, which is no field"),
        (python("update = {}\nupdate['z'] = 'a'\nreturn update"), "returns `z`"),
        (python("return {'x': state['y']}"), "Nothing gives `y` a value"),
        (python("return {'y': state['x']}", state="dataclass"), "write `state.x`"),
        (draft([X], [sets("a", {"x": "x"})], examples=[{"title": "Bare"}]), "gives no `x`"),
        (
            draft(
                [X, field("talk", "messages", reducer="messages")],
                [sets("a", {"x": "talk[-1].content"})],
            ),
            "Nothing gives `talk` a value",
        ),
        (
            draft(
                [X, field("verdict"), field("copy")],
                [
                    ASK | {"into": "verdict"},
                    sets("b", {"copy": "verdict"}),
                    sets("c", {"x": "'no' if copy == 'reject' else 'yes'"}),
                ],
            ),
            '"reject" matches no value of `copy`',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_finding_has_a_fix_and_leaves_the_source_whole(document, said):
    [found] = findings(document)
    assert said in found.message
    assert "NotImplementedError" not in source(read_draft(document))[0]
    assert not findings(fixed(document))


def test_a_text_that_may_be_empty_is_a_condition():
    nodes = [sets("b", {"x": "x or 'nobody'"}), ASK | {"into": "verdict"}]
    edges = [edge(START, "b"), edge("b", END, "verdict and x"), edge("b", "a"), edge("a", "b")]
    assert not findings(draft([X, field("verdict", default="")], nodes, edges))
    assert not findings(draft([X, field("verdict")], nodes, edges, state="dataclass"))


def test_an_input_that_the_builder_added_follows_its_later_use_until_it_is_changed_by_hand():
    nodes = [ASK | {"question": "Pay {total}?", "into": "verdict"}, sets("b", {})]
    begun, adding = asking("x") | {"nodes": nodes}, ("add_used_field", "total", True)
    rule = ("change", "edges.1.when", "verdict == 'Reject' or total >= 250.5")
    assert not findings(after(begun, adding, rule))
    [found] = findings(after(begun, adding, ("change_field", "total", "default", "none"), rule))
    assert found.message.endswith("on text and number. `total` holds text.")
    assert found.fix.label == "Make `total` hold number"


def test_a_branch_that_is_added_and_deleted_leaves_no_second_otherwise():
    adding = ("add_node", "set", "check_blacklist")
    assert after(starters()["coupon"], adding, ("delete_node", "step")) == after(
        starters()["coupon"], ("change", "title", starters()["coupon"]["title"])
    )


def test_assigning_to_the_state_in_python_is_found_unless_it_is_returned():
    [found] = findings(python("state['y'] = 'a'"))
    assert 'Return it instead: `return {"y": …}`' in found.message
    assert not findings(python("state['y'] = 'a'\nreturn state"))
    assert not findings(python("state['y'] = 'a'\nreturn {'y': 'a'}"))


def test_the_source_of_a_stored_draft_is_as_its_runs_know_it():
    texts = (source(read_draft(each))[0] for each in (COUNTING, asking('verdict == "reject"')))
    assert [digest(text) for text in texts] == ["8365575f36d5", "43cd70d1683f"]


def test_branches_that_run_together_have_both_set_their_fields():
    nodes = [sets("a", {"p": "x"}), sets("b", {"q": "x"}), sets("c", {"x": "p + q"})]
    edges = [edge(START, "a"), edge(START, "b"), edge("a", "c"), edge("b", "c"), edge("c", END)]
    document = draft([X, field("p"), field("q")], nodes, edges)
    assert not findings(document)
    assert findings(after(document, ("change", "edges.0.when", "x")))


VALUES = {
    "text": ["", "7", "a b"],
    "integer": [0, 3],
    "number": [2, 0.5],
    "boolean": [True, False],
    "texts": [[], ["a", "b"]],
}
FORMS = """A + B; A - B; A * B; A / B; A % B; A > B; A == B; A in B; -A; not A; A or B; [A, B]; A[B]
    A[:B]; (A if B else A); len(A); str(A); int(A); sum(A); round(A); sorted(A); max(A, B); min(A)
    A.lower(); A.split(); A.join(B); A.count(B); list(range(A)); [e + B for e in A]; f'{A}'
    format(A, '.1f'); {'k': A}['k']; {'k': A}.get(B); len(e for e in A); [b for a, b in zip(A, B)]
    A[0]"""


def random_draft(dice, nested=False):
    kinds = {name: dice.choice([*VALUES]) for name in "pqr"}
    forms = [form.strip() for line in FORMS.splitlines() for form in line.split(";")]

    def expression(depth):
        if not depth:
            return dice.choice([*kinds, *kinds, "2", '"a"'])
        parts = {ord(hole): f"({expression(dice.randrange(depth))})" for hole in "AB"}
        return dice.choice(forms).translate(parts)

    names = ["a", "b", "c"][: dice.randint(1, 3)]
    nodes = [
        sets(name, {dice.choice("pqr"): expression(dice.randrange(3))}, join=dice.random() < 0.2)
        for name in names
    ]
    for node in nodes:
        node["command"] = dice.random() < 0.2
    if not nested and dice.random() < 0.2:
        nodes[0] = {"kind": "subgraph", "name": "a", "draft": mended(random_draft(dice, True))}
    edges = []
    for index, name in enumerate([START, *names]):
        first, *later = [*names[index:], END]
        if later and dice.random() < 0.5:
            rule = expression(dice.randrange(2)) if dice.random() < 0.7 else ""
            edges.append(edge(name, dice.choice(later), rule))
        is_sending = first != END and dice.random() < 0.1
        edges.append(edge(name, first, each=dice.choice("pqr") if is_sending else ""))
    fields = [field(name, kind, input=name == "p") for name, kind in kinds.items()]
    if kinds["r"] != "boolean" and dice.random() < 0.3:
        fields[2]["reducer"] = "add"
    style = dice.choice(["typeddict"] * 3 + ["pydantic", "dataclass"])
    return draft(fields, nodes, edges, state=style)


def mended(document):
    for _ in range(3):
        if (found := findings(document)) and found[0].fix:
            document = fixed(document)
    return document


def test_a_draft_with_no_finding_never_fails_on_a_missing_field_or_a_type():
    dice, ran = random.Random(1), 0
    for _ in range(200):
        document = mended(random_draft(dice))
        read = read_draft(document)
        if findings(document) or any(each.type not in VALUES for each in read.fields):
            continue
        built, ran = graph(document), ran + 1
        for _ in range(3):
            given = {each.name: dice.choice(VALUES[each.type]) for each in read.inputs}
            try:
                with suppress(IndexError, ZeroDivisionError):
                    built.invoke(given)
            except Exception as error:
                # These depend on the values, as `int("a b")` and `min([])` do.
                assert type(error) is ValueError, (document, given, error)
    assert ran > 30
