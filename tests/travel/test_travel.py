"""Editing, searching, comparing and the store, through a real worker."""

import json

import pytest

from graphstep import InputError, NotFoundError
from graphstep.analysis.views import Edit
from graphstep.worker.api import Command

COUPON = {"user_id": "U666", "amount": 50}


def test_a_preview_shows_the_difference_and_the_other_route_and_stores_nothing(desk):
    run = desk.ran("coupon", COUPON)
    runs = len(desk.workspace.runs())
    assert desk.travel.input_of(run).input == COUPON
    editable = desk.travel.editable(run, "passed", 1)
    assert (editable.field.kind, editable.value) == ("boolean", False)
    preview = desk.travel.preview(run, Edit(1, {"passed": True}))
    assert [(c.key, c.before, c.after) for c in preview.changes] == [("passed", "false", "true")]
    assert (preview.next, preview.rerouted) == (("reject",), ("send_coupon",))
    assert desk.travel.preview(run, Edit(1, {"amount": 1})).rerouted is None
    with pytest.raises(InputError, match="`passed` is declared as bool"):
        desk.travel.preview(run, Edit(1, {"passed": "yes"}))
    assert len(desk.workspace.runs()) == runs


def test_a_runs_input_comes_back_as_it_was_given(desk):
    example = desk.project.card("long_term_memory").examples[0]
    given = desk.travel.input_of(desk.ran("long_term_memory"))
    assert (given.input, given.context, given.config) == (example.input, example.context, None)


def test_a_preview_explains_a_command_and_names_the_tools_to_come(desk):
    preview = desk.travel.preview(desk.ran("command"), Edit(1, {"amount": 6578}))
    assert "`check` chose the way itself" in preview.routing_note
    assert desk.travel.preview(desk.ran("weather_agent"), Edit(0)).tools == ("get_weather",)


def test_compare_finds_where_a_fork_parts_from_its_source(desk):
    run = desk.ran("coupon", COUPON)
    fork = desk.go(desk.travel.fork(run, Edit(1, {"passed": True}), route=True).card.id).card.id
    compared = desk.travel.compare(run, fork)
    parting = compared.parting
    assert (compared.shared, parting.step, parting.kind) == (2, 2, "path")
    assert (parting.nodes, parting.at) == (("reject", "send_coupon"), (2, 3))
    assert [[change.key for change in side.edits] for side in compared.sides] == [[], ["passed"]]
    assert ("check_blacklist", "reject") not in compared.sides[1].edges
    same = {key.key: key.same for key in desk.travel.compare_states(run, fork, parting.at).keys}
    assert (same["amount"], same["passed"]) == (True, False)


def test_compare_ignores_ids_and_the_order_of_parallel_tasks(desk):
    assert desk.travel.compare(desk.ran("weather_agent"), desk.ran("weather_agent")).parting is None
    run = desk.ran("parallel")
    fork = desk.travel.fork(run, Edit(0)).card.id
    desk.workspace.command(fork, Command("step", "search_kb"), wait=30)
    assert desk.travel.compare(run, desk.go(fork).card.id).parting is None
    other = desk.travel.compare(desk.ran("coupon", COUPON), desk.ran("coupon")).parting
    assert (other.kind, other.step, other.changes[0].key) == ("input", 0, "user_id")


def test_compare_matches_messages_by_id_and_counts_calls(desk):
    run = desk.ran(
        "weather_agent", {"messages": [{"role": "user", "content": "Weather in Paris?"}]}
    )
    (question,) = desk.travel.editable(run, "messages", 0).value
    typed = [
        {"type": "system", "content": "Be kind."},
        {**question, "content": "Weather in Tokyo?"},
    ]
    fork = desk.go(desk.travel.fork(run, Edit(0, {"messages": typed})).card.id).card.id
    compared = desk.travel.compare(run, fork)
    assert (compared.parting.kind, compared.parting.nodes) == ("output", ("model", "model"))
    assert compared.parting.changes[0].after.tool_calls[0].args == {"city": "Tokyo"}
    assert [(s.model_calls, s.replayed, s.tool_calls) for s in compared.sides] == [(2, 0, 1)] * 2
    pairs = desk.travel.compare_states(run, fork, (3, 4)).messages
    assert [[m and m.text for m in pair.messages] for pair in pairs[:2]] == [
        [None, "Be kind."],
        ["Weather in Paris?", "Weather in Tokyo?"],
    ]


def test_a_past_model_call_can_be_answered_anew_in_a_fork(desk):
    fork = desk.travel.fork_at_model(desk.ran("coupon_with_writer"), 2)
    request = desk.travel.held_model_call(fork.card.id)
    assert (fork.at_model, request.node, request.request[-1].type) == (
        True,
        "write_note/model",
        "tool",
    )
    desk.go(fork.card.id, "reply", {"content": "Typed by hand.", "tool_calls": []})
    assert [step.typed for step in desk.steps(fork.card.id) if step.model_calls] == [0, 1]
    assert "Typed by hand." in str(desk.shown(fork.card.id))


def test_the_family_is_a_tree_that_outlasts_a_deleted_member(desk):
    run = desk.ran("loop")
    child = desk.go(desk.travel.fork(run, Edit(1, {"tries": 0})).card.id).card.id
    grandchild = desk.travel.fork(child, Edit(3)).card.id
    tree = [(b.card.id, b.parent, b.start, b.snapshots, b.edits) for b in desk.travel.family(child)]
    assert tree == [
        (run, None, 0, 4, ()),
        (child, run, 1, 5, ("tries",)),
        (grandchild, child, 3, 4, ()),
    ]
    desk.workspace.delete(child)
    assert [(b.card.id, b.parent) for b in desk.travel.family(run)] == [
        (run, None),
        (grandchild, run),
    ]


def test_a_keys_history_names_each_writer(desk):
    fork = desk.go(desk.travel.fork(desk.ran("loop"), Edit(2, {"tries": 1})).card.id).card.id
    writes = desk.travel.key_history(fork, "tries").writes
    assert [(w.at, w.writer, w.became) for w in writes if w.writer != "input"] == [
        (1, "write", "1"),
        (2, "write", "2"),
        (3, "an edit", "1"),
        (4, "write", "2"),
    ]


def test_search_finds_the_step_where_a_text_first_appears(desk):
    run = desk.ran("guarded_agent")
    first = desk.travel.search(run, "redacted_EMAIL")[0]
    assert (first.at, first.node, first.where, first.match) == (
        1,
        "PIIMiddleware[email].before_model",
        "messages",
        "REDACTED_EMAIL",
    )
    assert [hit.where for hit in desk.travel.search(run, "requires approval")] == ["question"]
    assert desk.travel.search(run, "(.*") == ()
    assert (
        desk.travel.search(desk.ran("coupon", {"user_id": "U001"}), "KeyError")[0].where == "error"
    )


def test_the_store_can_be_browsed_in_the_past_and_edited_in_a_fork_alone(shop):
    shop.travel.remember(None, ("shop",), "visits", {"n": 10})
    run = shop.ran("shop", {"want": "pen"})

    def texts(*where):
        found = shop.travel.memories(*where, text="VISITS").items
        return ["".join(item.text.split()) for item in found]

    assert (texts(run, 0), texts(run)) == (['{"n":10}'], ['{"n":11}'])
    fork = shop.travel.fork(run, Edit(0)).card.id
    shop.travel.remember(fork, ("shop",), "visits", {"n": 20})
    shop.go(fork)
    assert (texts(fork), texts(None), shop.travel.memories(fork).owner) == (
        ['{"n":21}'],
        ['{"n":11}'],
        "run",
    )
    shop.travel.remember(None, ("shop",), "visits", None)
    assert texts(None) == []
    for namespace, value, says in [(("a.b",), {}, "namespace"), (("a",), 3, "must be an object")]:
        with pytest.raises(InputError, match=says):
            shop.travel.remember(None, namespace, "key", value)


def test_search_finds_what_json_would_escape(desk):
    run = desk.ran("coupon", {"user_id": 'Zoë said "C:\\new"\nand left', "amount": 50})
    assert desk.travel.search(run, 'ZOË said "c:\\new"\nand')[0].after == " left"


def test_a_long_item_of_the_store_comes_in_pages(shop):
    shop.travel.remember(None, ("long",), "text", {"words": "ab" * 60_000})
    pages = shop.travel.memory(None, None, ("long",), "text").pages
    parts = [shop.travel.memory(None, None, ("long",), "text", n).text for n in range(pages)]
    assert pages > 1 and json.loads("".join(parts)) == {"words": "ab" * 60_000}
    shop.travel.remember(None, ("long",), "text", None)
    with pytest.raises(NotFoundError, match="no item `text`"):
        shop.travel.memory(None, None, ("long",), "text")
