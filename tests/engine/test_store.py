"""Long-term memory acts as the graph's own store would, and forks have what their source saw."""

import random
import sqlite3
import threading

import pytest
from langgraph.config import get_store
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from graphstep import Debugger
from graphstep.analysis.inspector import Inspector
from graphstep.project.run_files.exporting import export_run
from graphstep.project.run_files.importing import import_run
from graphstep.project.step_test import step_test
from tests.engine.shapes import chain

EMPTY = {"trail": []}
NOTES = ("notes",)


def in_sqlite():
    sqlite = pytest.importorskip("langgraph.store.sqlite", reason="the project lacks this store")
    connection = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
    return sqlite.SqliteStore(connection)


def seeded(store):
    for number in range(3):
        store.put(("a", "b") if number else ("a",), f"k{number}", {"n": number, "list": []})
    return store


def random_use(rng, *, is_ordered):
    """A node that uses the store at random, and tells what it saw."""
    plan = [
        (rng.randrange(7), rng.choice([("a",), ("a", "b"), ("c",)]), f"k{rng.randrange(4)}")
        for _ in range(8)
    ]

    def node(state):
        store, seen = get_store(), []
        for what, namespace, key in plan:
            if what == 0:
                store.put(namespace, key, {"n": len(seen), "list": []})
            elif what == 1:
                store.delete(namespace, key)
            elif what == 2 and (item := store.get(namespace, key)):
                item.value["list"].append(key)
            elif what == 3 and not is_ordered:
                store.put(namespace, key, {"list": [(1, 2)]})
                seen.append(store.list_namespaces(max_depth=len(namespace)))
            elif what == 4:
                found = store.search((), filter={"n": {"$gte": 1}}, limit=50)
                seen.append(sorted((item.namespace, item.key) for item in found))
            else:
                page = {"offset": 1, "limit": 2} if is_ordered else {"limit": 50}
                found = [(i.key, repr(i.value)) for i in store.search(namespace, **page)]
                seen.append(found if is_ordered else sorted(found))
        return {"trail": [repr(seen)]}

    return node


@pytest.mark.parametrize("make", [InMemoryStore, in_sqlite])
@pytest.mark.parametrize("seed", range(6))
def test_a_run_and_its_forks_read_what_a_plain_run_reads(debug, make, seed):
    rng, is_ordered = random.Random(seed), make is InMemoryStore
    nodes = [(name, random_use(rng, is_ordered=is_ordered)) for name in "wxyz"]
    expected = chain(*nodes, store=seeded(make())).invoke(EMPTY)
    own = seeded(make())
    before = repr(own.search(()))
    run = debug(chain(*nodes, store=own)).start(EMPTY).resume()
    forks = [run.fork(snapshot.id).resume().values for snapshot in run.history()[1:-1]]
    assert [run.values, *forks] == [expected] * 4
    assert repr(own.search(())) == before


def test_an_item_keeps_its_times_and_what_cannot_be_copied(debug):
    lock = threading.Lock()

    def look(state):
        item = get_store().get(NOTES, "k")
        return {"trail": [f"{item.created_at} {item.updated_at} {item.value['lock'] is lock}"]}

    def save(state):
        get_store().put(NOTES, "k", {"lock": lock})
        return look(state)

    run = debug(chain(("save", save), ("look", look))).start(EMPTY).step()
    fork = run.fork()
    first, second = run.resume().values["trail"]
    assert (first, first[-4:]) == (second, "True")
    assert fork.resume().values["trail"][1].split()[:4] == first.split()[:4]


class Wrapped(BaseStore):
    """A store of the user's own, which has no times to live."""

    def batch(self, ops):
        return InMemoryStore().batch(ops)

    async def abatch(self, ops):
        return self.batch(ops)


@pytest.mark.parametrize(
    ("make", "value", "options", "error"),
    [
        (InMemoryStore, {}, {"ttl": 5}, "NotImplementedError"),
        (Wrapped, {}, {"ttl": 5}, "NotImplementedError"),
        (in_sqlite, {"tags": {1}}, {}, "TypeError"),
    ],
)
def test_a_write_that_the_graphs_store_refuses_fails_its_node(debug, make, value, options, error):
    graph = chain(("a", lambda state: get_store().put(NOTES, "k", value, **options)), store=make())
    with pytest.raises(Exception, match=r"TTL|serializable") as plain:
        graph.invoke(EMPTY)
    assert error in [kind.__name__ for kind in plain.type.__mro__]
    assert debug(graph).start(EMPTY).resume().error.type == plain.type.__name__


def test_a_fork_embeds_only_for_a_search_and_a_failed_embedding_stores_nothing(debug):
    embedded = []

    def embed(texts):
        if "bad" in texts:
            raise ValueError("refused")
        embedded.extend(texts)
        return [[float(len(text)), 1.0] for text in texts]

    def save(state):
        for key in "ab":
            get_store().put(NOTES, key, {"text": "twin"})
        with pytest.raises(ValueError, match="refused"):
            get_store().put(NOTES, "c", {"text": "bad"})

    def find(**options):
        return lambda state: {"trail": [i.key for i in get_store().search(NOTES, **options)]}

    own = InMemoryStore(index={"dims": 2, "embed": embed, "fields": ["text"]})
    graph = chain(("save", save), ("list", find()), ("find", find(query="q")), store=own)
    fork = debug(graph).start(EMPTY).step().fork().step()
    assert embedded == ["twin"] * 2
    assert fork.resume().values == {"trail": [*"abab"]}


def recall(state):
    item = get_store().get(NOTES, "name")
    return {"trail": [item and item.value["name"]]}


def rename(run, name):
    run.reader.store.put(NOTES, "name", {"name": name})


@pytest.mark.parametrize("edit", [None, {"count": 1}])
@pytest.mark.parametrize("steps", [0, 1])
def test_a_memory_that_is_edited_in_a_fork_is_in_its_forks_and_its_tests(debug, edit, steps):
    debugger = debug(chain(("a", recall), ("b", recall), ("c", recall)))
    run = debugger.start(EMPTY).step()
    fork = run.fork(set=edit)
    for _ in range(steps):
        fork.step()
    rename(fork, "Ada")
    place, again, edited = fork.history()[-1].id, fork.fork(), fork.fork(set={"count": 2})
    expected = fork.resume().values["trail"]
    assert expected == [None] * (1 + steps) + ["Ada"] * (2 - steps)
    test = step_test(Inspector(fork), fork.reader.history.steps[1 + steps].seq, {"graph": "g"})
    assert b'store=[(("notes",), "name", {"name": "Ada"})]' in test.content
    rename(fork, "too late")
    forks = [again, again.fork(), edited.fork(), fork.fork(place)]
    debugger.delete(fork.id)
    assert [each.resume().values["trail"] for each in forks] == [expected] * 4
    assert run.resume().values["trail"] == [None] * 3


def test_a_fork_has_what_another_run_wrote_while_its_source_rested(debug):
    def write(state):
        get_store().put(NOTES, "name", {"name": "Bo"})

    run = debug(chain(("a", recall), ("b", recall))).start(EMPTY).step()
    debug(chain(("write", write))).start(EMPTY).resume()
    assert run.resume().values == {"trail": [None, "Bo"]}
    assert run.fork(run.history()[1].id).resume().values == run.values


def test_a_fork_at_a_question_has_the_edit_but_not_the_asking_nodes_write(debug):
    def ask(state):
        seen = [item.key for item in get_store().search(NOTES)]
        get_store().put(NOTES, "asked", {})
        return {"trail": [interrupt(seen)]}

    run = debug(chain(("ask", ask))).start(EMPTY).resume()
    rename(run, "Ada")
    assert run.fork().resume().interrupts[0].value == ["name"]


def test_a_run_from_a_file_keeps_its_thread_id_through_a_second_file(debug, tmp_path):
    def thread_of(state, config):
        return {"trail": [config["configurable"]["thread_id"]]}

    graph = chain(("a", thread_of), ("b", thread_of))
    debugger = debug(graph)
    source = debugger.start(EMPTY).step()
    content = export_run(debugger.resources, source.id)
    for name in ("second", "third"):
        with Debugger(graph, tmp_path / name) as other:
            card = import_run(other.resources.database, "python", content, lambda _: graph)
            content = export_run(other.resources, card.id)
            assert other.open(card.id).resume().values == {"trail": [source.id] * 2}


@pytest.mark.parametrize("value", ["Be brief.", [["ab", 1]], 0])
def test_a_value_that_is_no_dict_is_kept_or_refused_as_in_a_plain_run(debug, value):
    def put(state):
        try:
            get_store().put(NOTES, "key", value)
        except (TypeError, ValueError) as error:
            return {"trail": [repr(error)]}
        return {}

    def get(state):
        return {"trail": [repr(item.value) for item in get_store().search(NOTES)]}

    nodes = ("put", put), ("get", get)
    expected = chain(*nodes, store=InMemoryStore()).invoke(EMPTY)
    run = debug(chain(*nodes, store=InMemoryStore())).start(EMPTY).step()
    assert run.fork().resume().values == run.resume().values == expected
