"""A project that has moved keeps its runs and its store. A copy, or a newcomer, gets neither."""

import shutil

import pytest
from langgraph.graph import START, StateGraph

from graphstep import Debugger
from graphstep.project.project import open_project
from graphstep.project.register import registered, stored_key
from graphstep.storage.database import Database
from graphstep.worker.client import connect
from tests.projects.support import finish, one_file_project, write

COUNTER = """
    def count(state, runtime):
        item = runtime.store.get(("visits",), "all")
        visits = item.value["n"] + 1 if item else 1
        runtime.store.put(("visits",), "all", {"n": visits})
        return {"value": visits}

    graph = chain(count)
"""


@pytest.fixture
def database(tmp_path):
    opened = Database(tmp_path / "runs.sqlite")
    yield opened
    opened.close()


@pytest.fixture
def key(database):
    return lambda path: registered(open_project(path), database).key


@pytest.fixture
def shop(tmp_path):
    return one_file_project(tmp_path / "shop", COUNTER, "graph")


def test_a_renamed_project_goes_on_with_its_runs_and_its_store(shop, tmp_path, database):
    with connect(open_project(shop), database.name) as before:
        assert finish(before, "graph") == 1
        (first,) = before.runs()
    renamed = shop.rename(tmp_path / "store")
    with connect(open_project(renamed), database.name) as after:
        assert after.runs() == (first,)
        assert after.value(first.id, "value").text == "1"
        assert finish(after, "graph") == 2
    assert {file.name for file in renamed.iterdir()} <= {
        "agent.py",
        "langgraph.json",
        "__pycache__",
    }


def test_a_project_is_known_after_a_move_and_edits_and_back_again(shop, tmp_path, key):
    first = key(shop)
    moved = one_file_project(shop.rename(tmp_path / "other"), "changed = giving(1)", "changed")
    assert key(moved) == first
    assert key(moved.rename(shop)) == first


def test_a_project_is_known_on_another_disk(shop, tmp_path, key):
    first = key(shop)
    elsewhere = shutil.copytree(shop, tmp_path / "disk" / "other")
    shutil.rmtree(shop)
    assert key(elsewhere) == first


def test_a_copy_starts_empty_and_stays_apart(shop, tmp_path, key):
    first = key(shop)
    copy = shutil.copytree(shop, tmp_path / "backup" / "shop")
    second = key(copy)
    assert second != first == key(shop)
    shutil.rmtree(shop)
    assert key(copy) == second


def test_a_new_project_in_the_old_place_starts_empty(shop, tmp_path, key):
    first = key(shop)
    moved = shop.rename(tmp_path / "other")
    one_file_project(shop, COUNTER, "graph")
    assert key(moved) == first != key(shop) == key(shop)


def test_a_project_that_is_cloned_anew_in_its_place_is_the_same(shop, key):
    first = key(shop)
    shutil.rmtree(shop)
    assert key(one_file_project(shop, "graph = giving(2)", "graph")) == first


def test_another_project_of_one_template_inherits_nothing_from_a_deleted_one(shop, tmp_path, key):
    first = key(write(shop, {"tools.py": "PRICE = 1"}))
    shutil.rmtree(shop)
    other = one_file_project(tmp_path / "bank", COUNTER, "graph")
    assert key(write(other, {"tools.py": "PRICE = 2"})) != first


def test_a_single_file_is_known_under_a_new_name_and_its_neighbour_is_not(tmp_path, key):
    folder = write(tmp_path / "scripts", {"a.py": "graph = 1", "b.py": "graph = 2"})
    first = key(folder / "a.py")
    renamed = (folder / "a.py").rename(folder / "c.py")
    assert key(folder / "b.py") != first == key(renamed)


def test_runs_from_before_the_register_follow_a_folder_of_the_same_name(shop, tmp_path, database):
    old_key = str(shop / "langgraph.json")
    graph = StateGraph(dict).add_node("a", lambda state: state).add_edge(START, "a")
    with Debugger(graph, database, name="graph", project=old_key) as debugger:
        debugger.start({})
    assert stored_key(open_project(shop), database) == old_key
    copy = shutil.copytree(shop, tmp_path / "elsewhere" / "shop")
    assert stored_key(open_project(copy), database) != old_key
    shutil.rmtree(shop)
    assert stored_key(open_project(copy), database) == old_key
