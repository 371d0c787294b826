"""The builder's changes, and what the checks say of them."""

import pytest

from graphstep.errors import InputError, NotFoundError
from graphstep.features.builder.checks import flaws
from graphstep.features.builder.files import starters
from graphstep.features.builder.model import read_draft
from graphstep.views import END, START
from tests.builder.drafts import after, draft, edge, field, graph, messages_of, sets

X = [field("x", input=True)]


def pairs(document):
    return {(each["source"], each["target"]) for each in document["edges"]}


def test_a_node_goes_at_the_end_then_on_a_branch_or_an_edge():
    built = after(
        starters()["blank"], ("add_node", "model"), *[("add_node", "set", "call_model")] * 2
    )
    branches = {("call_model", "step"), ("step", END), ("call_model", "step_2"), ("step_2", END)}
    assert pairs(built) == {(START, "call_model"), *branches}
    inserted = after(starters()["coupon"], ("add_node", "ask", "check_blacklist", "send_coupon"))
    assert inserted["edges"][1] == edge(
        "check_blacklist", "ask", "passed", label="passed", each="", item="item"
    )
    assert after(inserted, ("delete_node", "ask")) == after(starters()["coupon"])


def test_connecting_takes_the_place_of_a_spare_end_but_not_of_a_loops_way_out():
    coupon = starters()["coupon"]
    assert ("reject", END) not in pairs(after(coupon, ("connect", "reject", "send_coupon")))
    assert ("reject", END) in pairs(after(coupon, ("connect", "reject", "check_blacklist")))
    with pytest.raises(InputError, match="connected already"):
        after(coupon, ("connect", "reject", END))
    with pytest.raises(NotFoundError, match="no longer there"):
        after(coupon, ("change", "nodes.9.join", True))


def test_rules_can_change_places():
    triage = after(starters()["triage"], ("raise_rule", 2))
    assert graph(triage).invoke({"ticket": "Urgent: my invoice is wrong"})["refund_due"] is False


@pytest.mark.parametrize("new", ["total", "class", "金额", 'it\'s "odd"', "n", "state"])
def test_a_fields_references_follow_its_name(new):
    nodes = [
        sets("a", {"amount": "sum(amount + n for n in [1, 2])", "note": "f'amount {amount}'"}),
        {"kind": "ask", "name": "b", "question": "amount {amount}?", "into": "note"},
    ]
    edges = [edge(START, "a"), edge("a", "b", "amount > 10"), edge("a", END)]
    examples = [{"title": "Five", "input": {"amount": 5}}]
    document = draft([field("amount", "integer"), field("note")], nodes, edges, examples=examples)
    renamed = after(document, ("change_field", "amount", "name", new))
    result = graph(renamed).invoke(renamed["examples"][0]["input"])
    assert (result[new], result["note"]) == (13, "amount 5")
    assert result["__interrupt__"][0].value == "amount 13?"


def test_a_name_is_followed_into_python_subgraphs_and_sent_items():
    code = "return {'x': f\"{state['x']}\" + state.get(\"x\") + 'x'}"
    inner = draft(X, [sets("inner", {"x": "x + '!'"})])
    nodes = [
        {"kind": "python", "name": "a", "code": code},
        {"kind": "subgraph", "name": "b", "draft": inner},
    ]
    own, outer = after(draft(X, nodes), ("change_field", "x", "name", "y"))["nodes"]
    assert own["code"] == "return {'y': f\"{state['y']}\" + state.get(\"y\") + 'x'}"
    assert outer["draft"]["nodes"][0]["sets"] == [{"field": "y", "value": 'y + "!"'}]
    sending = after(starters()["send"], ("name_item", 0, "bill"))
    assert graph(sending).invoke({"invoices": ["INV-1"]})["checked"] == ["INV-1: valid"]


def test_typing_a_new_name_makes_a_field_and_mending_it_leaves_none_behind():
    row = "nodes.0.sets.0"
    typing = [("name_field", f"{row}.field", name) for name in ("pased", "passed")]
    built = after(
        starters()["blank"], ("add_node", "set"), *typing, ("assign", f"{row}.value", "1 < 2")
    )
    assert [(each["name"], each["type"]) for each in built["fields"]] == [("passed", "boolean")]


def routed(*edges, fields=X, **options):
    nodes = [sets("a", {}, **options), sets("b", {"x": "'b'"}), sets("c", {"x": "'c'"})]
    return draft(fields, nodes, [edge(START, "a"), *edges, edge("b", END), edge("c", END)])


@pytest.mark.parametrize(
    ("document", "said", "is_fixable"),
    [
        (draft(X, [sets("a", {"x": "amount"})]), "no field `amount`", True),
        (draft(X, [sets("a", {"y": "1"})]), "no field `y`", True),
        (draft([*X, field("y")], [sets("a", {"x": "y"})]), "Nothing gives `y` a value", True),
        (draft(X, [sets("a", {"x": "We have {x}, thanks."})]), "Text goes in quotes", True),
        (draft(X, [sets("a", {"x": "1"})]), "This gives integer", True),
        (draft(X, [sets("a", {"x": "true"})]), "spells these `True`", False),
        (draft(X, [sets("a", {})], []), "No edge leaves START", True),
        (draft(X, [sets("a", {})], [edge(START, "a")]), "Nothing follows", True),
        (draft(X, [sets("a", {})], [edge(START, "a"), edge("a", "a")]), "never stops", False),
        (routed(edge("a", "b", "x")), "nowhere to go", True),
        (routed(edge("a", "b")), "never runs", False),
        (routed(edge("a", "b"), edge("a", "c")), "both set `x`", False),
        (routed(edge("a", "b", "x"), edge("a", "c"), edge("a", END)), "Only one can be", False),
        (routed(edge("a", "b", each="x")), "Each task sets `x`", True),
        (routed(edge("a", "b", each="x"), edge("c", "b")), "sends none", False),
        (routed(join=True), "A join waits", False),
        (draft([field("class")], [sets("a", {})], state="dataclass"), "attribute of a class", True),
        (draft([field("n", "integer", default="1")], [sets("a", {})]), "is not integer", False),
        (draft([field("n", "integer", default=1, reducer="add")], []), "begins empty", False),
        (draft(X, [{"kind": "python", "name": "a", "code": "x = 1\nreturn ("}]), "Line 2", False),
        (
            draft(X, [{"kind": "python", "name": "a", "code": "x = 1\n\fimport os"}]),
            "indented",
            False,
        ),
        (
            draft(X, [{"kind": "tools", "name": "a", "history": "x", "tools": ["refund"]}]),
            "needs messages",
            True,
        ),
        (
            draft(X, [{"kind": "subgraph", "name": "a", "draft": starters()["loop"]}]),
            "needs `topic`",
            True,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_flaw_is_named_and_its_fix_mends_it(document, said, is_fixable):
    flaw = next(each for each in flaws(read_draft(document)) if said in each.message)
    assert bool(flaw.fix) == is_fixable
    if flaw.fix:
        assert flaw.message not in messages_of(
            after(document, (flaw.fix.edit, *flaw.fix.arguments))
        )


def nested(depth):
    inner = (
        [{"kind": "subgraph", "name": "s", "draft": nested(depth - 1)}]
        if depth
        else [sets("a", {})]
    )
    return draft(X, inner)


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ([], 'has "version": 1'),
        ({"version": 2, "more": 1}, "format 2, and this graphstep reads up to 1"),
        (draft(X, [{"kind": "magic", "name": "a"}]), "nodes.0.kind: This should be one of set"),
        (draft(X, [sets("a", {"x": 1})]), "nodes.0.sets.0.value: This should be a valid string"),
        (draft(X, [sets("a", {}, retry={"tries": 1})]), "nodes.0.retry.tries: There is no such"),
        (draft(X, [sets("a", {})] * 2), "nodes.1.name: Two nodes are called `a`"),
        (draft(X, [sets("a:b", {})]), "nodes.0.name: A name is one line"),
        (draft([field("configurable")], []), "fields.0.name: LangGraph keeps"),
        (draft([field("x", default=float("nan"))], []), "fields.0.default"),
        (draft(X, [], [edge(START, "gone")]), "edges.0.target: `gone` is neither"),
        (
            draft(X, [{"kind": "agent", "name": "a", "stack": {}}]),
            "nodes.0.stack: The stack cannot",
        ),
        (draft(X, [sets(f"n{n}", {}) for n in range(301)]), "nodes: The limit is 300"),
        (draft(X, [sets(f"n{n}", {"x": "x+" * 900}) for n in range(60)]), "100,000 characters"),
        (nested(5), "nested at most 4 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_draft_is_refused_with_its_place(document, said):
    with pytest.raises(InputError) as refusal:
        read_draft(document)
    assert said in str(refusal.value)
