"""Hiding, the pace, and the loan of a model, without a worker."""

import asyncio
import random
from contextlib import closing

import pytest
from langchain_core.embeddings import FakeEmbeddings
from langgraph.graph import START, StateGraph

from graphstep import Debugger
from graphstep.features.workshop.hiding import Hider
from graphstep.features.workshop.lending import Account, LentModels, NoCallsLeft
from graphstep.features.workshop.loading import VisitorLoader
from graphstep.features.workshop.realm import Realm
from graphstep.features.workshop.settings import Limits, Workshop
from graphstep.features.workshop.visitors import Visitor
from graphstep.models.providers.choice import ModelChoice
from graphstep.models.providers.environment import Environment
from graphstep.models.providers.running import RunModel
from graphstep.project import store_index
from graphstep.project.project import open_project
from graphstep.storage.database import Database
from graphstep.views import Message
from tests.projects.support import write
from tests.workshop.support import KEY, PROJECT


@pytest.mark.parametrize("seed", range(30))
def test_hiding_changes_secrets_and_paths_at_any_depth_and_nothing_else(seed):
    pairs = [
        (KEY, "<secret>"),
        (str(PROJECT / "a.py"), "a.py"),
        (f"'{PROJECT}'", "'.'"),
        ('File "/elsewhere/lib/b.py"', 'File "b.py"'),
        *((text, text) for text in ("/notes.txt", "https://example.org/a", "Failure", "中")),
    ]

    def made(side):
        chance = random.Random(seed)

        def value(depth):
            text = " ".join(pair[side] for pair in chance.choices(pairs, k=3))
            if not depth:
                return chance.choice([text, text.encode(), Message("ai", text), 1.5, None])
            inner = [value(depth - 1) for _ in range(2)]
            return chance.choice([inner, tuple(inner), {text: inner}])

        return value(3)

    hider = Hider([open_project(PROJECT)], Environment(({"A_TOKEN": KEY},)))
    assert hider.value(made(0)) == made(1)


def test_the_room_has_a_budget_and_a_run_keeps_no_model_that_is_no_longer_lent(tmp_path):
    lent = ModelChoice("big", "http://127.0.0.1:9/v1")
    room = Workshop("http://127.0.0.1", Limits(model_calls=2, room_model_calls=3), lent)
    with closing(Database(tmp_path / "runs.sqlite")) as database:
        ann, bob = (Account(database, Visitor(name), room) for name in ("ann", "bob"))
        for account in (ann, ann, bob):
            account.charge()
        with pytest.raises(NoCallsLeft, match="The room has used up the 3 model calls"):
            bob.charge()
        with pytest.raises(NoCallsLeft, match="You have used up your 2 model calls"):
            ann.charge()
        assert (ann.is_held_by_room, bob.is_held_by_room) == (False, True)

        models = LentModels(database, Environment(), ann, room)
        models.store("run", RunModel(lent, Environment()))
        assert (models.stored("run").choice, models.stored("other").choice) == (lent, None)
        later = LentModels(database, Environment(), ann, Workshop(room.url))
        assert later.stored("run").choice is None


def test_a_providers_embeddings_for_the_store_count_against_the_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(store_index, "ensure_embeddings", lambda _: FakeEmbeddings(size=2))
    index = {"embed": "openai:small", "dims": 2}
    manifest = {"graphs": {"graph": "./agent.py:graph"}, "store": {"index": index}}
    project = open_project(write(tmp_path, {"agent.py": "", "langgraph.json": manifest}))
    room = Workshop("http://127.0.0.1", Limits(model_calls=2))
    with closing(Database(tmp_path / "runs.sqlite")) as database:
        ann = Account(database, Visitor("ann"), room)
        store = VisitorLoader(project, database, None, room.limits, ann).store
        store.put(("notes",), "first", {"text": "tea"})
        assert len(store.search(("notes",), query="drinks")) == 1
        with pytest.raises(NoCallsLeft):
            store.search(("notes",), query="food")


def test_a_visitors_async_graph_waits_between_steps_and_the_teachers_does_not(
    tmp_path, monkeypatch
):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(0))

    async def add(number):
        return number + 1

    builder = StateGraph(int).add_node(add).add_edge(START, "add")
    graph = builder.add_conditional_edges("add", lambda n: "add" if n < 40 else []).compile()
    with closing(Database(tmp_path / "runs.sqlite")) as shared:
        realm = Realm(shared, Visitor("ann"), Limits(steps_a_second=1))
        for database in (shared, realm):
            with Debugger(graph, database) as debugger:
                assert debugger.start(0).resume().values == 40
            assert any(waits) == (database is realm)
