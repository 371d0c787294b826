"""The list of a database's threads."""

import random
import time

import pytest
from langgraph.types import Command

from tests.threads.graphs import ask, chain, chat, fail, line, refund, say
from tests.threads.owner import on


def test_each_thread_has_its_status_its_size_and_its_first_input(owner):
    owner.run(chat(), say("Where is my parcel?"), "done")
    owner.run(chat(), say("Hello again"), "done")
    owner.run(refund(), {"value": 7}, "asks")
    owner.run(line("a", "b"), {"value": 8}, "held", interrupt_before="b")
    breaks = chain(ask=lambda state: fail(ask(state)))
    owner.run(breaks, {"value": 9}, "broke")
    with pytest.raises(LookupError):
        owner.run(breaks, Command(resume=1), "broke")
    cards = owner.page(order="newest").cards
    assert [(card.id, card.status, card.title) for card in cards] == [
        ("broke", "failed", "value 9"),
        ("held", "paused", "value 8"),
        ("asks", "interrupted", "value 7"),
        ("done", "finished", "Where is my parcel?"),
    ]
    for card in cards:
        assert card.checkpoints == len(list(owner.saver.list(on(card.id))))
        assert 0 <= time.time() - card.updated < 600
    assert owner.ids(only="interrupted") == ["asks"]
    assert owner.ids(only="failed") == ["broke"]


@pytest.mark.parametrize("order", ["newest", "id"])
def test_pages_give_each_thread_once_however_their_rows_are_mixed(owner, order):
    turns = random.Random(5).choices([f"t{n:02}" for n in range(11)], k=25)
    graph = line("a")
    for thread in turns:
        owner.run(graph, {}, thread)
    found, after = [], None
    while after is not None or not found:
        page = owner.page(after, size=3, order=order)
        found, after = found + [card.id for card in page.cards], page.more
    assert found == (sorted(set(turns)) if order == "id" else list(dict.fromkeys(turns[::-1])))


def test_a_search_takes_its_text_as_text(owner):
    for thread in ("Order-100%", "order-1000", "it's_?", "订单"):
        owner.run(line("a"), {}, thread)
    assert sorted(owner.ids(text=" ORDER-100 ")) == ["Order-100%", "order-1000"]
    for text, expected in [("%", "Order-100%"), ("'s_?", "it's_?"), ("订", "订单")]:
        assert owner.ids(text=text) == [expected]
    for within in ("id", "contents"):
        assert owner.ids(text="'; DROP TABLE checkpoints; --\0\ud800", within=within) == []


def test_a_search_of_contents_finds_messages_plain_values_and_metadata(owner):
    owner.run(chat(), say("My Parcel is lost"), "parcel")
    owner.run(chat(), say("退款在哪里"), "refund", durability="exit")
    owner.run(line("a"), {"value": "Wombat"}, "plain", durability="exit")
    owner.attach(line("a")).invoke({}, on("tagged", customer="ACME-7"))
    for text, thread in [
        ("my parcel", "parcel"),
        ("退款", "refund"),
        ("wombat", "plain"),
        ("acme-7", "tagged"),
    ]:
        assert owner.ids(text=text, within="contents") == [thread]


def test_an_empty_database_has_no_threads(owner):
    assert owner.ids(order="id") == owner.ids(order="newest") == []
